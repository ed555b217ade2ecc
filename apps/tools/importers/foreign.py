"""A tool as Orkeia and Kernel write it, put in our words."""

import ast
from collections.abc import Mapping
from typing import Any

from konektor.services.errors import Refusal
from konektor.services.executor.code.checks import Function, entry_function
from konektor.services.executor.parsing import parse_definition

RENAMED = {"external_id": "id", "entry_function": "entryFunctionName"}

_OURS = {theirs: ours for ours, theirs in RENAMED.items()} | {"execution_mode": "mode"}
_OF_A_SAVED_TOOL = ("wire_name", "revision", "circuit")
_TYPES = {"int": "integer", "float": "number", "bool": "boolean", "list": "array", "dict": "object"}


def in_our_words(given: Mapping[str, Any]) -> dict[str, Any]:
    # The id in our own REST answers is not a foreign one.
    dropped = (*_OF_A_SAVED_TOOL, *(["id"] if "external_id" in given else []))
    fields = {_OURS.get(key, key): value for key, value in given.items() if key not in dropped}
    if type(fields.get("external_id")) is int:
        fields["external_id"] = str(fields["external_id"])
    if isinstance(mcp := fields.get("mcp"), dict):
        stated = {key: value for key, value in mcp.items() if value is not None}
        fields["mcp"] = {"url": ""} | stated if stated else None
    runs_code = not fields.get("mcp") or fields.get("runs") == "code"
    if runs_code and not fields.keys() & {"parameters", "input_schema"}:
        fields |= _parameters_of(_function_in(fields))
    return fields


def ready_to_save(given: Mapping[str, Any]) -> dict[str, Any]:
    """A program cannot be asked which one runs, and beside code that cannot it need not be."""
    fields = in_our_words(given)
    if fields.get("code") and fields.get("mcp") and not _function_in(fields):
        fields.setdefault("runs", "mcp")
    return fields


def _function_in(fields: Mapping[str, Any]) -> Function | None:
    if not fields.get("code"):
        return None
    program = {key: fields.get(key) for key in ("code", "entry_function")}
    try:
        return entry_function(parse_definition({"name": "-", **program}))
    except Refusal:  # Checking the whole tool says why.
        return None


def _parameters_of(function: Function | None) -> dict[str, Any]:
    """Orkeia's format has no parameters, so a function that needs some says what they are."""
    if function is None:
        return {}
    taken = function.args
    defaults = [None] * (len(taken.posonlyargs + taken.args) - len(taken.defaults)) + taken.defaults
    arguments = zip(
        taken.posonlyargs + taken.args + taken.kwonlyargs, defaults + taken.kw_defaults, strict=True
    )
    parameters = [
        {"name": argument.arg, "type": _type_of(argument, default), "required": default is None}
        for argument, default in arguments
    ]
    return {"parameters": parameters} if any(one["required"] for one in parameters) else {}


def _type_of(argument: ast.arg, default: ast.expr | None) -> str:
    """By its annotation, or else its default. Of `list[int] | None`, the `list` counts."""
    kind = argument.annotation
    while isinstance(kind, ast.BinOp | ast.Subscript):
        if isinstance(kind, ast.BinOp):
            kind = kind.left
        else:
            kind = kind.slice if getattr(kind.value, "id", "") == "Optional" else kind.value
    if isinstance(kind, ast.Name):
        return _TYPES.get(kind.id.lower(), "string")
    literal = default.value if isinstance(default, ast.Constant) else default
    return _TYPES.get(type(literal).__name__.lower(), "string")  # ast.List and ast.Dict too.
