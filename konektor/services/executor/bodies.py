"""Request bodies. Each value is encoded for the place where it lands."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote_plus

from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor.body_secrets import BodyFormat, raw_format
from konektor.services.executor.definition import Body, GraphQL
from konektor.services.executor.templates import as_text, fill, look_up, split
from konektor.services.executor.values import CallIdentity

DEFAULT_TYPES = {
    "json": "application/json",
    "form": "application/x-www-form-urlencoded",
    "multipart": "multipart/form-data",
    "raw": "text/plain; charset=utf-8",
}
NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
XML_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"} | {c: f"&#{ord(c)};" for c in "'\r\n\t"}
)
_PART_NAME_ESCAPES = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A", "\\": "%5C"})


def write_body(
    body: Body, content_type: str, values: Mapping[str, Any], call: CallIdentity
) -> tuple[str, str]:
    """The content type and the text."""
    if body.kind == "raw":
        return content_type, _raw(body.template or "", content_type, values, call)
    filled = fill({} if body.template is None else body.template, values, call)
    if body.kind == "json":
        return content_type, jsontext.dumps(filled)
    fields = [pair for key, item in filled.items() for pair in _fields(key, item, body.list_style)]
    if body.kind == "multipart":
        return _multipart(fields)
    pairs = (f"{quote_plus(name, safe='[]')}={quote_plus(text)}" for name, text in fields)
    return content_type, "&".join(pairs)


def graphql_body(graphql: GraphQL, variables: Any) -> str:
    named = {"operationName": graphql.operation_name} if graphql.operation_name else {}
    return jsontext.dumps({"query": graphql.document, **named, "variables": variables})


def write_secret(name: str, secret: str, format: BodyFormat) -> str:
    """For the place of its marker, which in JSON is always between quotes."""
    return _written(name, secret, format, before='"')


def _written(name: str, value: Any, format: BodyFormat, before: str) -> str:
    if format == "json":
        return _in_json(value, before)
    if format == "xml":
        return _in_xml(name, as_text(value), before)
    return quote_plus(as_text(value)) if format == "form" else as_text(value)


def _fields(name: str, value: Any, list_style: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(f"{name}[{key}]", item, list_style)
    elif not isinstance(value, list):
        yield name, as_text(value)
    elif list_style == "indexed" or any(isinstance(item, dict | list) for item in value):
        for index, item in enumerate(value):
            yield from _fields(f"{name.removesuffix('[]')}[{index}]", item, list_style)
    elif list_style == "repeat":
        yield from ((name, as_text(item)) for item in value)
    elif value:
        yield name, ",".join(map(as_text, value))


def _multipart(fields: list[tuple[str, str]]) -> tuple[str, str]:
    parts = [
        f'Content-Disposition: form-data; name="{name.translate(_PART_NAME_ESCAPES)}"'
        f"\r\n\r\n{text}\r\n"
        for name, text in fields
    ]
    # No value can hold a hash of itself, and the same values give the same request.
    boundary = hashlib.sha256("".join(parts).encode()).hexdigest()[:32]
    text = "".join(f"--{boundary}\r\n{part}" for part in parts) + f"--{boundary}--\r\n"
    return f"multipart/form-data; boundary={boundary}", text


def _raw(template: str, content_type: str, values: Mapping[str, Any], call: CallIdentity) -> str:
    text, format = split(template), raw_format(content_type, template)
    written, before = [], ""
    for fixed, name in zip(text.fixed, text.names, strict=False):
        before += fixed
        written.append(_written(name, look_up(name, values, call), format, before))
    return text.join(written)


def _in_json(value: Any, before: str) -> str:
    inside_quotes = re.sub(r"\\.", "", before).count('"') % 2
    return jsontext.dumps(as_text(value))[1:-1] if inside_quotes else jsontext.dumps(value)


def _in_xml(name: str, text: str, before: str) -> str:
    if NOT_IN_XML.search(text):
        detail = f"“{name}” holds a control character that XML cannot carry. Remove it."
        raise Refusal("wrong_type", detail, field=name)
    escaped = text.translate(XML_ESCAPES)
    inside_cdata = before.rfind("<![CDATA[") > before.rfind("]]>")
    return f"]]>{escaped}<![CDATA[" if inside_cdata else escaped
