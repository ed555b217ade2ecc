"""An operation's envelope: values are checked against the schema here, and zeep writes them."""

import io
import operator
import re
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NoReturn

from lxml import etree
from zeep.wsdl import Document
from zeep.xsd import Nil, SkipValue

from konektor.services.errors import Refusal
from konektor.services.executor.body_secrets import STAND_IN
from konektor.services.executor.soap.documents import wsdl_refusal
from konektor.services.executor.soap.shapes import Field, Scalar, Shape
from konektor.services.executor.soap.wsdl import Operation
from konektor.services.executor.soap.xml import (
    ENCODING,
    ENVELOPES,
    XSD,
    XSI,
    Element,
    header_of,
    local_name,
    namespace_of,
    xml_text,
)
from konektor.services.jsontext import MAX_DEPTH

SPREAD_KEY = "*"  # In a template: an object whose fields are added beside this key.

_DAY, _CLOCK, _ZONE = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d:\d\d(\.\d+)?", r"(Z|[+-]\d\d:\d\d)?"
SPELLINGS = {
    "boolean": (re.compile("true|false|0|1"), "true or false"),
    "integer": (re.compile(r"[+-]?[0-9]+"), "a whole number"),
    "number": (re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)"), "a number"),
    "date": (re.compile(_DAY + _ZONE), "a date such as 2030-01-31"),
    "time": (re.compile(_CLOCK + _ZONE), "a time such as 09:30:00"),
    "dateTime": (re.compile(f"{_DAY}T{_CLOCK}{_ZONE}"), "a time such as 2030-01-31T09:30:00Z"),
}
_BOUNDS = {
    "minInclusive": (operator.ge, "at least"),
    "maxInclusive": (operator.le, "at most"),
    "minExclusive": (operator.gt, "more than"),
    "maxExclusive": (operator.lt, "less than"),
}
_LENGTHS = {"minLength": _BOUNDS["minInclusive"], "maxLength": _BOUNDS["maxInclusive"]}
_LENGTHS["length"] = (operator.eq, "exactly")


class _NoTransport:
    """An operation's excerpt names no other document, so zeep has nothing to load."""

    def load(self, url: str) -> NoReturn:
        raise LookupError(f"“{url}” is not loaded")


class RequestWriter:
    def __init__(self, operation: Operation) -> None:
        self._operation = operation
        excerpt = io.BytesIO(operation.excerpt(with_answer=False).encode())
        try:
            (binding,) = Document(excerpt, _NoTransport()).bindings.values()  # type: ignore[arg-type]
            self._message = binding.get(operation.name).input
        except Exception as error:  # zeep reports a faulty schema with any kind of error.
            detail = f"The WSDL's description of “{operation.name}” is faulty: {error}"
            raise wsdl_refusal(detail) from error

    def write(self, inputs: dict[str, Any], headers: dict[str, Any]) -> Element:
        operation, soap = self._operation, ENVELOPES[self._operation.binding.version]
        envelope = etree.Element(f"{{{soap}}}Envelope", nsmap=self._prefixes(soap))
        check = _Check()
        header_values = check.fields(operation.header_shape, headers, ())
        values = check.fields(operation.input_shape, inputs, ())
        try:
            if headers:
                self._message.header.type.render(header_of(envelope), header_values)
            holder = self._write_body(etree.SubElement(envelope, f"{{{soap}}}Body"), values)
        except Exception as error:
            raise Refusal("wrong_type", f"The WSDL does not allow these values: {error}") from error
        written = len(holder.findall(".//*")) + len(envelope.findall(f"{{{soap}}}Header//*"))
        if written != check.elements:  # zeep passes over in silence what it cannot place.
            detail = "These values cannot be written from the WSDL. Write the envelope by hand."
            raise Refusal("wrong_type", detail)
        if operation.request.encoded:
            holder.set(f"{{{soap}}}encodingStyle", ENCODING)
            _name_types(holder, operation.input_shape)
        return envelope

    def _prefixes(self, soap: str) -> dict[str, str]:
        encoding = {"xsi": XSI, "xs": XSD, "enc": ENCODING}
        return {"soap": soap} | (encoding if self._operation.request.encoded else {})

    def _write_body(self, body: Element, values: dict[str, Any]) -> Element:
        """Returns the element whose children are the inputs."""
        operation, content = self._operation, self._message.body
        if operation.is_rpc or operation.is_wrapped:
            content.render(body, values)
            return body[0]
        if len(operation.request.body) > 1:
            content.type.render(body, values)
        elif content:
            content.render(body, *values.values())
        return body


def check_template(shape: Shape, template: Any, field: str) -> None:
    """Refuses a template that no values could turn into a request."""
    for item in template if isinstance(template, list) else []:
        check_template(shape, item, field)
    if not isinstance(template, dict):
        return
    for name, value in template.items():
        if name in shape.fields:
            check_template(shape.fields[name].shape, value, field)
        elif name != SPREAD_KEY:
            detail = f"“{name}” is not in the WSDL, which has {_listed(shape)} there."
            raise Refusal("unknown_input", detail, field=field)
    for name, each in shape.fields.items():
        needed = each.required and each.shape.scalar and each.fixed is None and not each.nillable
        if needed and name not in template and SPREAD_KEY not in template:
            detail = f"The WSDL requires “{name}”. Give it a parameter or a fixed value."
            raise Refusal("missing_parameter", detail, field=field)


class _Check:
    """Turns JSON into what zeep takes, which checks little itself: "no" would be sent as true."""

    def __init__(self) -> None:
        self.elements = 0

    def fields(self, shape: Shape, value: Any, path: tuple[str, ...]) -> dict[str, Any]:
        if not isinstance(value, dict):
            _refuse(path, f"must be an object with {_listed(shape)}")
        if len(path) > MAX_DEPTH:
            _refuse(path[:1], f"is nested more than {MAX_DEPTH} levels deep")
        if isinstance(spread := value.get(SPREAD_KEY), dict):
            value = spread | {name: item for name, item in value.items() if name != SPREAD_KEY}
        for name in sorted(value.keys() - shape.fields.keys()):
            _refuse((*path, name), f"is not in the WSDL, which has {_listed(shape)} there")
        checked: dict[str, Any] = {}
        chosen: dict[int, tuple[int, str]] = {}
        for name, field in shape.fields.items():
            if field.required or value.get(name) is not None or (name in value and field.nillable):
                _choose(field, chosen, path)
                key = "_value_1" if field.place == "text" else name
                checked[key] = self._field(field, value, (*path, name))
            elif field.place == "element" and not field.branches:
                checked[name] = SkipValue
        return checked

    def _field(self, field: Field, given: dict[str, Any], path: tuple[str, ...]) -> Any:
        if field.name in given:
            value = given[field.name]
        elif field.fixed is not None or field.nillable:
            value = field.fixed
        elif field.shape.scalar is None:
            value = {}  # What it holds may all be fixed or optional.
        else:
            raise Refusal("missing_parameter", f"The WSDL requires “{'.'.join(path)}”.")
        if not field.repeats:
            return self._item(field, value, path)
        items = value if isinstance(value, list) else [value]
        if field.most is not None and len(items) > field.most:
            _refuse(path, f"can hold at most {field.most}")
        return [self._item(field, item, path) for item in items]

    def _item(self, field: Field, value: Any, path: tuple[str, ...]) -> Any:
        self.elements += field.place == "element"
        if value is None and field.nillable:
            return Nil
        if (scalar := field.shape.scalar) is None:
            return self.fields(field.shape, {} if value is None else value, path)
        if value is None and scalar.json_type == "string":
            return ""
        try:
            text = _spelled(scalar, value)
        except ValueError as error:
            _refuse(path, str(error))
        if field.fixed not in (None, text):
            _refuse(path, f"must be “{field.fixed}”")
        return text


def _choose(field: Field, chosen: dict[int, tuple[int, str]], path: tuple[str, ...]) -> None:
    for choice, branch in field.branches:
        taken, other = chosen.setdefault(choice, (branch, field.name))
        if taken != branch:
            _refuse((*path, field.name), f"cannot be given together with “{other}”")


def _spelled(scalar: Scalar, value: Any) -> str:
    text = xml_text(value)
    if STAND_IN.fullmatch(text):  # Its length is not that of the secret.
        return text
    if spelling := SPELLINGS.get(scalar.built_in) or SPELLINGS.get(scalar.json_type):
        text = text.strip()
        if not spelling[0].fullmatch(text) or not _is_in_calendar(scalar.built_in, text):
            raise ValueError(f"must be {spelling[1]}")
    is_number = scalar.json_type in ("integer", "number")
    if scalar.choices and text not in scalar.choices:
        same = (c for c in scalar.choices if is_number and to_number(c) == Decimal(text))
        if not (text := next(same, "")):
            raise ValueError(f"must be one of {', '.join(scalar.choices[:20])}")
    size, unit = (Decimal(text), "") if is_number else (Decimal(len(text)), " characters long")
    if is_number or not scalar.built_in.endswith("Binary"):
        for facet, (holds, words) in (_BOUNDS if is_number else _LENGTHS).items():
            bound = to_number(scalar.facets.get(facet, ""))
            if bound is not None and not holds(size, bound):
                raise ValueError(f"must be {words} {bound}{unit}")
    return text


def to_number(text: str) -> Decimal | None:
    return Decimal(text) if SPELLINGS["number"][0].fullmatch(text) else None


def _is_in_calendar(built_in: str, text: str) -> bool:
    try:
        if built_in == "date":
            date.fromisoformat(text[:10])
        elif built_in in ("time", "dateTime"):
            (time if built_in == "time" else datetime).fromisoformat(text)
    except ValueError:
        return False
    return True


def _name_types(parent: Element, shape: Shape) -> None:
    """SOAP encoding has every value say its type."""
    for child in parent:
        inner = shape.fields[local_name(child.tag)].shape
        if inner.name:
            child.set(f"{{{XSI}}}type", _qname(inner.name))
        if inner.array_of:
            child.set(array_type := f"{{{ENCODING}}}arrayType", _qname(inner.array_of))
            child.set(array_type, f"{child.get(array_type)}[{len(child)}]")
        _name_types(child, inner)


def _qname(name: str) -> Any:
    """lxml declares a prefix for an attribute's value when it is a QName."""
    return etree.QName(namespace_of(name) or None, local_name(name))


def _listed(shape: Shape) -> str:
    return ", ".join(list(shape.fields)[:20]) or "nothing"


def _refuse(path: tuple[str, ...], problem: str) -> NoReturn:
    raise Refusal("wrong_type", f"“{'.'.join(path)}” {problem}.")
