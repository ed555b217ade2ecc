"""From the bytes of an answer to a value and a text, both free of secrets."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from xml.parsers.expat import ExpatError

import httpx

from konektor.services import jsontext
from konektor.services.executor.scrubbing import Scrubber
from konektor.services.net.client import Answer


@dataclass(frozen=True, slots=True)
class Content:
    value: Any = None  # JSON values, XML as such, or text. None when there is nothing.
    text: str = ""
    readable: bool = True


def read_content(answer: Answer, scrubber: Scrubber) -> Content:
    content_type = answer.headers.get("content-type", "").lower()
    try:
        text = answer.body.decode(_encoding(content_type), "replace").removeprefix("\ufeff")
    except (LookupError, ValueError):  # It declared a codec that is not for text.
        return Content(readable=False)
    if "\0" in text:
        return Content(readable=False)
    if answer.too_large:
        return Content(text=scrubber.start(text), readable=False)
    clean, start = scrubber.text(text), text.lstrip()[:5]
    if "json" in content_type or start.startswith(("{", "[")):
        with suppress(ValueError):
            value = jsontext.loads(text)
            # Escapes can hide a secret from a search of the text.
            suspect = clean != text or "\\u00" in text
            return scrubbed(value, clean, scrubber) if suspect else Content(value, clean)
    if start == "<?xml" or ("xml" in content_type and "html" not in content_type):
        with suppress(ValueError, LookupError, ExpatError, RecursionError):
            source = text.lstrip() if "charset" in content_type else answer.body.lstrip()
            return scrubbed(_xml(source), clean, scrubber)
    return Content(clean if start else None, clean)


def scrubbed(value: Any, text: str, scrubber: Scrubber) -> Content:
    clean = scrubber.value(value)
    return Content(clean, text if clean == value else jsontext.dumps(clean))


@lru_cache(maxsize=256)
def _encoding(content_type: str) -> str:
    return httpx.Response(200, headers={b"content-type": content_type.encode()}).encoding or "utf-8"


def _xml(source: str | bytes) -> Any:
    import xmltodict

    return jsontext.loads(jsontext.dump_bytes(xmltodict.parse(source)))  # Bounds its depth.
