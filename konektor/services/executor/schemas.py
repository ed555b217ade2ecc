"""JSON Schema: a tool's full one, the plain one that models get, and validators that stay home."""

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import unquote

import jsonschema_rs

from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor import money
from konektor.services.executor.definition import Parameter

Schema = dict[str, Any]

_MAX_CHARACTERS = 2_000_000
_MAX_DEPTH = jsontext.MAX_DEPTH - 4  # It must still fit in a tool.
_NAMED_SCHEMAS = ("properties", "patternProperties", "dependentSchemas")
_DATA = ("enum", "const", "default", "example", "examples")
_DROPPED = ("$defs", "definitions", "$schema", "$id")
_HINTS = ("format", "pattern", "minimum", "maximum", "minLength", "maxLength", "maxItems")


def validator(schema: Schema, field: str) -> jsonschema_rs.Validator:
    try:
        return jsonschema_rs.validator_for(
            schema, offline=True, pattern_options=jsonschema_rs.RegexOptions(), mask="the value"
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        where = ".".join(map(str, getattr(error, "instance_path", ())))
        detail = (
            f"This is not a usable JSON Schema{f' at {where}' if where else ''}. References must "
            "be local, and patterns cannot look ahead or back."
        )
        raise Refusal("invalid", detail, field=field) from None


def object_schema(parameters: Iterable[Parameter]) -> Schema:
    listed = list(parameters)
    return {
        "type": "object",
        "properties": {parameter.name: parameter_schema(parameter) for parameter in listed},
        "required": [parameter.name for parameter in listed if parameter.required],
        "additionalProperties": False,
    }


def stated_schema(parameters: Iterable[Parameter]) -> Schema:
    """What a caller gives, with nothing that its author did not write."""
    given = [one for one in parameters if not one.source]
    properties = {one.name: parameter_schema(one) for one in given}
    for schema in properties.values():
        if schema.keys() & {"anyOf", "oneOf", "allOf"}:  # Its type was read from these.
            del schema["type"]
    required = [one.name for one in given if one.required]
    return {"type": "object", "properties": properties} | (
        {"required": required} if required else {}
    )


def parameter_schema(parameter: Parameter) -> Schema:
    schema = {**(parameter.json_schema or {}), "type": parameter.json_type}
    if parameter.description:
        schema["description"] = parameter.description
    if parameter.type == "money":
        schema["description"] = f"{parameter.description} {money.explanation(parameter)}".lstrip()
        schema.setdefault("minimum", 0)  # A negative refund would slip under every rule.
    if parameter.choices and parameter.type == "array":
        items = schema.get("items")
        schema["items"] = {**(items if isinstance(items, dict) else {}), "enum": parameter.choices}
    elif parameter.choices:
        schema["enum"] = parameter.choices
    return schema


def simplified(schema: Any) -> Schema:
    """One type for each value, items for each list and no combinators: what all providers take."""
    flat = flattened(schema)
    plain: Schema = {"type": type_of(flat)}
    hints = {key: flat[key] for key in _HINTS if key in flat}
    if choices := [choice for choice in flat.get("enum", ()) if choice is not None]:
        if all(isinstance(choice, str) and choice for choice in choices):
            plain["enum"] = choices
        else:
            hints["one of"] = choices
    notes = ", ".join(f"{key}: {jsontext.dumps(value)}" for key, value in hints.items())
    if description := f"{flat.get('description', '')} {f'({notes})' if notes else ''}".strip():
        plain["description"] = description
    if plain["type"] == "array":
        plain["items"] = simplified(flat.get("items"))
    elif plain["type"] == "object" and (properties := flat.get("properties")):
        plain["properties"] = {name: simplified(item) for name, item in properties.items()}
        if required := [name for name in flat.get("required", ()) if name in properties]:
            plain["required"] = required
    return plain


def flattened(schema: Any) -> Schema:
    """Folds `allOf` in, and of `oneOf` or `anyOf` the options of the first one's type."""
    if not isinstance(schema, dict):
        return {}
    options = [flattened(option) for key in ("oneOf", "anyOf") for option in schema.get(key, ())]
    options = [option for option in options if option.get("type") != "null"]
    options = [option for option in options if type_of(option) == type_of(options[0])]
    if len(options) > 1:
        choices = [option.get("enum", []) for option in options]
        shared = {"required": [], "enum": [c for each in choices for c in each if all(choices)]}
        options = [option | shared for option in options]
    flat: Schema = {}
    for member in (*options, *map(flattened, schema.get("allOf", ())), schema):
        properties = flat.get("properties", {}) | member.get("properties", {})
        required = [*flat.get("required", ()), *member.get("required", ())]
        flat |= member | {"properties": properties, "required": list(dict.fromkeys(required))}
    return flat | ({"enum": [flat["const"]]} if "const" in flat else {})


def type_of(schema: Schema) -> str:
    declared = schema.get("type", [])
    for name in [declared] if isinstance(declared, str) else declared:
        if name != "null":
            return str(name)
    if schema.get("properties") or "items" in schema:
        return "array" if "items" in schema else "object"
    sample = next(iter(schema.get("enum", ())), "")
    return {bool: "boolean", int: "number", float: "number"}.get(type(sample), "string")


class Inliner:
    """Replaces local references by what they name. A cycle ends in a schema that takes anything."""

    def __init__(self, root: Mapping[str, Any], field: str) -> None:
        self._root = root
        self._field = field
        self._characters = 0

    def inline(self, node: Any, trail: tuple[str, ...] = ("#",), depth: int = 0) -> Any:
        if self._characters > _MAX_CHARACTERS or max(depth, len(trail)) > _MAX_DEPTH:
            raise self._refusal("is too large or too deeply nested. Simplify it")
        if isinstance(node, list):
            return [self.inline(item, trail, depth + 1) for item in node]
        if not isinstance(node, dict):
            return node
        schema = {}
        if isinstance(reference := node.get("$ref"), str) and reference not in trail:
            source = self._target(reference)
            self._characters += len(jsontext.dump_bytes(source))
            target = self.inline(source, (*trail, reference), depth)
            schema = target if isinstance(target, dict) else {}
        for key, value in node.items():
            if key in _NAMED_SCHEMAS and isinstance(value, dict):
                schema[key] = {n: self.inline(item, trail, depth + 2) for n, item in value.items()}
            elif key not in (*_DROPPED, "$ref"):
                schema[key] = value if key in _DATA else self.inline(value, trail, depth + 1)
        return schema

    def _target(self, reference: str) -> Any:
        if not reference.startswith("#/"):
            raise self._refusal("refers to another document. Paste that part in")
        node: Any = self._root
        for step in unquote(reference).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            try:
                node = node[int(key) if isinstance(node, list) else key]
            except (LookupError, TypeError, ValueError):
                raise self._refusal("refers to a part that it does not have") from None
        return node

    def _refusal(self, problem: str) -> Refusal:
        return Refusal("invalid", f"This schema {problem}.", field=self._field)
