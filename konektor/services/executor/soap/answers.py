"""A SOAP answer as JSON. The WSDL gives types and lists, but the answer need not obey it."""

import contextlib
import email
import email.message
import math
from typing import Any

from konektor.services.executor.soap.requests import SPELLINGS
from konektor.services.executor.soap.shapes import TEXT_KEY, Field, Scalar, Shape
from konektor.services.executor.soap.wsdl import Operation
from konektor.services.executor.soap.xml import (
    ENCODING,
    ENVELOPES,
    XSI,
    Element,
    attributes_of,
    envelope_version,
    local_name,
    namespace_of,
    parse_bytes,
)
from konektor.services.jsontext import MAX_DEPTH

_PLUMBING = {XSI, ENCODING, *ENVELOPES.values()}
_MOST_COPIES = 20  # How far references may multiply an answer.


class SoapFault(Exception):
    def __init__(self, text: str, senders_fault: bool) -> None:
        super().__init__(text)
        self.text = text
        self.senders_fault = senders_fault


def read_answer(data: bytes, content_type: str, operation: Operation | None) -> Any:
    envelope = _parse(data, content_type)
    body = envelope.find("{*}Body")
    if envelope_version(envelope) is None or body is None:
        raise ValueError(f"it is not a SOAP envelope, but starts with <{local_name(envelope.tag)}>")
    for child in body.iterchildren("{*}Fault"):
        raise _fault(child)
    reader = _Reader(body)
    contents = [child for child in body if child not in reader.referenced]
    shape = operation.answer_shape if operation else None
    if len(contents) != 1:
        return reader.children(contents, shape, 0) or None
    if shape and operation and not operation.is_rpc:
        only = next(iter(shape.fields.values()), None)
        field = shape.fields.get(local_name(contents[0].tag), only)
        shape = field.shape if field else None
    return reader.value(contents[0], shape, 0)


def _parse(data: bytes, content_type: str) -> Element:
    message = email.message.Message()
    message["Content-Type"] = content_type
    if message.get_content_maintype() == "multipart":  # MTOM: the envelope is the first part.
        whole = email.message_from_bytes(f"Content-Type: {content_type}\n\n".encode() + data)
        message = next((part for part in whole.walk() if not part.is_multipart()), message)
        payload = message.get_payload(decode=True)
        data = payload if isinstance(payload, bytes) else b""
    try:
        return parse_bytes(data.lstrip(), message.get_content_charset())
    except LookupError as error:
        raise ValueError(f"its character set is unknown ({error})") from error


def _fault(fault: Element) -> SoapFault:
    found = [*fault.iterfind("{*}faultcode"), *fault.iterfind("{*}Code//{*}Value")]
    codes = [(code.text or "").strip().rpartition(":")[2] for code in found]
    reason = fault.findtext("{*}faultstring") or fault.findtext("{*}Reason/{*}Text") or ""
    details = [
        f"{local_name(element.tag)}: {text}"
        for detail in fault.iterchildren("{*}detail", "{*}Detail")
        for element in detail.iter()
        if (text := (element.text or "").strip()) and text != reason.strip()
    ]
    text = reason.strip() or "The service gave no reason."
    if any(codes):
        text += f" ({', '.join(codes)})"
    kind = codes[0].partition(".")[0].lower() if codes else ""
    return SoapFault(" ".join(f"{text} {'; '.join(details)}".split()), kind in ("client", "sender"))


class _Reader:
    def __init__(self, body: Element) -> None:
        # SOAP encoding may put a value beside the answer, and point to it with href="#id".
        self._by_link = {f"#{e.get('id')}": e for e in body.iterfind(".//*[@id]")}
        links = {element.get("href", "") for element in body.iterfind(".//*[@href]")}
        self.referenced = {self._by_link[link] for link in links & self._by_link.keys()}
        self._budget = _MOST_COPIES * sum(1 for _ in body.iter())

    def value(self, element: Element, shape: Shape | None, depth: int) -> Any:
        self._budget -= 1
        if depth > MAX_DEPTH or self._budget < 0:
            raise ValueError("it is nested too deeply, or refers to itself too often")
        element = self._by_link.get(element.get("href", ""), element)
        if element.get(f"{{{XSI}}}nil") in ("true", "1"):
            return None
        fields = shape.fields if shape else {}
        if (shape and shape.array_of) or element.get(f"{{{ENCODING}}}arrayType"):
            item = _shape_of(fields.get("item"))
            return [self.value(child, item, depth + 1) for child in element]
        result = self._attributes(element, fields) | self.children(list(element), shape, depth)
        text = element.text or ""
        if len(element) or (shape and not shape.scalar and not text.strip()):
            return result
        typed = _typed(text, _shape_of(fields.get(TEXT_KEY)) or shape)
        if TEXT_KEY in result:
            result[f"attr__{TEXT_KEY}"] = result[TEXT_KEY]
        return result | {TEXT_KEY: typed} if result or TEXT_KEY in fields else typed

    def children(self, elements: list[Element], shape: Shape | None, depth: int) -> dict[str, Any]:
        fields, grouped = shape.fields if shape else {}, dict[str, list[Any]]()
        for element in elements:
            name = local_name(element.tag)
            value = self.value(element, _shape_of(fields.get(name)), depth + 1)
            grouped.setdefault(name, []).append(value)
        return {
            name: values
            if len(values) > 1 or (name in fields and fields[name].repeats)
            else values[0]
            for name, values in grouped.items()
        }

    def _attributes(self, element: Element, fields: dict[str, Field]) -> dict[str, Any]:
        result = {}
        for full_name, text in attributes_of(element).items():
            name = local_name(full_name)
            if namespace_of(full_name) in _PLUMBING or (
                name == "id" and element in self.referenced
            ):
                continue
            if element.find(f"{{*}}{name}") is not None:
                name = f"attr__{name}"
            result[name] = _typed(text, _shape_of(fields.get(name)))
        return result


def _shape_of(field: Field | None) -> Shape | None:
    return field.shape if field else None


def _typed(text: str, shape: Shape | None) -> Any:
    """Decimals and dates stay text, exactly as sent. So does a value that is not of its type."""
    scalar = (shape.scalar if shape else None) or Scalar()
    kind, trimmed = scalar.json_type, text.strip()
    if kind == "string":
        return text
    if kind == "boolean" and SPELLINGS[kind][0].fullmatch(trimmed):
        return trimmed in ("true", "1")
    with contextlib.suppress(ValueError):
        if kind == "integer":
            return int(trimmed)
        if scalar.built_in in ("float", "double") and math.isfinite(number := float(trimmed)):
            return number
    return trimmed or None
