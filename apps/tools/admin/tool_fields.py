"""The kinds of field in the tool form: how a value of the definition becomes text, and back."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from typing import Any, Final

from konektor.services import jsontext
from konektor.services.executor.arguments import converted
from konektor.services.executor.templates import as_text

Holder = Mapping[str, Any]  # The object that a value sits in, for values that depend on a sibling.

UNSET: Final = object()  # The key is left out, so the definition's default applies.
TICKED = "on"

_PLAIN_ITEM = re.compile(r"[^\s,\[]([^,\r\n]*[^\s,])?")
_GROUPED_NUMBER = re.compile(r"\d{1,3}([, ]\d{3})+")


@dataclass(frozen=True)
class Kind:
    """`read` raises ValueError with a sentence for staff."""

    widget: str
    show: Callable[[Any, Holder], str] = lambda value, holder: as_text(value)
    read: Callable[[str, Holder], Any] = lambda text, holder: text or UNSET


@dataclass(frozen=True, eq=False)
class Field:
    """`when` says when it shows: `a=1,2 b=3 | c=4` is (a is 1 or 2, and b is 3) or c is 4.
    `a!=1,2` is that a is neither.

    Its value sits in the definition at `path`, or else at its dotted name. A field with `derive`
    shows something about the whole tool or row, and is stored only if it has a `path`.
    """

    name: str
    label: str
    kind: Kind
    help: str = ""
    _: KW_ONLY
    example: str = ""
    options: Mapping[str, str] = field(default_factory=dict)
    when: str = ""
    derive: Callable[[Holder], str] | None = None
    path: str = ""
    also: str = ""  # Another path whose refusals, and whose stored secret, show here.
    rare: Mapping[str, str] = field(default_factory=dict)  # Options offered only while chosen.

    @property
    def stored_at(self) -> str:
        return self.path if self.derive else self.path or self.name


@dataclass(frozen=True)
class Rows:
    """A list in the definition. The names in its fields are those within one row."""

    name: str
    noun: str
    fields: tuple[Field, ...]
    blank: Holder  # What a new row starts with.
    also: str = ""  # As for a field.


def holds(condition: str, texts: Mapping[str, str]) -> bool:
    return any(
        all(
            (texts.get(name.rstrip("!"), "") in values.split(",")) != name.endswith("!")
            for name, values in _terms(alternative)
        )
        for alternative in condition.split("|")
    )


@cache
def names_in(condition: str) -> list[str]:
    return [name.rstrip("!") for name, _ in _terms(condition.replace("|", " "))]


@cache
def _terms(alternative: str) -> list[list[str]]:
    return [term.split("=") for term in alternative.split()]


def pretty(value: Any) -> str:
    return "" if value is None else json.dumps(value, indent=2, ensure_ascii=False)


def _read_json(text: str, holder: Holder) -> Any:
    try:
        return jsontext.loads(text) if text.strip() else UNSET
    except ValueError as error:
        where = f" on line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise ValueError(
            f"This JSON has a mistake{where}. Check its commas and brackets, and put names, text "
            'and each {name} in double quotes, like {"quantity": "{quantity}"}.'
        ) from None


def _read_number(text: str, holder: Holder) -> Any:
    text = text.strip()
    return re.sub(r"\D", "", text) if _GROUPED_NUMBER.fullmatch(text) else text or UNSET


def _show_choices(choices: Any, holder: Holder) -> str:
    texts = [as_text(choice) for choice in choices or ()]
    return ", ".join(texts) if all(map(_PLAIN_ITEM.fullmatch, texts)) else jsontext.dumps(choices)


def _read_choices(text: str, holder: Holder) -> Any:
    """A JSON list is how a choice can hold a comma."""
    if text.lstrip().startswith("["):
        with suppress(ValueError):
            return jsontext.loads(text)
    return text


def _read_example(text: str, holder: Holder) -> Any:
    return converted(text, holder.get("type", "string")) if text else UNSET


def _show_body(template: Any, body: Holder) -> str:
    return as_text(template) if body.get("kind") == "raw" else pretty(template)


def _read_body(text: str, body: Holder) -> Any:
    return text or UNSET if body.get("kind") == "raw" else _read_json(text, body)


TEXT = Kind("text")
HIDDEN = Kind("hidden")
SECRET = Kind("password")
SELECT = Kind("select")
SENTENCES = Kind("textarea")
CODE = Kind("code")
PYTHON = Kind("editor")
NUMBER = Kind("number", read=_read_number)
TICK = Kind("checkbox", lambda value, _: TICKED if value else "", lambda text, _: bool(text))
NULL_IF_TICKED = Kind("checkbox", read=lambda text, _: None if text else UNSET)
JSON = Kind("code", lambda value, _: pretty(value), _read_json)
BODY = Kind("code", _show_body, _read_body)
LIST = Kind("textarea", lambda items, _: ", ".join(items or ()))  # parse_definition splits it.
WORDS = Kind("textarea", LIST.show, lambda text, _: text.replace(",", " ").split())
CHOICES = Kind("text", _show_choices, _read_choices)
EXAMPLE = Kind("text", read=_read_example)
