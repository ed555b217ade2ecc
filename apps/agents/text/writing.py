"""Writes YAML that reads back exactly, and in which a changed line of text is one changed line.

The library's own writer folds a text into one quoted line as soon as it holds a tab or a
trailing space.
"""

import json
import re
from collections.abc import Iterator, Mapping
from difflib import unified_diff
from typing import Any

from apps.agents.text.reading import UNWRITABLE

_BARE = re.compile(r"[^\W\d](?:[^\s:#]| (?=[^\s#])|:(?=\S))*")
_KEYWORDS = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}


def write(settings: Mapping[str, Any]) -> str:
    return "".join(f"{line}\n" for line in _members(settings))


def one_line(value: Any) -> str:
    if isinstance(value, str) and _is_safe_bare(value):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return UNWRITABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def difference(before: str, after: str) -> str:
    lines = unified_diff(before.splitlines(), after.splitlines(), "before", "after", lineterm="")
    return "".join(f"{line}\n" for line in lines)


def _is_safe_bare(text: str) -> bool:
    return bool(_BARE.fullmatch(text)) and text.isprintable() and text.lower() not in _KEYWORDS


def _members(holder: Mapping[str, Any] | list[Any]) -> Iterator[str]:
    if isinstance(holder, list):
        for item in holder:
            first, *rest = _members(item) if _has_members(item) else _leaf(item)
            yield f"- {first}"
            yield from map(_indented, rest)
        return
    for name, value in holder.items():
        first, *rest = ["", *_members(value)] if _has_members(value) else _leaf(value)
        yield f"{one_line(name)}: {first}".removesuffix(" ")
        yield from map(_indented, rest)


def _has_members(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def _indented(line: str) -> str:
    return f"  {line}" if line else ""


def _leaf(value: Any) -> list[str]:
    is_block = isinstance(value, str) and "\n" in value and value.strip()
    if not is_block or value.endswith("\n\n") or UNWRITABLE.search(value):
        return [one_line(value)]
    indentation = "2" if value[0] in " \t\n" else ""
    ending = "" if value.endswith("\n") else "-"
    return [f"|{indentation}{ending}", *value.removesuffix("\n").split("\n")]
