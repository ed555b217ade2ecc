"""Removes secrets that the other side echoes, in whichever spelling."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from html import escape
from typing import Any
from urllib.parse import quote, quote_plus

from konektor.services import jsontext
from konektor.services.executor.bodies import XML_ESCAPES

MASK = "••••"

# Anything shorter, such as the dummy password "X", would garble every answer.
SHORTEST_SECRET = 4
_SHORTEST_PIECE = 8
_LONGEST_ESCAPE = 12
_XML_NAMES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}
_ALIKE = {"+": "- ", "/": "_", " ": "+"}  # In URL-safe Base64, and in forms.
_RUN = re.compile(r"[A-Za-z0-9]+")


@dataclass(frozen=True)
class _Spelling:
    text: str
    anchor: str  # No encoding alters it, so the pattern is needed only where this is found.

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile("".join(map(_any_escape_of, self.text)))


class Scrubber:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._spellings = _spellings(frozenset(secrets))

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            if spelling.anchor in text:
                text = spelling.pattern.sub(MASK, text)
        return text

    def start(self, text: str) -> str:
        """For a text that broke off, perhaps in the middle of a secret."""
        margin = _LONGEST_ESCAPE * len(self._spellings[0].text) if self._spellings else 0
        return self.text(text)[: -margin or None]

    def value(self, value: Any) -> Any:
        """Also replaces NUL, which a database cannot store."""
        if isinstance(value, str):
            return self.text(value).replace("\0", "\ufffd")
        if isinstance(value, dict):
            return {self.value(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        return MASK if type(value) in (int, float) and MASK in self.text(str(value)) else value


@lru_cache(maxsize=512)
def _spellings(secrets: frozenset[str]) -> list[_Spelling]:
    """Longest first, so that a secret inside another leaves no rest of the outer one."""
    plain = {sent for secret in secrets for piece in _pieces(secret) for sent in as_sent(piece)}
    texts = plain | {core for secret in plain for core in _base64_cores(secret)}
    return [
        _Spelling(text, max(_RUN.findall(text), key=len, default=""))
        for text in sorted(texts, key=lambda text: (-len(text), text))
    ]


def _pieces(secret: str) -> Iterator[str]:
    """`Token abc…`, `session=abc…; theme=dark` and `key:X` are also echoed without their frame."""
    if len(secret) >= SHORTEST_SECRET:
        yield secret
    for word in re.split(r"[\s;:,]+", secret):
        piece = re.sub(r"^\w+=(?=[^=])", "", word).strip('"')
        if len(piece) >= _SHORTEST_PIECE:
            yield piece


def as_sent(secret: str) -> set[str]:
    """A request that is echoed whole has its secrets escaped once before the echo encodes them."""
    in_xml = secret.translate(XML_ESCAPES), escape(secret, quote=False)
    return {
        secret,
        quote(secret, safe=""),
        quote_plus(secret),
        jsontext.dumps(secret)[1:-1],
        *in_xml,
    }


def _base64_cores(secret: str) -> Iterator[str]:
    """The characters that depend on the secret alone, at each of the three alignments."""
    data = secret.encode()
    yield base64.b64encode(data).decode()
    for shift, first in enumerate((0, 2, 3)):
        core = base64.b64encode(bytes(shift) + data).decode()[first : (shift + len(data)) * 4 // 3]
        if len(core) > SHORTEST_SECRET:
            yield core


def _any_escape_of(character: str) -> str:
    if _RUN.match(character):
        return character
    options = []
    for alike in character + _ALIKE.get(character, ""):
        code = ord(alike)
        options += [
            "".join(f"%(?:25)?{byte:02x}" for byte in alike.encode()),
            rf"\\{{1,2}}u{code:04x}",
            re.escape(json.dumps(alike)[1:-1]),
            f"&(?:#0*{code}|#x0*{code:x}|{_XML_NAMES.get(alike, '#')});",
            rf"\\{{0,3}}{re.escape(alike)}",
        ]
    return f"(?i:{'|'.join(sorted(options, key=len, reverse=True))})"
