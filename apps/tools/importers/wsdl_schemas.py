"""The inputs of a SOAP operation as JSON Schema: finite, and without its credentials."""

import re
from dataclasses import dataclass, field

from apps.tools.importers.openapi.schemas import (
    INNER_DESCRIPTION_CHARACTERS,
    MOST_LEVELS,
    MOST_NODES,
    Schema,
)
from konektor.services.executor.cutting import shorten
from konektor.services.executor.secrets import is_credential_name, is_surely_credential
from konektor.services.executor.soap.requests import SPELLINGS, to_number
from konektor.services.executor.soap.shapes import Field, Scalar, Shape

_SIGN_IN_GROUP = re.compile(r"(credentials?|auth(entication)?(header|info|details?)?)$", re.I)
_SESSION = re.compile(r"(user)?token|session_?(id|key)?", re.I)
_BESIDE_A_PASSWORD = re.compile(r".*(key|token|signature|user_?(name|id)?|login)", re.I)
_FORMATS = {"date": "date", "dateTime": "date-time", "time": "time"}
_KEYWORDS = {
    "number": {
        "minInclusive": "minimum",
        "maxInclusive": "maximum",
        "minExclusive": "exclusiveMinimum",
        "maxExclusive": "exclusiveMaximum",
    },
    "string": {"minLength": "minLength", "maxLength": "maxLength"},
}


class _TooLarge(Exception):
    pass


@dataclass
class Described:
    schema: Schema = field(default_factory=dict)
    credentials: list[str] = field(default_factory=list)  # Those that were left out of it.
    is_cut: bool = False
    nodes: int = 0


class InputSchemas:
    """One serves the bodies of a whole WSDL, and another its SOAP headers."""

    def __init__(self, *, in_header: bool) -> None:
        self._is_credential_name = is_credential_name if in_header else is_surely_credential
        self._credentials: dict[Shape, set[str]] = {}
        self._needs: dict[tuple[Shape, bool], bool] = {}
        self._described: dict[tuple[Shape, frozenset[str]], Described] = {}

    def credentials(self, shape: Shape) -> set[str]:
        if shape not in self._credentials:
            texts = [name for name, each in shape.fields.items() if _is_free_text(each)]
            found = {n for n in texts if self._is_credential_name(n) or _SESSION.fullmatch(n)}
            if _SIGN_IN_GROUP.search(shape.label):
                found = set(texts)
            elif found:
                found.update(filter(_BESIDE_A_PASSWORD.fullmatch, texts))
            self._credentials[shape] = found
        return self._credentials[shape]

    def is_needed(self, each: Field) -> bool:
        """Whether someone must give it: the codec adds what is fixed, nil or empty."""
        if not each.required or each.nillable or each.fixed is not None:
            return False
        return bool(each.shape.scalar) or self.needs(each.shape)

    def needs(self, shape: Shape, *, credential: bool = False) -> bool:
        """Whether it cannot do without a value, or without a credential, at any depth."""
        if (key := (shape, credential)) not in self._needs:
            self._needs[key] = False  # Ends a cycle.
            self._needs[key] = any(
                not credential
                or each.name in self.credentials(shape)
                or self.needs(each.shape, credential=True)
                for each in shape.fields.values()
                if self.is_needed(each)
            )
        return self._needs[key]

    def describe(self, shape: Shape, without: frozenset[str] = frozenset()) -> Described:
        """Keeps as many levels of optional groups as fit."""
        if (key := (shape, without)) not in self._described:
            self._described[key] = Described({"type": "object"}, is_cut=True)
            for levels in range(MOST_LEVELS, -1, -1):
                found = Described(nodes=MOST_NODES if levels else MOST_NODES * 10)
                try:
                    found.schema = self._schema(shape, found, levels, (), without)
                except _TooLarge:
                    continue
                self._described[key] = found
                break
        return self._described[key]

    def _schema(
        self,
        shape: Shape,
        found: Described,
        levels: int,
        trail: tuple[Shape, ...],
        without: frozenset[str] = frozenset(),
    ) -> Schema:
        found.nodes -= 1
        if found.nodes < 0:
            raise _TooLarge
        if shape.scalar:
            return _scalar_schema(shape.scalar)
        if len(trail) > MOST_LEVELS:
            return {"type": "object"}
        properties, trail = {}, (*trail, shape)
        for name, each in shape.fields.items():
            is_optional_group = not (each.shape.scalar or self.is_needed(each))
            if name in without or each.fixed is not None:
                continue
            if name in self.credentials(shape) or self.needs(each.shape, credential=True):
                found.credentials.append(name)
            elif is_optional_group and (len(trail) > levels or each.shape in trail):
                found.is_cut = True
            else:
                schema = with_repeats(each, self._schema(each.shape, found, levels, trail))
                if text := description_of(each, shape, INNER_DESCRIPTION_CHARACTERS):
                    schema["description"] = text
                properties[name] = schema
        required = [name for name in properties if self.is_needed(shape.fields[name])]
        closed = {"type": "object", "properties": properties, "additionalProperties": False}
        return closed | ({"required": required} if required else {})


def with_repeats(each: Field, schema: Schema) -> Schema:
    if not each.repeats:
        return dict(schema)
    bounds = {"minItems": int(each.required), "maxItems": each.most}
    return {"type": "array", "items": schema} | {key: n for key, n in bounds.items() if n}


def description_of(each: Field, parent: Shape, most: int) -> str:
    """Spellings and patterns are told, as XML Schema's differ from JSON Schema's."""
    scalar, hints = each.shape.scalar or Scalar(), []
    if scalar.json_type == "string" and scalar.built_in in SPELLINGS:
        hints.append(f"Give {SPELLINGS[scalar.built_in][1]}.")
    elif scalar.built_in == "base64Binary":
        hints.append("In Base64.")
    elif 0 < len(pattern := scalar.facets.get("pattern", "")) < 60:
        hints.append(f"Format: {pattern}")
    if each.branches:
        own = dict(each.branches)
        rivals = [
            name
            for name, other in parent.fields.items()
            if any(own.get(choice, branch) != branch for choice, branch in other.branches)
        ]
        hints += [f"Not together with {', '.join(rivals[:3])}."] if rivals else []
    hint = " ".join(hints)
    text = shorten(each.documentation, max(most - len(hint) - 1, 1))
    return shorten(f"{text} {hint}".strip(), most)


def _is_free_text(each: Field) -> bool:
    scalar = each.shape.scalar
    is_text = scalar and scalar.json_type == "string" and scalar.built_in not in SPELLINGS
    return bool(scalar and is_text and not scalar.choices and each.fixed is None)


def _scalar_schema(scalar: Scalar) -> Schema:
    kind = scalar.json_type
    schema: Schema = {"type": kind}
    if kind == "boolean" or scalar.built_in.endswith("Binary"):
        return schema
    if scalar.built_in in _FORMATS:
        schema["format"] = _FORMATS[scalar.built_in]
    if scalar.built_in.startswith(("unsigned", "nonNegative", "positive")):
        schema["minimum"] = 1 if scalar.built_in == "positiveInteger" else 0
    for facet, keyword in _KEYWORDS["string" if kind == "string" else "number"].items():
        if (bound := _number(scalar.facets.get(facet, ""))) is not None:
            schema[keyword] = bound
    choices = [choice if kind == "string" else _number(choice) for choice in scalar.choices]
    if choices and None not in choices:
        schema["enum"] = choices
    return schema


def _number(text: str) -> int | float | None:
    """A bound too large for JSON to hold exactly is left to the codec."""
    number = to_number(text)
    if number is None or abs(number) >= 2**53:
        return None
    return int(number) if number == int(number) else float(number)
