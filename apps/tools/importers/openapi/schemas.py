"""Local references, and schemas reduced to the plain, finite kind that every model accepts."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from konektor.services.errors import Refusal
from konektor.services.executor.cutting import shorten
from konektor.services.jsontext import MAX_DEPTH

Schema = dict[str, Any]

MOST_LEVELS = 5
MOST_NODES = 200  # In the schema of one parameter; the model is sent all of it at every step.
INNER_DESCRIPTION_CHARACTERS = 120
# What the first of several alternatives requires: the smallest request known to be complete.
FIRST_CHOICE = "x-first-choice"

_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
_UNDESCRIBED = {"type": "object", "description": "The API's file does not describe this value."}
_COUNTS = {"string": ("minLength", "maxLength"), "array": ("minItems", "maxItems")}


def mapping(value: Any) -> dict[str, Any]:
    """Real files hold nulls and stray values where the standard wants an object or a list."""
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def words(value: Any) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""


def type_of(schema: Schema) -> str:
    declared = schema.get("type")
    for name in declared if isinstance(declared, list) else [declared]:
        if words(name).lower() in _PYTHON_TYPES:
            return words(name).lower()
    if "properties" in schema or "additionalProperties" in schema:
        return "object"
    if "items" in schema:
        return "array"
    sample = next(iter(sequence(schema.get("enum"))), schema.get("example"))
    return next((name for name, kinds in _PYTHON_TYPES.items() if type(sample) in kinds), "string")


def is_file(schema: Schema) -> bool:
    return any(
        part.get("type") == "file" or part.get("format") == "binary"
        for part in (schema, mapping(schema.get("items")))
    )


def as_type(value: Any, kind: str) -> Any:
    """The value, or None if it is of another type. YAML authors leave `2.11` unquoted."""
    if kind == "string" and type(value) in (int, float):
        return str(value)
    return value if type(value) in _PYTHON_TYPES[kind] else None


class Schemas:
    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document
        # Keyed by identity. Each entry holds its node, so that the identity is not reused.
        self._flat: dict[int, tuple[Any, Schema]] = {}
        self._plain: dict[tuple[int, int], tuple[Schema, int]] = {}
        self._open: set[int] = set()

    def follow(self, node: Any) -> dict[str, Any]:
        """The parameter, body or path that a node is or refers to."""
        for _ in range(MAX_DEPTH):
            if not isinstance(mapping(node).get("$ref"), str):
                return mapping(node)
            siblings = {key: value for key, value in node.items() if key != "$ref"}
            if (target := self._target(node["$ref"])) is None:
                detail = f"It refers to {node['$ref'][:120]}, which is not in the file."
                raise Refusal("import_unusable", detail)
            node = mapping(target) | siblings
        raise Refusal("import_unusable", "Its $ref references go round in a circle.")

    def flat(self, node: Any) -> Schema:
        """One level of a schema, with `$ref`, `allOf`, `oneOf` and `anyOf` worked in."""
        if id(node) in self._flat:
            return self._flat[id(node)][1]
        if not isinstance(node, dict) or id(node) in self._open:
            return {}
        if len(self._open) > MAX_DEPTH:
            raise Refusal("import_unusable", f"Its schemas nest over {MAX_DEPTH} levels deep.")
        self._open.add(id(node))
        try:
            self._flat[id(node)] = (node, self._flatten(node))
        finally:
            self._open.remove(id(node))
        return self._flat[id(node)][1]

    def properties(self, schema: Schema) -> dict[str, Schema]:
        """Those that a request may hold."""
        found = {name: self.flat(node) for name, node in mapping(schema.get("properties")).items()}
        return {name: child for name, child in found.items() if child.get("readOnly") is not True}

    def plain(self, schema: Schema) -> Schema:
        """As many levels as fit. Cycles end where the levels do."""
        best, _ = self._to_depth(schema, 1)
        has_levels = best.get("type") in ("array", "object")
        for depth in range(2, MOST_LEVELS + 1) if has_levels else ():
            deeper, size = self._to_depth(schema, depth)
            if size > MOST_NODES or deeper == best:
                break
            best = deeper
        return {"type": "string"} | best

    def _target(self, reference: str) -> Any:
        if not reference.startswith("#"):
            raise Refusal(
                "remote_reference",
                f"It refers to another file or address ({reference[:120]}), which Konektor does "
                "not open. Export the API's description as one bundled file.",
            )
        node: Any = self._document
        try:
            for step in unquote(reference).split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                node = node[int(key)] if isinstance(node, list) else node[key]
        except (LookupError, TypeError, ValueError):
            return None
        return node

    def _flatten(self, node: Schema) -> Schema:
        parts = [self.flat(part) for part in sequence(node.get("allOf"))]
        if isinstance(node.get("$ref"), str):
            parts.append(self.flat(self._target(node["$ref"]) or _UNDESCRIBED))
        for keyword in ("oneOf", "anyOf"):
            options = [self.flat(option) for option in sequence(node.get(keyword))]
            parts.append(_any_of([each for each in options if each and each.get("type") != "null"]))
        own = {k: v for k, v in node.items() if k not in ("$ref", "allOf", "oneOf", "anyOf")}
        if "const" in own:
            own["enum"] = [own["const"]]
        return _all_of([*parts, own])

    def _to_depth(self, schema: Schema, depth: int) -> tuple[Schema, int]:
        if not schema:
            return {}, 1
        if (id(schema), depth) not in self._plain:
            self._plain[id(schema), depth] = self._reduce(schema, depth)
        return self._plain[id(schema), depth]

    def _reduce(self, schema: Schema, depth: int) -> tuple[Schema, int]:
        plain, size = _constraints(schema), 1
        if plain["type"] == "array" and depth:
            plain["items"], size = self._to_depth(self.flat(schema.get("items")), depth - 1)
        elif plain["type"] == "object" and depth and (children := self.properties(schema)):
            reduced = {name: self._to_depth(child, depth - 1) for name, child in children.items()}
            plain["properties"] = {name: child for name, (child, _) in reduced.items()}
            size += sum(child_size for _, child_size in reduced.values())
            if required := [name for name in names(schema, "required") if name in children]:
                plain["required"] = required
        return plain, size


def names(schema: Schema, keyword: str) -> list[str]:
    return list(dict.fromkeys(str(name) for name in sequence(schema.get(keyword))))


def _constraints(schema: Schema) -> Schema:
    kind = type_of(schema)
    plain: Schema = {"type": kind}
    if description := words(schema.get("description")):
        plain["description"] = shorten(description, INNER_DESCRIPTION_CHARACTERS)
    if kind in ("string", "integer", "number"):
        choices = (as_type(choice, kind) for choice in sequence(schema.get("enum")))
        if enum := list(dict.fromkeys(choice for choice in choices if choice is not None)):
            return plain | {"enum": enum}
    if kind == "string" and (text_format := words(schema.get("format"))):
        plain["format"] = text_format
    for keyword in _COUNTS.get(kind, ()):
        if type(schema.get(keyword)) is int and 0 < schema[keyword] < 2**31 - 1:
            plain[keyword] = schema[keyword]
    if kind in ("integer", "number"):
        for bound, strict in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            if type(schema.get(strict)) in (int, float):
                plain[strict] = schema[strict]
            elif type(schema.get(bound)) in (int, float):  # Before 3.1, strictness is a flag.
                plain[strict if schema.get(strict) is True else bound] = schema[bound]
    return plain


def _all_of(parts: list[Schema]) -> Schema:
    parts = [part for part in parts if part]
    merged = {keyword: value for part in parts for keyword, value in part.items()}
    if len(parts) > 1:
        for keyword in {"required", FIRST_CHOICE} & merged.keys():
            merged[keyword] = list(dict.fromkeys(n for part in parts for n in names(part, keyword)))
        if "properties" in merged:
            merged["properties"] = _joined_properties(parts, "allOf")
    return merged


def _any_of(options: list[Schema]) -> Schema:
    """Alternatives of the first one's type become one schema that admits each of them."""
    alike = [option for option in options if type_of(option) == type_of(options[0])]
    if len(alike) < 2:
        return alike[0] if alike else {}
    first = alike[0]
    merged = {key: value for key, value in first.items() if all(o.get(key) == value for o in alike)}
    if all("enum" in option for option in alike):
        merged["enum"] = [choice for option in alike for choice in sequence(option["enum"])][:1000]
    if all("items" in option for option in alike):
        merged["items"] = {"anyOf": [option["items"] for option in alike]}
    if any("properties" in option for option in alike):
        merged["properties"] = _joined_properties(alike, "anyOf")
    if wanted := names(first, "required"):
        merged["required"] = [n for n in wanted if all(n in names(o, "required") for o in alike)]
        merged[FIRST_CHOICE] = wanted
    return merged


def _joined_properties(parts: Iterable[Schema], keyword: str) -> Schema:
    found: dict[str, dict[int, Any]] = {}
    for part in parts:
        for name, node in mapping(part.get("properties")).items():
            found.setdefault(name, {})[id(node)] = node
    return {
        name: {keyword: list(nodes.values())} if len(nodes) > 1 else next(iter(nodes.values()))
        for name, nodes in found.items()
    }
