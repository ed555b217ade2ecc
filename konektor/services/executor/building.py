"""Turns values into the request of a tool. Credentials are no part of it."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor import bodies, body_secrets, templates
from konektor.services.executor.definition import Body, QueryPair, ToolDefinition
from konektor.services.executor.urls import UrlTemplate
from konektor.services.executor.values import CallIdentity, FrozenRequest

if TYPE_CHECKING:
    from konektor.services.executor.soap.codec import SoapCodec

NOT_IN_HEADERS = re.compile("[\0-\x08\n-\x1f\x7f\x85\u2028\u2029]")
QUERY_METHODS = ("GET", "HEAD", "DELETE")


def unplaced(definition: ToolDefinition) -> list[str]:
    """The parameters that no template uses."""
    used = templates.placed(definition)
    return [one.name for one in definition.parameters if one.name not in used]


class RequestBuilder:
    def __init__(self, definition: ToolDefinition) -> None:
        self._definition = definition
        self.soap = _soap_codec(definition) if definition.soap else None
        rest = {name: f"{{{name}}}" for name in ([] if self.soap else unplaced(definition))}
        query, self._body = definition.query, definition.body
        self._mcp, self._unplaced = definition.mcp if definition.kind == "mcp" else None, rest
        if definition.method in QUERY_METHODS:
            query = [*query, *(QueryPair(name=name, value=value) for name, value in rest.items())]
        elif rest or definition.graphql:
            body = self._body or Body()
            self._body = body.model_copy(update={"template": {**(body.template or {}), **rest}})
        self.url = UrlTemplate(definition.url, query)
        self._headers = [header for header in definition.headers if not header.secret]
        names = [secret.name for secret in definition.body_secrets]
        self._markers = body_secrets.markers(names)
        self._inert_markers = body_secrets.markers(names, inert=True)

    def build(self, values: Mapping[str, Any], call: CallIdentity) -> FrozenRequest:
        definition = self._definition
        headers = self._fill_headers(values, call)
        if self._markers:
            self._refuse_forged_markers(headers, values, call)
        added, text = self._write_body(headers, {**values, **self._markers}, call)
        if definition.idempotency_header:
            added = [*added, (definition.idempotency_header, call.id)]
        url = self.url.fill(values, call)
        return FrozenRequest(definition.method, url, overlaid(headers, added), text)

    def _refuse_forged_markers(
        self, headers: list[tuple[str, str]], values: Mapping[str, Any], call: CallIdentity
    ) -> None:
        """Looks at a whole body, since two values side by side could spell one marker."""
        _, text = self._write_body(headers, {**values, **self._inert_markers}, call)
        if body_secrets.MARKER.search(text or ""):
            detail = "A value holds text that is reserved for this tool's secrets. Remove it."
            raise Refusal("wrong_type", detail)

    def _fill_headers(self, values: Mapping[str, Any], call: CallIdentity) -> list[tuple[str, str]]:
        headers = []
        for header in self._headers:
            value = templates.fill_or_drop(header.value, values, call)
            if value is templates.ABSENT:
                continue
            text = ",".join(map(templates.as_text, value if isinstance(value, list) else [value]))
            if NOT_IN_HEADERS.search(text):
                raise _unfit_for_header(header.value, values)
            headers.append((header.name, text.strip(" \t")))
        return headers

    def _write_body(
        self, headers: list[tuple[str, str]], values: Mapping[str, Any], call: CallIdentity
    ) -> tuple[list[tuple[str, str]], str | None]:
        if self.soap:
            needed, envelope = self.soap.build(values, call)
            return overlaid(needed, headers), envelope
        if self._mcp:
            arguments = {name: values[name] for name in self._unplaced if name in values}
            name = self._mcp.tool or self._definition.name
            return [], jsontext.dumps({"name": name, "arguments": arguments})
        if not (body := self._body):
            return [], None
        chosen = next((value for name, value in headers if name.lower() == "content-type"), "")
        content_type = chosen or body.content_type or bodies.DEFAULT_TYPES[body.kind]
        if graphql := self._definition.graphql:
            text = bodies.graphql_body(graphql, templates.fill(body.template, values, call))
        else:
            content_type, text = bodies.write_body(body, content_type, values, call)
        return [("Content-Type", content_type)], text


def overlaid(under: list[tuple[str, str]], over: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Both lists of headers; where they share a name, `over` wins."""
    replaced = {name.lower() for name, _ in over}
    return [header for header in under if header[0].lower() not in replaced] + over


def _unfit_for_header(template: str, values: Mapping[str, Any]) -> Refusal:
    names = templates.split(template).names
    name = next((n for n in names if NOT_IN_HEADERS.search(templates.as_text(values.get(n)))), None)
    detail = f"“{name or template}” goes in a header, so it must be one line of plain text."
    return Refusal("wrong_type", detail, field=name or "headers")


def _soap_codec(definition: ToolDefinition) -> "SoapCodec":
    from konektor.services.executor.soap.codec import SoapCodec

    return SoapCodec(definition)
