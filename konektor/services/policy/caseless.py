"""A condition and its values, written so that capitals and look-alike forms make no difference."""

import json
import re
import unicodedata
from functools import lru_cache
from typing import Any

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_QUOTE = "\"\"\"|'''|\"|'"
_TOKEN = re.compile(
    r"//[^\n]*"
    r"|(?P<pattern>matches\s*\(\s*)?"
    rf"(?P<text>[bB]?[rR](?P<raw>{_QUOTE}).*?(?P=raw)"
    rf"|[bB]?(?P<quote>{_QUOTE})(?:\\.|[^\\])*?(?P=quote))"
    r"|(?P<name>\w++(?!\s*\())|\w+",
    re.DOTALL,
)


def caseless_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {_folded(key): caseless_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [caseless_value(item) for item in value]
    return _folded(_INVISIBLE.sub("", value)).strip() if isinstance(value, str) else value


@lru_cache(maxsize=1_024)
def caseless_condition(condition: str) -> str:
    """Field names are folded too, since a quoted text can be one, as in `"Gift" in args`."""
    return _TOKEN.sub(_caseless_token, condition)


def _caseless_token(token: re.Match[str]) -> str:
    import cel

    if not token["text"]:
        return token[0].lower() if token["name"] else token[0]
    if isinstance(text := cel.evaluate(token["text"]), bytes):
        return token[0]
    # Folding a pattern would turn `\D` into `\d`.
    caseless = f"(?i){text}" if token["pattern"] else _folded(text)
    return (token["pattern"] or "") + json.dumps(caseless, ensure_ascii=False)


def _folded(text: str) -> str:
    """By way of capitals, so that Turkish's dotted and dotless i are an i too."""
    return unicodedata.normalize("NFKC", text).replace("İ", "I").upper().casefold()
