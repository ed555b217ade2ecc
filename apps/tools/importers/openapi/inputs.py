"""An operation's parameters and body, as slots."""

import re
from typing import Any
from urllib.parse import parse_qsl

import jsonschema_rs

from apps.tools.importers.drafts import Draft, Pair, Path, Secret, Slot
from apps.tools.importers.names import is_idempotency_header
from apps.tools.importers.openapi.access import add_secret
from apps.tools.importers.openapi.schemas import (
    FIRST_CHOICE,
    Schema,
    Schemas,
    as_type,
    is_file,
    mapping,
    names,
    sequence,
    type_of,
    words,
)
from konektor.services.errors import Refusal
from konektor.services.executor.cutting import shorten
from konektor.services.executor.secrets import is_credential_name, is_surely_credential
from konektor.services.limits import Limits

MOST_INPUTS = 1_000

_PLACES = ("path", "query", "header", "cookie", "body", "formdata")
_SET_BY_THE_TOOL = ("content-type", "content-length", "accept", "accept-encoding", "host")
_STYLES = {
    "deepObject": "brackets", "spaceDelimited": "space", "pipeDelimited": "pipe",
    "csv": "comma", "ssv": "space", "pipes": "pipe", "multi": "repeat",
}  # fmt: skip
_MEDIA = {
    "json": r"application/json",
    "other json": r".*json.*|.*/\*",
    "form": r"application/x-www-form-urlencoded",
    "multipart": r"multipart/form-data",
    "raw": r"text/(?!xml|html).*|application/(jwt|yaml)",
}


class Inputs:
    def __init__(self, draft: Draft, schemas: Schemas, limits: Limits) -> None:
        self._draft = draft
        self._schemas = schemas
        self._limits = limits
        self.wanted: list[Slot] = []  # Optional, but required by the first of some alternatives.

    def add_path(self, path: str, parameters: list[dict[str, Any]]) -> None:
        declared = {str(each.get("name")): each for each in parameters if each.get("in") == "path"}
        slots: dict[str, Slot] = {}
        for index, part in enumerate(re.split(r"\{([^{}]+)\}", path)):
            if index % 2 == 0:
                self._draft.url.append(part)
                continue
            parameter = declared.get(part) or declared.get(part.strip("+*"), {})
            if part not in slots:
                slots[part] = self._slot("path", (part,), self._schema_of(parameter), True)
            prefix = {"label": ".", "matrix": f";{part}="}.get(words(parameter.get("style")), "")
            self._draft.url += [prefix, slots[part]]

    def add_query_of_path(self, query: str, parameters: list[dict[str, Any]]) -> None:
        declared = {f"{{{each.get('name')}}}": each for each in parameters}
        for name, value in parse_qsl(query, keep_blank_values=True):
            if value.startswith("{"):
                parameter = declared.get(value, {})
                required = parameter.get("in") != "query" or _is_required(parameter)
                slot = self._slot("query", (name,), self._schema_of(parameter), required)
                self._draft.query.append(Pair(name, slot))
            elif "{" not in name and (value or f"{{{name}}}" not in declared):
                self._draft.query.append(Pair(name, value or None))

    def add_parameter(self, parameter: dict[str, Any], *, is_swagger: bool) -> None:
        place, name = parameter.get("in"), str(parameter.get("name", "")).strip()
        required = _is_required(parameter)
        if place not in _PLACES and name:
            self._draft.notes.append(f"“{name}” is left out: the file does not say where it goes.")
        elif place == "header" and name:
            self._add_header(name, self._schema_of(parameter), required)
        elif place == "cookie" and required:
            add_secret(self._draft, "header", "Cookie")
        elif place == "query" and name:
            auth = self._draft.settings.get("auth", {})
            if name == auth.get("name") or (is_surely_credential(name) and required):
                add_secret(self._draft, "query", name)
            elif all(pair.name != name for pair in self._draft.query):
                schema = self._schema_of(parameter)
                self._add_query(
                    name, schema, required, _style(parameter, type_of(schema), is_swagger)
                )

    def _add_query(self, name: str, schema: Schema, required: bool, style: str) -> None:
        fields = self._schemas.properties(schema) if style == "repeat" else {}
        for key, child in fields.items():  # In this style, each field is a pair of its own.
            slot = self._slot("query", (key,), child, required and key in names(schema, "required"))
            self._draft.query.append(Pair(key, slot))
        if not fields:
            slot = self._slot("query", (name,), schema, required)
            self._draft.query.append(Pair(name, slot, style=style))

    def _add_header(self, name: str, schema: Schema, required: bool) -> None:
        if is_idempotency_header(name):
            self._draft.settings["idempotency_header"] = name
        elif is_credential_name(name) and (required or name.lower() == "authorization"):
            add_secret(self._draft, "header", name)
        elif name.lower() not in _SET_BY_THE_TOOL and not is_credential_name(name):
            slot = self._slot("header", (name,), schema, required)
            default = as_type(schema.get("default"), slot.parameter["type"])
            if default is not None and (required or "version" in name.lower()):
                slot.filled_by, slot.parameter["example"] = "fixed", default
            elif not required:
                slot.filled_by = "omitted"
            self._draft.headers.append(Pair(name, slot))

    def add_body(self, body: dict[str, Any], *, is_swagger: bool) -> None:
        if not (content := mapping(body.get("content"))):
            return
        kind, media_type = _choose_media(content)
        media = mapping(content.get(media_type))
        schema = self._body_schema(media, kind)
        if not kind or is_file(schema) or (kind == "raw" and type_of(schema) != "string"):
            raise Refusal(
                "import_unusable",
                f"Its body is a file or a document ({media_type}), which a tool cannot put "
                "together. If it is text, write the tool by hand with a raw body.",
            )
        settings = {"content_type": media_type} if kind in ("raw", "other json") else {}
        if "*" in media_type:
            settings = {}
        if kind in ("form", "multipart"):
            settings["list_style"] = _list_style(media, schema, self._schemas, is_swagger)
        template = self._body_template(schema, kind)
        self._draft.set_body(kind.removeprefix("other "), template, **settings)

    def _body_schema(self, media: dict[str, Any], kind: str) -> Schema:
        schema = self._schemas.flat(media.get("schema"))
        if kind == "raw" or schema.get("properties") or schema.get("type", "object") != "object":
            return schema
        # Files made from a collection of requests give an example in place of the fields.
        example = mapping(media.get("example") or schema.get("example"))
        fields = {name: {"example": value} for name, value in example.items()}
        return self._schemas.flat(
            {"type": type_of(schema) if "items" in schema else "object"}
            | schema
            | ({"properties": fields} if fields else {})
        )

    def _body_template(self, schema: Schema, kind: str) -> Any:
        is_form = kind in ("form", "multipart")
        is_open = "properties" not in schema or schema.get("additionalProperties")
        if not is_form and is_open and not self._schemas.properties(schema):
            return self._slot("body", (), schema, True)
        # Required objects are opened as far as the limit on parameters allows.
        slots = self._draft.slots
        before = len(slots)
        for levels in (3, 2, 1):
            del slots[before:]
            template = self._fields(schema, (), levels)
            if sum(s.required and s.filled_by == "agent" for s in slots) <= self._limits.parameters:
                return template
        if is_form:
            return template
        del slots[before:]
        return self._slot("body", (), schema, True)

    def _fields(self, schema: Schema, path: Path, levels: int) -> dict[str, Any]:
        template: dict[str, Any] = {}
        required = set(names(schema, "required"))
        for name, child in self._schemas.properties(schema).items():
            is_required = name in required or child.get("required") is True
            if is_file(child):
                if is_required:
                    detail = f"It needs a file ({name}), and a tool cannot send files."
                    raise Refusal("import_unusable", detail)
                self._draft.notes.append(f"A tool cannot send files, so “{name}” is left out.")
            elif is_required and is_surely_credential(name) and _is_free_text(child):
                template[name] = Secret((*path, name))
                self._draft.notes.append(
                    f"“{name}” looks like a credential, so it is a secret that you enter."
                )
            elif is_required and levels > 1 and self._has_required_fields(child):
                template[name] = self._fields(child, (*path, name), levels - 1)
            else:
                template[name] = self._slot("body", (*path, name), child, is_required)
                if name in names(schema, FIRST_CHOICE):
                    self.wanted.append(template[name])
        return template

    def _has_required_fields(self, schema: Schema) -> bool:
        """One of several alternatives stays whole, as its fields only make sense together."""
        required = names(schema, "required")
        return FIRST_CHOICE not in schema and bool(
            self._schemas.properties(schema).keys() & required
        )

    def _schema_of(self, parameter: dict[str, Any]) -> Schema:
        if "schema" in parameter:
            node = parameter["schema"]
        elif (
            "content" in parameter
        ):  # The value is written as JSON or the like, by whoever fills it.
            node = {"type": "string"}
        else:
            node = parameter
        own = {key: parameter[key] for key in ("description", "example") if key in parameter}
        return self._schemas.flat({"allOf": [node]} | own)

    def _slot(self, place: str, path: Path, schema: Schema, required: bool) -> Slot:
        if len(self._draft.slots) >= MOST_INPUTS:
            raise Refusal("import_unusable", f"It has more than {MOST_INPUTS:,} inputs.")
        plain = self._schemas.plain(schema)
        parameter = {"type": plain["type"], "required": required}
        parameter["description"] = self._describe(schema)
        if "enum" in plain:
            parameter["choices"] = plain["enum"]
        if more := {k: v for k, v in plain.items() if k not in ("type", "description", "enum")}:
            parameter["schema"] = more
        if (example := _example(schema, plain)) is not None:
            parameter["example"] = example
        if schema.get("format") == "password" or (path and is_surely_credential(str(path[-1]))):
            parameter["sensitive"] = True
        return self._draft.add(Slot(place, path, parameter, required=required))

    def _describe(self, schema: Schema) -> str:
        """A pattern is told, not enforced: its dialect is unknown, and the API checks it."""
        pattern = words(schema.get("pattern"))
        hint = f" Pattern: {pattern}" if 0 < len(pattern) < 60 else ""
        text = words(schema.get("description")) or words(schema.get("title"))
        room = self._limits.description_characters
        if len(text) > room:
            self._draft.notes.append(f"Descriptions of inputs were shortened to {room} characters.")
        return (text + hint).strip() if len(text + hint) <= room else shorten(text, room)


def _is_required(node: dict[str, Any]) -> bool:
    return node.get("required") in (True, "true")


def _is_free_text(schema: Schema) -> bool:
    return type_of(schema) == "string" and "enum" not in schema


def _example(schema: Schema, plain: Schema) -> Any:
    examples = [schema.get("example"), *sequence(schema.get("examples"))[:1], schema.get("default")]
    if len(plain.get("enum", ())) == 1:
        examples += plain["enum"]
    typed = (as_type(example, plain["type"]) for example in examples)
    return next(
        (e for e in typed if e not in (None, "") and jsonschema_rs.is_valid(plain, e)), None
    )


def _style(parameter: dict[str, Any], kind: str, is_swagger: bool) -> str:
    if kind not in ("array", "object"):
        return "repeat"
    if is_swagger:
        return _STYLES.get(words(parameter.get("collectionFormat")), "comma")
    style = _STYLES.get(words(parameter.get("style")), "comma")
    explodes = parameter.get("explode", style == "comma")
    return "repeat" if explodes and style != "brackets" else style


def _list_style(media: dict[str, Any], schema: Schema, schemas: Schemas, is_swagger: bool) -> str:
    encodings = mapping(media.get("encoding"))
    styles = {
        _style(child if is_swagger else mapping(encodings.get(name)), "array", is_swagger)
        for name, child in schemas.properties(schema).items()
        if type_of(child) == "array"
    }
    return "indexed" if "brackets" in styles else "comma" if styles == {"comma"} else "repeat"


def _choose_media(content: dict[str, Any]) -> tuple[str, str]:
    for kind, pattern in _MEDIA.items():
        for media_type in content:
            if re.fullmatch(pattern, media_type.partition(";")[0].strip().lower()):
                return kind, media_type
    return "", next(iter(content))
