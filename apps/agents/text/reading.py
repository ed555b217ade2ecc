"""Reads YAML and remembers where each value stood.

Nothing is guessed from a value's looks: `no`, `1.10` and `2027-01-31` stay text until the setting
that takes them says otherwise.
"""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from apps.agents.text.mistakes import MOST_MISTAKES, Mistake, Mistaken, did_you_mean
from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor.cutting import shorten

Path = tuple[str, ...]
Place = tuple[int, int]

# What YAML forbids, or takes for a line break where an editor shows none.
UNWRITABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
# Each costs memory, however few bytes it takes.
MOST_LINES = 1_000_000
MOST_VALUES = 200_000

_TIGHT_COMMENT = re.compile(r"[ \t]+#[^\s#]")
_TOO_DEEP = f"This is nested over {jsontext.MAX_DEPTH} levels deep."
_NULLS = ("", "~", "null", "Null", "NULL")
_QUOTE_IT = 'If it is meant as text, put it in "quotes".'


class Bare(str):
    """Text that had no quotes."""

    def as_json(self) -> Any:
        with suppress(ValueError):
            return jsontext.loads(self.lower())
        return str(self)


@dataclass(frozen=True)
class FromEnvironment:
    """`!env NAME`"""

    name: str


@dataclass
class Document:
    value: Any = None
    values: dict[Path, Place] = field(default_factory=dict)
    keys: dict[Path, Place] = field(default_factory=dict)
    mistakes: list[Mistake] = field(default_factory=list)
    unread: set[Path] = field(default_factory=set)  # Reported already, so worth no second mistake.

    def note(self, path: Path, message: str, code: str = "invalid") -> None:
        """At that value, or else at the name of the nearest thing around it."""
        if path not in self.unread:
            around = (self.keys.get(path[:size]) for size in range(len(path), 0, -1))
            self.note_at(self.values.get(path) or next(filter(None, around), (1, 1)), message, code)

    def note_at(self, place: Place, message: str, code: str = "invalid") -> None:
        self.mistakes.append(Mistake(*place, message, code))
        if len(self.mistakes) >= MOST_MISTAKES:
            self.check()

    def note_refusal(self, path: Path, refusal: Refusal) -> None:
        for name, problems in (refusal.fields or {"": [refusal.detail]}).items():
            inner = (*path, *name.split(".")) if name else path
            self.note(inner, f"{named(inner)}: {' '.join(problems)}", refusal.code)

    def mapping(
        self, path: Path, value: Any, known: Collection[str] | None = None
    ) -> dict[str, Any]:
        """The entries whose names are known. Everything else is a mistake."""
        if not isinstance(value, dict):
            if value is not None:
                self.note(path, "Write this as `name: value` lines, with a space after the colon.")
            return {}
        if known is None:
            return value
        for name in value.keys() - set(known):
            hint = did_you_mean(name, known) or f" Choose from {', '.join(known)}."
            message = f"There is no setting called “{shorten(name, 60)}”.{hint}"
            self.note_at(self.keys[(*path, name)], message)
        return {name: inner for name, inner in value.items() if name in known}

    def check(self) -> None:
        if self.mistakes:
            raise Mistaken(self.mistakes)


def named(path: Path) -> str:
    return shorten(".".join(path), 200)


def decoded(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise Refusal("invalid", "The file is not UTF-8 text. Save it as UTF-8.") from None


def lines_of(text: str) -> list[str]:
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"), maxsplit=MOST_LINES)
    if len(lines) > MOST_LINES:
        raise Mistaken([Mistake(len(lines), 1, f"A text has at most {MOST_LINES:,} lines.")])
    return lines


def read(text: str) -> Document:
    """Raises Mistaken if the syntax is broken. Lesser mistakes are in the document."""
    import yaml

    reader = _Reader(lines_of(text))
    try:
        return reader.read()
    except yaml.MarkedYAMLError as error:
        raise Mistaken([*reader.document.mistakes, *_syntax(error, reader.lines)]) from None


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.document = Document()

    def read(self) -> Document:
        import yaml

        for number, line in enumerate(self.lines, 1):
            if found := UNWRITABLE.search(line):
                message = (
                    f"There is an invisible character here (U+{ord(found[0]):04X}). Delete it."
                )
                self.document.note_at((number, found.start() + 1), message)
        self.document.check()
        self._next: Callable[[], Any] = yaml.CBaseLoader("\n".join(self.lines)).get_event
        self._next()
        if self._next().__class__ is yaml.DocumentStartEvent:
            self.document.value = self._value(self._next(), ())
            self._next()
            if (more := self._next()).__class__ is yaml.DocumentStartEvent:
                self.document.note_at(_place(more.start_mark), "Remove this `---` line.")
        return self.document

    def _value(self, event: Any, path: Path) -> Any:
        kind, place = type(event).__name__, _place(event.start_mark)
        if len(path) >= jsontext.MAX_DEPTH:
            raise Mistaken([Mistake(*place, _TOO_DEEP)])
        if len(self.document.keys) > MOST_VALUES:
            raise Mistaken([Mistake(*place, f"A text has at most {MOST_VALUES:,} values.")])
        if event.anchor:
            self._refuse(path, place, f"Anchors (&) and aliases (*) cannot be used. {_QUOTE_IT}")
        elif event.tag and (event.tag, kind) != ("!env", "ScalarEvent"):
            self._refuse(path, place, f"A value cannot start with “!”. {_QUOTE_IT}")
        if kind == "MappingStartEvent":
            return self._mapping(path)
        if kind == "SequenceStartEvent":
            return self._sequence(path)
        self.document.values[path] = place
        return self._scalar(event) if kind == "ScalarEvent" else None

    def _scalar(self, event: Any) -> Any:
        if event.tag == "!env":
            return FromEnvironment(event.value)
        if event.style:
            return event.value
        line, column = _place(event.end_mark)
        # `Order #5` would lose its end without a word.
        if event.value and _TIGHT_COMMENT.match(self.lines[line - 1], column - 1):
            message = f"“#” starts a comment. If you mean one, put a space after it. {_QUOTE_IT}"
            self.document.note_at((line, column + 1), message)
        return None if event.value in _NULLS else Bare(event.value)

    def _sequence(self, path: Path) -> list[Any]:
        items: list[Any] = []
        while type(event := self._next()).__name__ != "SequenceEndEvent":
            inner = (*path, str(len(items)))
            self.document.keys[inner] = _place(event.start_mark)
            items.append(self._value(event, inner))
        return items

    def _mapping(self, path: Path) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        while type(event := self._next()).__name__ != "MappingEndEvent":
            place = _place(event.start_mark)
            if type(event).__name__ != "ScalarEvent" or event.anchor or event.tag:
                message = f"This cannot be the name of a setting. {_QUOTE_IT}"
                raise Mistaken([*self.document.mistakes, Mistake(*place, message)])
            name, inner = event.value, (*path, event.value)
            if name in entries:
                first = self.document.keys[inner][0]
                message = f"“{shorten(name, 60)}” is already on line {first}. Keep one of the two."
                self.document.note_at(place, message)
            self.document.keys[inner] = place
            entries[name] = self._value(self._next(), inner)
        return entries

    def _refuse(self, path: Path, place: Place, message: str) -> None:
        self.document.note_at(place, message)
        self.document.unread.add(path)


def _place(mark: Any) -> Place:
    return mark.line + 1, mark.column + 1


def _syntax(error: Any, lines: list[str]) -> list[Mistake]:
    unclosed = error.context in ("while scanning a quoted scalar", "while scanning a simple key")
    is_flow = "flow" in (error.context or "")
    line, column = _place(error.context_mark if unclosed or is_flow else error.problem_mark)
    line = min(line, len(lines))
    if "nesting depth" in error.problem:
        return [Mistake(line, column, _TOO_DEEP)]
    if re.match(r" *\t", lines[line - 1]):
        return [
            Mistake(number, tab.end(), "Indent with spaces, not tabs.")
            for number, text in enumerate(lines, 1)
            if (number == line or text.startswith("\t")) and (tab := re.match(r" *\t", text))
        ]
    for number in range(line, max(line - 2, 0), -1):  # It is often noticed a line late.
        if space := re.match(r" *(-|\w+:)?\xa0", lines[number - 1]):
            return [Mistake(number, space.end(), "This is a no-break space. Type a plain one.")]
    if lines[line - 1].startswith("```"):
        advice = "Remove the ``` lines around the text."
    elif "expected ':'" in error.problem:
        advice = "Write `name: value`, or indent this line if it continues the text above."
    elif "mapping values" in error.problem:
        advice = 'Check the indentation, and put text that holds a colon in "quotes".'
    elif unclosed or is_flow:
        advice = "Check that the quote or bracket which opens here is closed."
    else:
        advice = 'Check the indentation, and put text that starts with a sign in "quotes".'
    return [Mistake(line, column, f"This is not valid YAML ({error.problem}). {advice}")]
