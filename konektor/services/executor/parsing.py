"""From what staff or programs send to a valid, tidy definition."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar, cast

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from konektor.services.errors import Refusal
from konektor.services.executor import schemas, tidying
from konektor.services.executor.arguments import flaws
from konektor.services.executor.cutting import shorten
from konektor.services.executor.definition import Auth, Parameter, Part, ToolDefinition

PartT = TypeVar("PartT", bound=Part)

_READ_ONLY = ("id", "wire_name", "revision", "created_at", "updated_at", "circuit", "input_schema")
_LISTS_IN_TEXT = {
    "scopes": re.compile(r"[^\s,]+"),
    "choices": re.compile(r"[^,\n]+"),
    "sectors": re.compile(r"[^,\n]+"),
    "environments": re.compile(r"[^\s,]+"),
    **dict.fromkeys(
        ("response_parts", "sensitive_parts", "hidden_parts"),
        re.compile(r'(?:\["[^"]*"\]|[^,\n])+'),
    ),
}
_MAX_PROBLEMS = 20
_PROBLEMS = {
    "missing": "This is required.",
    "string_too_short": "This cannot be empty.",
    "string_too_long": "Use at most {max_length} characters.",
    "too_long": "Give at most {max_length}.",
    "extra_forbidden": "There is no such setting. Check its spelling.",
    "literal_error": "Choose one of {expected}.",
    "greater_than_equal": "Use {ge} or more.",
    "less_than_equal": "Use {le} or less.",
    "string": "Give text.",
    "int": "Give a whole number.",
    "bool": "Give true or false.",
    "list": "Give a list.",
    "dict": "Give an object.",
    "model": "Give an object.",
}


def parse_definition(data: Mapping[str, Any]) -> ToolDefinition:
    return parse_part(ToolDefinition, data)


def parse_part(model_class: type[PartT], data: Mapping[str, Any]) -> PartT:
    if not isinstance(data, Mapping):
        raise Refusal("invalid", "Give the settings as a JSON object.")
    _refuse(list(flaws(data)))
    try:
        part = model_class.model_validate(
            _tool_fields(data) if model_class is ToolDefinition else _with_lists(data)
        )
    except ValidationError as error:
        _refuse([_in_plain_words(problem) for problem in error.errors(include_input=False)])
    match part:
        case ToolDefinition():
            return cast(PartT, tidying.tidy_definition(part))
        case Auth():
            return cast(PartT, tidying.tidy_auth(part))
        case Parameter():
            return cast(PartT, tidying.tidy_parameter(part, ""))
    return part


def _refuse(problems: list[tuple[str, str]]) -> None:
    fields: dict[str, list[str]] = {}
    for path, problem in problems[:_MAX_PROBLEMS]:
        fields.setdefault(shorten(path, 200), [problem])
    if fields:
        detail = " ".join(f"{path}: {problem}" for path, (problem,) in fields.items())
        raise Refusal("invalid", detail.removeprefix(": "), fields=fields)


def _in_plain_words(error: ErrorDetails) -> tuple[str, str]:
    path, kind = error["loc"], error["type"]
    if path[-3:-2] == ("choices",):  # Ends in the member of the union that was tried.
        return ".".join(map(str, path[:-1])), "Give text or a number."
    problem = _PROBLEMS.get(kind) or _PROBLEMS.get(kind.partition("_")[0], "This is not valid.")
    return ".".join(map(str, path)), problem.format_map(error.get("ctx", {}))


def _tool_fields(data: Mapping[str, Any]) -> dict[str, Any]:
    fields = _with_lists({key: value for key, value in data.items() if key not in _READ_ONLY})
    if fields.get("parameters") is None and data.get("input_schema") is not None:
        fields["parameters"] = _parameters_of(data["input_schema"])
        fields["given_schema"] = data["input_schema"]
    if isinstance(fields.get("parameters"), list):
        fields["parameters"] = [_with_lists(parameter) for parameter in fields["parameters"]]
    if isinstance(fields.get("method"), str):
        fields["method"] = fields["method"].strip().upper()
    fields["auth"] = _with_lists(fields.get("auth"))
    # Programs often write null for a setting that they do not use.
    return {key: value for key, value in fields.items() if value is not None}


def _with_lists(fields: Any) -> Any:
    if not isinstance(fields, Mapping):
        return fields
    return dict(fields) | {
        key: [item.strip() for item in pattern.findall(fields[key]) if item.strip()]
        for key, pattern in _LISTS_IN_TEXT.items()
        if isinstance(fields.get(key), str)
    }


def _parameters_of(given: Any) -> list[dict[str, Any]]:
    if not isinstance(given, dict) or given.get("type", "object") != "object":
        detail = "The input schema must describe an object, with a property for each parameter."
        raise Refusal("invalid", detail, field="input_schema")
    schema = schemas.Inliner(given, "input_schema").inline(given)
    schemas.validator(schema, "input_schema")
    flat = schemas.flattened(schema)
    return [
        _parameter(name, item if isinstance(item, dict) else {}, name in flat["required"])
        for name, item in flat["properties"].items()
    ]


def _parameter(name: str, schema: dict[str, Any], required: bool) -> dict[str, Any]:
    flat = schemas.flattened(schema)
    rest = {key: value for key, value in schema.items() if key not in ("type", "description")}
    kind, choices = schemas.type_of(flat), []
    if kind in ("string", "number", "integer"):
        rest.pop("enum", None)
        choices = [choice for choice in flat.get("enum", ()) if choice is not None]
    return {
        "name": name,
        "type": kind,
        "required": required,
        "description": flat.get("description", ""),
        "choices": choices,
        "schema": rest or None,
    }
