"""A card in plain words, and its edit form's texts back as exact values."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from apps.tools.models import Approval
from konektor.services import jsontext
from konektor.services.executor import money
from konektor.services.executor.arguments import converted
from konektor.services.executor.definition import Parameter
from konektor.services.executor.templates import as_text
from konektor.services.policy.customers import verified_by

MOST_RECORD_LINES = 40

_IDENTITIES = {
    "sender": "Verified by your own system",
    "lookup": "Identified only by what they told the agent",
    "nobody": "Not identified",
}


@dataclass(frozen=True, slots=True)
class Value:
    name: str
    label: str
    description: str
    kind: str  # The parameter's type.
    display: str  # Such as $50.00. Empty when the value was left out.
    text: str  # For an input.
    choices: list[str]
    required: bool
    editable: bool  # False when it comes from the verified customer, or from code.
    sensitive: bool


@dataclass(frozen=True, slots=True)
class CardFacts:
    values: list[Value]
    verified_by: str  # `sender`, `lookup` or `nobody`.
    identity: str  # The same, in words.
    record: list[tuple[str, str]]  # Label and text of each part that the look-up showed.


def facts_of(card: Approval) -> CardFacts:
    frozen = card.frozen
    how = verified_by(frozen["customer"])
    lines = list(islice(_lines(frozen["record"], ()), MOST_RECORD_LINES + 1))
    if len(lines) > MOST_RECORD_LINES:
        lines[-1] = ("More", "The rest of the record is in Activity.")
    return CardFacts(
        values=[_value(card, one) for one in _parameters(card)],
        verified_by=how,
        identity=_IDENTITIES.get(how, _IDENTITIES["sender"]),
        record=lines if frozen["record"] is not None else [],
    )


def arguments_from(card: Approval, typed: Mapping[str, str]) -> dict[str, Any]:
    """Only the values that were changed, so the rest stay exact. An emptied one becomes null."""
    changes = {}
    for parameter in _parameters(card):
        text = typed.get(parameter.name)
        before = _input_text(parameter, card.frozen["values"].get(parameter.name))
        if text is None or parameter.source or _lf(text) == _lf(before):
            continue
        changes[parameter.name] = (
            converted(_lf(text), parameter.json_type) if text.strip() else None
        )
    return changes


def label_of(name: str) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[_.-]+", " ", name).strip().lower()
    return re.sub(r"\b(id|sku|url)\b", lambda word: word[0].upper(), words.capitalize(), flags=re.I)


def _parameters(card: Approval) -> list[Parameter]:
    return [Parameter.model_validate(one) for one in card.frozen["parameters"]]


def _value(card: Approval, parameter: Parameter) -> Value:
    value = card.frozen["values"].get(parameter.name)
    text = display = _input_text(parameter, value)
    if parameter.type == "money" and value is not None:
        display = money.for_people(parameter, value)
    elif isinstance(value, dict | list):
        lines = (f"{label}: {line}".removeprefix(": ") for label, line in _lines(value, ()))
        display = "\n".join(lines)
    choices = (
        ["Yes", "No"] if parameter.type == "boolean" else list(map(as_text, parameter.choices))
    )
    return Value(
        name=parameter.name,
        label=label_of(parameter.name),
        description=parameter.description,
        kind=parameter.type,
        display=display,
        text=text,
        choices=[] if parameter.type == "array" else choices,
        required=parameter.required,
        editable=not (parameter.source or card.call.parent_id),
        sensitive=parameter.sensitive,
    )


def _input_text(parameter: Parameter, value: Any) -> str:
    return (
        _plain(value)
        if parameter.type not in ("array", "object") or value is None
        else jsontext.dumps(value)
    )


def _plain(value: Any) -> str:
    return ("Yes" if value else "No") if isinstance(value, bool) else as_text(value)


def _lines(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            # A lone wrapper such as "data" tells a reader nothing.
            wrapper = not path and len(value) == 1 and isinstance(item, dict) and key == "data"
            yield from _lines(item, path if wrapper else (*path, label_of(key)))
    elif isinstance(value, list) and value:
        for number, item in enumerate(value, 1):
            yield from _lines(item, (*path, str(number)))
    else:
        yield " · ".join(path), _plain(value)


def _lf(text: str) -> str:
    return text.replace("\r\n", "\n")
