"""A tool with slots where its values go, which becomes tool JSON once staff have chosen."""

import copy
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from apps.tools.importers.results import Candidate, Choice, FilledBy, Input
from konektor.services.errors import Refusal
from konektor.services.executor import urls
from konektor.services.executor.arguments import TYPE_WORDS, converted
from konektor.services.executor.body_secrets import name_for, placeholder
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.templates import as_text, escape

Path = tuple[str | int, ...]
PLACEHOLDER_SERVER = "https://api.example.com"
_OMITTED = object()


@dataclass(eq=False)
class Slot:
    place: str  # "path", "query", "header" or "body".
    path: Path
    parameter: dict[str, Any]  # Without its name.
    filled_by: FilledBy = "agent"
    required: bool = False  # Whether the request cannot do without it.
    warning: str = ""
    name: str = ""
    is_credential: bool = False  # Its example is a real one.

    @property
    def label(self) -> str:
        return f"{self.place}: {'.'.join(map(str, self.path)) or 'all of it'}"


@dataclass
class Text:
    """Fixed text and slots in a row. `encode` makes a fixed value safe among them."""

    parts: Sequence[str | Slot]
    encode: Callable[[str], str] = str


@dataclass
class Secret:
    """A credential in the body, which is still to be entered."""

    path: Path


@dataclass
class Pair:
    """A query pair or a header."""

    name: str
    value: Slot | Text | str | None
    secret: bool = False
    style: str = "repeat"


@dataclass
class Draft:
    settings: dict[str, Any]  # The tool's fields that hold no template.
    url: list[str | Slot] = field(default_factory=list)
    query: list[Pair] = field(default_factory=list)
    headers: list[Pair] = field(default_factory=list)
    body: Any = None  # The template of the body, or a SOAP envelope.
    slots: list[Slot] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    needs_address: bool = False
    needless_headers: list[str] = field(default_factory=list)
    pasted_body: dict[str, str] | None = None

    def add(self, slot: Slot) -> Slot:
        self.slots.append(slot)
        return slot

    def stand_in_address(self, why: str) -> str:
        self.needs_address = True
        self.notes.append(f"{why} Replace {PLACEHOLDER_SERVER} with the address of your API.")
        return PLACEHOLDER_SERVER

    def set_body(self, kind: str, template: Any, **settings: str) -> None:
        self.settings["body"] = {"kind": kind, **settings}
        self.body = template

    def keep_body_as_pasted(self, text: str, content_type: str) -> None:
        """For as long as staff leave all its values as they are."""
        self.pasted_body = {"kind": "raw", "template": escape(text), "content_type": content_type}
        for slot in self.slots:
            if slot.place == "body":
                slot.filled_by = "fixed"

    def candidate(self, operation: str) -> Candidate:
        names = DistinctNames("_")
        for slot in self.slots:
            slot.name = names.claim(_parameter_name(slot))
        inputs = [
            Input(s.name, s.label, s.filled_by, s.required, s.parameter.get("example"), s.warning)
            for s in self.slots
        ]
        notes = list(dict.fromkeys(self.notes))
        return Candidate(
            operation, inputs, notes, self._build, self.needs_address, self.needless_headers
        )

    def _build(self, choices: Mapping[str, Choice]) -> ToolDefinition:
        return parse_definition(self.fill(choices))

    def fill(self, choices: Mapping[str, Choice]) -> dict[str, Any]:
        filling = _Filling(self.slots, choices)
        tool: dict[str, Any] = copy.deepcopy(self.settings) | {
            "enabled": False,
            "url": filling.fill(Text(self.url, urls.encode)),
            "parameters": filling.parameters,
            "query": [pair for each in self.query for pair in filling.pairs(each)],
            "headers": [filling.header(each) for each in self.headers if filling.keeps(each)],
        }
        if self.pasted_body and all(
            filling.is_as_pasted(s) for s in self.slots if s.place == "body"
        ):
            tool["body"] = self.pasted_body
        elif "body" in tool:
            filled = filling.fill(self.body)
            tool["body"]["template"] = {} if filled is _OMITTED else filled
        elif "soap" in tool:
            tool["soap"]["envelope"] = filling.fill(self.body)
        return tool


class DistinctNames:
    def __init__(self, separator: str) -> None:
        self._separator = separator
        self._uses: dict[str, int] = {}

    def claim(self, wanted: str) -> str:
        name, key = wanted, wanted.casefold()
        while name.casefold() in self._uses:
            self._uses[key] += 1
            name = f"{wanted}{self._separator}{self._uses[key]}"
        self._uses[name.casefold()] = 1
        return name


def _parameter_name(slot: Slot) -> str:
    text = "_".join(step for step in slot.path if isinstance(step, str)) or slot.place
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = re.sub(r"[^\w-]+_*", "_", letters)[-56:].strip("_-") or "value"
    return f"_{name}" if name[0].isdigit() else name


class _Filling:
    def __init__(self, slots: list[Slot], choices: Mapping[str, Choice]) -> None:
        if unknown := choices.keys() - {slot.name for slot in slots}:
            raise _refusal(min(unknown), f"This request has no value named “{min(unknown)}”.")
        self.parameters: list[dict[str, Any]] = []
        self._fixed: dict[Slot, Any] = {}
        self._omitted: set[Slot] = set()
        for slot in slots:
            self._assign(slot, choices.get(slot.name) or Choice(slot.filled_by))

    def _assign(self, slot: Slot, choice: Choice) -> None:
        if choice.filled_by == "fixed":
            self._fixed[slot] = _fixed_value(slot, choice)
        elif choice.filled_by == "omitted":
            if slot.required:
                raise _refusal(slot.name, f"“{slot.name}” is required. Choose who fills it in.")
            self._omitted.add(slot)
        else:
            parameter = {"name": slot.name} | slot.parameter
            if slot.is_credential:
                del parameter["example"]
            if choice.filled_by == "customer":
                if not choice.source.strip():
                    detail = f"Choose which of the customer's details fills “{slot.name}”."
                    raise _refusal(slot.name, detail)
                # Were it optional, a missing detail would drop the filter that names the customer.
                parameter |= {"source": choice.source.strip(), "required": True}
            self.parameters.append(parameter)

    def fill(self, node: Any) -> Any:
        match node:
            case Slot() if node in self._omitted:
                return _OMITTED
            case Slot():
                return self.fill(self._fixed[node]) if node in self._fixed else f"{{{node.name}}}"
            case Secret():
                return placeholder(name_for("_".join(map(str, node.path))))
            case Text():
                return "".join(self._text(part, node.encode) for part in node.parts)
            case str():
                return escape(node)
            case dict() if node:
                filled = {escape(key): self.fill(child) for key, child in node.items()}
                return {
                    k: child for k, child in filled.items() if child is not _OMITTED
                } or _OMITTED
            case list() if node:
                return [item for item in map(self.fill, node) if item is not _OMITTED] or _OMITTED
        return copy.copy(node)

    def is_as_pasted(self, slot: Slot) -> bool:
        return bool(self._fixed.get(slot, _OMITTED) == slot.parameter.get("example"))

    def keeps(self, pair: Pair) -> bool:
        return not (isinstance(pair.value, Slot) and pair.value in self._omitted)

    def header(self, pair: Pair) -> dict[str, Any]:
        value = pair.value
        if isinstance(value, Slot):
            value = Text([value])
        # A secret is no template: it is sent as it stands.
        filled = value if pair.secret else self.fill(value)
        return {"name": pair.name, "value": filled, "secret": pair.secret}

    def pairs(self, pair: Pair) -> list[dict[str, Any]]:
        if isinstance(pair.value, Slot) and pair.value in self._fixed:
            written = _fixed_pairs(pair.name, self._fixed[pair.value], pair.style)
            return [self.header(Pair(name, text)) for name, text in written]
        style = {} if pair.style == "repeat" else {"style": pair.style}
        return [self.header(pair) | style] if self.keeps(pair) else []

    def _text(self, part: str | Slot, encode: Callable[[str], str]) -> str:
        if isinstance(part, Slot) and part in self._fixed:
            return escape(encode(as_text(self._fixed[part])))
        filled = self.fill(part)
        return "" if filled is _OMITTED else str(filled)


def _fixed_value(slot: Slot, choice: Choice) -> Any:
    if choice.value is None:
        if "example" not in slot.parameter:
            raise _refusal(slot.name, f"Enter the fixed value of “{slot.name}”.")
        return slot.parameter["example"]
    kind = slot.parameter["type"]
    value = converted(choice.value, kind)  # A form hands every value over as text.
    if isinstance(value, str) and kind != "string":
        raise _refusal(slot.name, f"The fixed value of “{slot.name}” must be {TYPE_WORDS[kind]}.")
    return value


def _fixed_pairs(name: str, value: Any, style: str) -> list[tuple[str, str]]:
    """A query pair's template is text, so a fixed list or object is written out here."""
    if isinstance(value, dict):
        return [
            pair
            for key, item in value.items()
            for pair in _fixed_pairs(f"{name}[{key}]", item, style)
        ]
    if not isinstance(value, list):
        return [(name, as_text(value))]
    if separator := {"comma": ",", "space": " ", "pipe": "|"}.get(style):
        return [(name, separator.join(map(as_text, value)))]
    return [
        (f"{name.removesuffix('[]')}[]" if style == "brackets" else name, as_text(item))
        for item in value
    ]


def _refusal(name: str, detail: str) -> Refusal:
    return Refusal("invalid_choice", detail, field=f"choices.{name}")
