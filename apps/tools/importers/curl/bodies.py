"""The body of a command: JSON, GraphQL, a form, XML, or failing those, the text as it stands."""

import html
import re
from itertools import groupby
from typing import Any
from urllib.parse import parse_qsl

from apps.tools.importers.curl.options import Request
from apps.tools.importers.curl.values import Values
from apps.tools.importers.drafts import Draft, Slot, Text
from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor.bodies import DEFAULT_TYPES
from konektor.services.executor.definition import GraphQL
from konektor.services.executor.graphql_documents import read_operation

_STRAIGHT_QUOTES = str.maketrans("“”\xa0", '"" ')
_XML_LEAF = re.compile(
    r"<((?:[\w.-]++:)?([\w.-]++))(?:\s[^<>]*+)?>([^<]++)</\1>|<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)",
    re.DOTALL,
)
_SOAP_ENVELOPE = re.compile(r"<[\w.:-]{0,40}Envelope\s[^<>]*?(/soap/envelope/|/soap-envelope)")
_TEXT_PART = re.compile(
    r'\r?\nContent-Disposition: form-data; name="([^"]+)"\r?\n\r?\n(.*?)\r?\n',
    re.DOTALL | re.IGNORECASE,
)


def add_body(draft: Draft, values: Values, request: Request) -> None:
    text, content_type = request.data, request.header("content-type")
    if request.form:
        draft.set_body("multipart", _fields(values, request.form), list_style="repeat")
        return
    if text is None or (not text and request.method in ("GET", "HEAD")):
        return
    lowered = (content_type or DEFAULT_TYPES["form"]).lower()
    is_form = "urlencoded" in lowered
    if (document := _as_json(text)) is not None:
        _add_json(draft, values, request, document)
    elif request.method == "POST" and "xml" in lowered and _SOAP_ENVELOPE.search(text):
        _add_soap(draft, values, request, text)
    elif text.lstrip().startswith("<"):
        content_type = content_type or DEFAULT_TYPES["form"]
        template = _xml(values, text) if "xml" in lowered else text
        draft.set_body("raw", template, content_type=content_type)
    elif is_form and (pairs := _as_form(text)):
        fields = _fields(values, pairs)
        draft.set_body("form", fields, content_type=content_type, list_style="repeat")
    elif pairs := _as_multipart(text, content_type):
        # Browsers export the encoded parts. They are sent as they stand until one is changed.
        draft.set_body("multipart", _fields(values, pairs), list_style="repeat")
        draft.keep_body_as_pasted(text, content_type)
        draft.notes.append("The form's values start fixed. Choose those that the agent fills in.")
    else:
        draft.set_body("raw", text, content_type=content_type or DEFAULT_TYPES["form"])
        if text:
            draft.notes.append(
                "The body is neither valid JSON nor a form, so it is kept as text. "
                "Write {name} in it where the agent should fill in a value."
            )


def _add_soap(draft: Draft, values: Values, request: Request, envelope: str) -> None:
    """As a SOAP tool it reads faults. The command's own headers still win over the codec's."""
    version = "1.2" if "/soap-envelope" in envelope else "1.1"
    draft.settings["soap"] = {"version": version, "action": request.header("soapaction").strip('"')}
    draft.body = _xml(values, envelope.strip())


def _as_json(text: str) -> dict[str, Any] | list[Any] | None:
    if not text.lstrip().startswith(("{", "[")):
        return None
    # A word processor may have curled the quotes inside the body too.
    for spelling in (text, text.translate(_STRAIGHT_QUOTES)):
        try:
            document: dict[str, Any] | list[Any] = jsontext.loads(spelling)
        except ValueError:
            continue
        return document
    return None


def _add_json(draft: Draft, values: Values, request: Request, document: Any) -> None:
    content_type = request.header("content-type")
    if not content_type:
        draft.notes.append("The command names no Content-Type. Its body is sent as JSON.")
    if request.method == "POST" and (graphql := _as_graphql(document)):
        variables = dict(document.get("variables") or {})
        for name, needed in read_operation(graphql).variables.items():
            if needed:
                variables.setdefault(name, f"{{{{{name}}}}}")
        draft.settings["graphql"] = graphql.model_dump()
        if named := re.search(r"\b(?:query|mutation)\s+(\w+)", graphql.document):
            draft.settings["name"] = graphql.operation_name or named[1]
        document = variables
    draft.set_body("json", values.tree("body", document), content_type=content_type)


def _as_graphql(document: Any) -> GraphQL | None:
    if not isinstance(document, dict) or document.keys() - {"query", "variables", "operationName"}:
        return None
    query, name = document.get("query"), document.get("operationName") or ""
    variables = document.get("variables") or {}
    if not (isinstance(query, str) and isinstance(name, str) and isinstance(variables, dict)):
        return None
    graphql = GraphQL(document=query, operation_name=name)
    try:
        read_operation(graphql)
    except Refusal:  # A search API's `query`, say.
        return None
    return graphql


def _as_form(text: str) -> list[tuple[str, str]]:
    """Empty if writing it again from its fields would change what it says."""
    try:
        pairs = parse_qsl(text.strip("&"), True, strict_parsing=True, errors="strict")
    except ValueError:
        return []
    runs = [name for name, _ in groupby(name for name, _ in pairs) if "[]" in name]
    return pairs if len(runs) == len(set(runs)) and not text.startswith(("{", "[")) else []


def _as_multipart(text: str, content_type: str) -> list[tuple[str, str]]:
    if not (boundary := re.search(r'boundary="?([^";]+)', content_type)):
        return []
    parts = [_TEXT_PART.fullmatch(part) for part in text.split(f"--{boundary[1]}")[1:-1]]
    return [(part[1], part[2]) for part in parts if part] if all(parts) else []


def _fields(values: Values, pairs: list[tuple[str, str]]) -> dict[str, Any]:
    grouped: dict[str, list[str]] = {}
    for name, text in pairs:
        grouped.setdefault(name, []).append(text)
    return {name: values.text("body", name, texts) for name, texts in grouped.items()}


def _xml(values: Values, text: str) -> Text:
    parts: list[str | Slot] = []
    position = 0
    for leaf in _XML_LEAF.finditer(text):
        if leaf[3] and leaf[3].strip():
            slot = values.slot("body", (leaf[2],), html.unescape(leaf[3]))
            parts += [text[position : leaf.start(3)], slot if isinstance(slot, Slot) else leaf[3]]
            position = leaf.end(3)
    return Text([*parts, text[position:]], lambda value: html.escape(value, quote=False))
