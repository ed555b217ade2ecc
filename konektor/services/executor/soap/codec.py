"""SOAP 1.1 and 1.2: a tool's values become an envelope, and its answer becomes JSON."""

import uuid
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from lxml import etree
from zeep import ns
from zeep.wsse.username import UsernameToken

from konektor.services.errors import Refusal
from konektor.services.executor.definition import Soap, ToolDefinition
from konektor.services.executor.soap.answers import read_answer
from konektor.services.executor.soap.envelopes import HandWrittenEnvelope
from konektor.services.executor.soap.requests import RequestWriter, check_template
from konektor.services.executor.soap.wsdl import Operation, Wsdl
from konektor.services.executor.soap.xml import Element, header_of, parse_text, serialize, xml_text
from konektor.services.executor.templates import fill, placed
from konektor.services.executor.values import CallIdentity


class SoapCodec:
    def __init__(self, definition: ToolDefinition) -> None:
        self._definition = definition
        self._soap = soap = definition.soap or Soap()
        self._operation: Operation | None = None
        self._writer: HandWrittenEnvelope | RequestWriter
        if soap.envelope.strip():
            self._writer = HandWrittenEnvelope(soap.envelope)
            version, action = self._writer.version, soap.action
        else:
            self._operation = operation = _find_operation(soap)
            self._writer = _writer_for(operation)
            self._check_templates(operation)
            version, action = operation.binding.version, soap.action or operation.action
        self._action = action.strip('"')
        self._headers = _http_headers(version, self._action)

    def build(
        self, values: Mapping[str, Any], call: CallIdentity
    ) -> tuple[list[tuple[str, str]], str]:
        """The HTTP headers and the envelope."""
        if isinstance(self._writer, HandWrittenEnvelope):
            return list(self._headers), serialize(self._writer.write(values, call))
        if self._soap.template is None:
            inputs = {name: values[name] for name in self._names_for_body() if name in values}
        else:
            inputs = fill(self._soap.template, values, call)
        envelope = self._writer.write(inputs, fill(self._soap.header_template or {}, values, call))
        if self._operation and self._operation.binding.uses_addressing:
            self._address(envelope, call)
        return list(self._headers), serialize(envelope)

    def read(self, status: int, body: bytes, content_type: str) -> Any:
        """Raises SoapFault for a fault, whatever the status, and ValueError if it is unreadable."""
        if not body.strip() and status < 300:
            return None
        try:
            return read_answer(body, content_type, self._operation)
        except Refusal:  # The WSDL's types for the answer are faulty; the answer may not be.
            return read_answer(body, content_type, None)

    def _names_for_body(self) -> list[str]:
        """Without a template: every parameter that the operation has an input for."""
        inputs = self._operation.input_shape.fields if self._operation else {}
        return [each.name for each in self._definition.parameters if each.name in inputs]

    def _check_templates(self, operation: Operation) -> None:
        soap = self._soap
        check_template(operation.header_shape, soap.header_template or {}, "soap.header_template")
        if soap.template is not None:
            check_template(operation.input_shape, soap.template, "soap.template")
            return
        elsewhere = placed(self._definition).keys() - operation.input_shape.fields.keys()
        by_name = {p.name: "" for p in self._definition.parameters if p.name not in elsewhere}
        check_template(operation.input_shape, by_name, "parameters")

    def _address(self, envelope: Element, call: CallIdentity) -> None:
        message_id = uuid.uuid5(uuid.NAMESPACE_URL, f"{call.workspace}/{call.id}").urn
        texts = {"Action": self._action, "MessageID": message_id, "To": self._definition.url}
        for name, text in texts.items():
            tag = f"{{{ns.WSA}}}{name}"
            etree.SubElement(header_of(envelope), tag, nsmap={"wsa": ns.WSA}).text = text


def add_username_token(envelope: str, username: str, password: str) -> str:
    """WS-Security, with the password as text. It replaces a token that the envelope holds."""
    root = parse_text(envelope)
    for token in header_of(root).findall(f"{{{ns.WSSE}}}Security/{{{ns.WSSE}}}UsernameToken"):
        token.clear()
    try:
        UsernameToken(xml_text(username), xml_text(password)).apply(root, {})
    except ValueError:
        detail = "The username or password holds a character that XML cannot carry. Enter it again."
        raise Refusal("wrong_type", detail, field="auth.password") from None
    return serialize(root)


def _find_operation(soap: Soap) -> Operation:
    if not soap.wsdl.strip():
        detail = "A SOAP tool needs a WSDL and one of its operations, or an envelope."
        raise Refusal("invalid_wsdl", detail, field="soap.wsdl")
    operations = _load(soap.wsdl, tuple(sorted(soap.imports.items()))).operations
    bound = [each for each in operations if soap.binding in ("", each.binding.name)]
    if operations and not bound:
        names = ", ".join(dict.fromkeys(each.binding.name for each in operations))
        detail = f"The WSDL has no SOAP binding “{soap.binding}”. It has {names}."
        raise Refusal("unknown_operation", detail, field="soap.binding")
    named = [each for each in bound if each.name == soap.operation]
    if not named:
        names = ", ".join(list(dict.fromkeys(each.name for each in bound))[:20]) or "none"
        detail = f"The WSDL has no SOAP operation “{soap.operation}”. It has {names}."
        raise Refusal("unknown_operation", detail, field="soap.operation")
    return next((each for each in named if each.binding.version == soap.version), named[0])


@lru_cache(maxsize=64)
def _load(text: str, imports: tuple[tuple[str, str], ...]) -> Wsdl:
    return Wsdl(text, "", dict(imports))


_writer_for = lru_cache(maxsize=64)(RequestWriter)


def _http_headers(version: str, action: str) -> list[tuple[str, str]]:
    if not action.isprintable() or '"' in action:
        detail = "The SOAP action cannot hold quotation marks or line breaks."
        raise Refusal("header_refused", detail, field="soap.action")
    if version == "1.1":
        return [("Content-Type", "text/xml; charset=utf-8"), ("SOAPAction", f'"{action}"')]
    parameter = f'; action="{action}"' if action else ""
    return [("Content-Type", f"application/soap+xml; charset=utf-8{parameter}")]
