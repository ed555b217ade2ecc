"""A tool's URL: a fixed origin, and a path and query whose values are encoded where they go."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from konektor.services.errors import Refusal
from konektor.services.executor.definition import QueryPair
from konektor.services.executor.templates import (
    ABSENT,
    Text,
    as_text,
    fill_or_drop,
    literal,
    look_up,
    split,
)
from konektor.services.executor.values import CallIdentity

_PIECES = re.compile(r"((?:[A-Za-z][A-Za-z0-9+.-]*://)?[^/?#]*)([^?#]*)(?:\?([^#]*))?")
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_KEPT_IN_PATH = "!$%&'()*+,/:;=@[]|^"
_KEPT_IN_QUERY = _KEPT_IN_PATH + "?{}`\\"
_SEPARATORS = {"comma": ",", "space": "%20", "pipe": "%7C"}
# Some servers decode a slash before they route, so dots are refused between encoded ones too.
_CLIMBING = re.compile(r"(^|%2F|%5C)(\.|%2E){1,2}($|%2F|%5C|;|%3B)", re.IGNORECASE)


def encode(text: str) -> str:
    return quote(text, safe="")


def split_url(url: str) -> tuple[str, str, str]:
    """Origin, path and query. A fragment is never sent."""
    pieces = _PIECES.match(url)
    assert pieces  # Every group can be empty.
    return pieces[1], pieces[2], pieces[3] or ""


def with_query(url: str, pairs: Sequence[str]) -> str:
    return f"{url}{'&' if '?' in url else '?'}{'&'.join(pairs)}" if pairs else url


class UrlTemplate:
    def __init__(self, url: str, pairs: Sequence[QueryPair]) -> None:
        self._origin, path, query = split_url(url)
        if "{" in self._origin:
            detail = "The domain name must be fixed. Move the {name} part to the path or the query."
            raise Refusal("placeholder_in_host", detail, field="url")
        self._segments = [_valid(segment, _KEPT_IN_PATH) for segment in path.split("/")]
        self._own_pairs = [_valid(pair, _KEPT_IN_QUERY) for pair in query.split("&") if query]
        self._pairs = [pair for pair in pairs if not pair.secret]
        self.path_names = {name for segment in self._segments for name in segment.names}

    def fill(self, values: Mapping[str, Any], call: CallIdentity) -> str:
        path = "/".join([_segment(segment, values, call) for segment in self._segments])
        query = [text for pair in self._own_pairs for text in _own_pair(pair, values, call)]
        for pair in self._pairs:
            name = encode(literal(pair.name))
            if pair.value is None:
                query.append(name)
            elif (value := fill_or_drop(pair.value, values, call)) is not ABSENT:
                query += _written(name, value, pair.style)
        return with_query(self._origin + path, query)


def _valid(template: str, kept: str) -> Text:
    text = split(template)
    fixed = (quote(_STRAY_PERCENT.sub("%25", piece), safe=kept) for piece in text.fixed)
    return Text(tuple(fixed), text.names)


def _segment(segment: Text, values: Mapping[str, Any], call: CallIdentity) -> str:
    if not segment.names:
        return segment.fixed[0]
    written = [_joined(look_up(name, values, call), ",") for name in segment.names]
    text = segment.join(written)
    for name, value in zip(segment.names, written, strict=True):
        if not value or _CLIMBING.search(text):
            detail = f"“{name}” is part of the address, so it cannot be empty, “.” or “..”."
            raise Refusal("wrong_type", detail, field=name)
    return text


def _own_pair(pair: Text, values: Mapping[str, Any], call: CallIdentity) -> Iterator[str]:
    found = [look_up(name, values, call) for name in pair.names]
    if found and all(value is None for value in found):
        return
    name, equals, rest = pair.fixed[0].partition("=")
    if equals and not rest and pair.fixed[1:] == ("",):
        yield from _written(name, found[0], "repeat")
    else:
        yield pair.join([_joined(value, ",") for value in found])


def _written(name: str, value: Any, style: str) -> Iterator[str]:
    """An object's keys stay under `name`, so that a value can never add a pair of its own."""
    if style in _SEPARATORS:
        if value not in ([], {}):
            yield f"{name}={_joined(value, _SEPARATORS[style])}"
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _written(f"{name}%5B{encode(key)}%5D", item, style)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            nested = isinstance(item, dict | list)
            suffix = f"%5B{index}%5D" if nested else "%5B%5D" * (style == "brackets")
            yield from _written(name.removesuffix(suffix) + suffix, item, style)
    else:
        yield f"{name}={encode(as_text(value))}"


def _joined(value: Any, separator: str) -> str:
    if isinstance(value, dict):
        value = [item for pair in value.items() for item in pair]
    items = value if isinstance(value, list) else [value]
    return separator.join([encode(as_text(item)) for item in items])
