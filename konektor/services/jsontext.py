"""JSON from outside: exact integers, bounded nesting, and nothing that cannot be stored."""

import json
import math
from typing import Any

import orjson

MAX_DEPTH = 64

# orjson reads an integer beyond 64 bits as a float, which would alter an id.
_LONG_NUMBER = b"0" * 19
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")


def loads(text: bytes | str, *, max_depth: int = MAX_DEPTH) -> Any:
    """Raises ValueError with a message that names the cause."""
    data = text.encode(errors="replace") if isinstance(text, str) else text
    data = data.removeprefix(b"\xef\xbb\xbf")
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise (_too_deep(max_depth) if "depth" in error.msg else error) from None
    if data.count(b"{") + data.count(b"[") > max_depth and _deeper_than(value, max_depth):
        raise _too_deep(max_depth)
    is_exact = _LONG_NUMBER not in data.translate(_DIGITS_AS_ZEROS)
    return value if is_exact else json.loads(data, parse_float=_finite)


def dumps(value: Any) -> str:
    return dump_bytes(value).decode()


def dump_bytes(value: Any) -> bytes:
    try:
        return orjson.dumps(value, default=str, option=orjson.OPT_UTC_Z)
    except orjson.JSONEncodeError:  # An integer beyond 64 bits.
        text = json.dumps(value, default=_as_text, ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="replace")


def _as_text(value: Any) -> Any:
    return orjson.loads(dump_bytes(value))


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number in it is too large")
    return number


def _too_deep(depth: int) -> ValueError:
    return ValueError(f"it is nested more than {depth} levels deep")


def _deeper_than(value: Any, depth: int) -> bool:
    level = [value]
    for _ in range(depth):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True
