"""Inputs that are small to send and huge to take at their word."""

import json
import zlib
from functools import cache

MB = 1024 * 1024
_LEVELS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
ENTITIES = f'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e0 "x">{_LEVELS}]><a>&e12;</a>'


def nested(depth):
    return '{"a": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


def aliases():
    levels = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(12))
    return "\n".join(["a0: &a0 x", *levels])


@cache
def gzip_bomb():
    """A gigabyte. After a full flush, each megabyte compresses to the same bytes."""
    packer = zlib.compressobj(wbits=16 + zlib.MAX_WBITS)
    first, other = (packer.compress(b"x" * MB) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + other * 1_000


def _holding(name):
    return {"type": "object", "properties": {key: {"$ref": f"#/$defs/{name}"} for key in "ab"}}


def doubling_schema():
    levels = {f"s{n}": _holding(f"s{n + 1}") for n in range(25)} | {"s25": {"type": "string"}}
    return _holding("s0") | {"$defs": levels}


def circular_schema():
    return _holding("one") | {"$defs": {"one": _holding("other"), "other": _holding("one")}}


def openapi(operations, schema=None):
    body = {"requestBody": {"content": {"application/json": {"schema": schema}}}} if schema else {}
    document = {
        "openapi": "3.1.0",
        "servers": [{"url": "https://shop.example"}],
        "paths": {f"/p{n}": {"post": body} for n in range(operations)},
        "$defs": (schema or {}).get("$defs", {}),
    }
    return json.dumps(document)
