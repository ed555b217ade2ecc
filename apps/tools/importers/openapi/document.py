"""Reads JSON or YAML into the values that JSON has, within bounds."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from apps.tools.importers.density import MOST_YAML_VALUES, check_json_density, too_dense
from konektor.services import jsontext
from konektor.services.errors import Refusal

MOST_REPEATED_VALUES = 1_000_000

# YAML 1.1 would read `NO` as false, `2024-01-31` as a date and `0123` as 83.
_WORDS = {"true": True, "false": False, "null": None}
_CONSTANTS = {"": None, "~": None} | {
    spelling: value
    for word, value in _WORDS.items()
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,40})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_NO_KEY = object()
_TOO_DEEP = f"it is nested more than {jsontext.MAX_DEPTH} levels deep"


def without_fence(text: str) -> str:
    """Text copied from a page may come inside ``` lines. Its line numbers stay."""
    fenced = re.fullmatch(r"(\s*+)```\w*(.*)```\s*+", text, re.DOTALL)
    return fenced[1] + fenced[2] if fenced else text


def load_document(text: str) -> Any:
    text = without_fence(text)
    return _load_json(text) if re.match(r'\s*(\{\s*"|\[)', text) else _load_yaml(text)


def _load_json(text: str) -> Any:
    check_json_density(text)
    try:
        return jsontext.loads(text)
    except json.JSONDecodeError as error:
        raise _unreadable(error.lineno, f"it is not valid JSON ({error.msg})") from error
    except ValueError as error:
        raise Refusal("import_unreadable", f"The file cannot be read: {error}.") from error


def _load_yaml(text: str) -> Any:
    import yaml

    data = text.encode(errors="replace")
    try:
        if len(data) > MOST_YAML_VALUES:
            _check_size(yaml.CBaseLoader(data))
        return _build(yaml.CBaseLoader(data))
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise _unreadable(line, "it holds a control character") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        if "nesting depth" in (error.problem or ""):  # Its scanner reads ahead of our own count.
            raise _unreadable(line + 1, _TOO_DEEP) from error
        has_tab = b"\t" in b"".join(data.splitlines()[line : line + 1])
        cause = "YAML is indented with spaces, not tabs" if has_tab else error.problem
        raise _unreadable(line + 1, f"it is not valid YAML ({cause})") from error


def _check_size(parser: Any) -> None:
    """Counting is several times quicker than building, and takes no memory."""
    import yaml

    count = depth = 0
    while (kind := type(event := parser.get_event())) is not yaml.StreamEndEvent:
        if kind is yaml.ScalarEvent or kind is yaml.AliasEvent:
            count += 1
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            count, depth = count + 1, depth + 1
            if depth > jsontext.MAX_DEPTH:
                raise _unreadable_at(event, _TOO_DEEP)
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            depth -= 1
        elif kind is yaml.DocumentEndEvent:
            return
        if count > MOST_YAML_VALUES:
            raise too_dense(MOST_YAML_VALUES, "names and values in YAML")


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not been read yet."""

    value: Any
    anchor: str | None = None
    size: int = 1  # With its aliases written out, as is `height`.
    height: int = 0
    key: Any = _NO_KEY

    def add(self, value: Any, size: int, height: int) -> None:
        self.size += size
        if height >= self.height:
            self.height = height + 1
        if isinstance(self.value, list):
            self.value.append(value)
        elif self.key is _NO_KEY:
            self.key = value if isinstance(value, str) else ""
        else:
            if self.key == "<<":
                for merged in value if isinstance(value, list) else [value]:
                    for name, inner in merged.items() if isinstance(merged, dict) else ():
                        self.value.setdefault(name, inner)
            else:
                self.value[self.key] = value
            self.key = _NO_KEY


def _build(parser: Any) -> Any:
    """From the parser's events, because the library's own composer recurses without a bound."""
    import yaml

    stack = [_Open([])]
    anchors: dict[str | None, tuple[Any, int, int]] = {}
    repeated = 0
    while not isinstance(event := parser.get_event(), yaml.DocumentEndEvent | yaml.StreamEndEvent):
        top, height = stack[-1], 0
        if isinstance(event, yaml.ScalarEvent):
            is_key = top.key is _NO_KEY and isinstance(top.value, dict)
            value = _scalar(event.value) if event.implicit[0] and not is_key else event.value
            anchors[event.anchor] = (value, 1 + len(event.value) // 100, 0)
            top.add(*anchors[event.anchor])
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append(
                _Open({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor)
            )
        elif isinstance(event, yaml.CollectionEndEvent):
            anchors[top.anchor] = (stack.pop().value, top.size, top.height)
            stack[-1].add(*anchors[top.anchor])
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise _unreadable_at(event, f"*{event.anchor} names nothing that ends above it")
            value, size, height = anchors[event.anchor]
            if (repeated := repeated + size) > MOST_REPEATED_VALUES:
                raise _unreadable_at(
                    event, f"its aliases repeat over {MOST_REPEATED_VALUES:,} values"
                )
            top.add(value, size, height)
        if len(stack) - 1 + height > jsontext.MAX_DEPTH:
            raise _unreadable_at(event, _TOO_DEEP)
    return next(iter(stack[0].value), None)


def _scalar(text: str) -> Any:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if not number.lastindex:
        return int(text)
    return float(text) if math.isfinite(float(text)) else text


def _unreadable_at(event: Any, cause: str) -> Refusal:
    return _unreadable(event.start_mark.line + 1, cause)


def _unreadable(line: int, cause: str) -> Refusal:
    return Refusal(
        "import_unreadable",
        f"The file cannot be read at line {line}: {cause}. Correct it there, or export it again.",
    )
