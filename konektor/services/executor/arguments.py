"""Checks the values that a model or a caller gives, forgiving only what loses nothing."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor import schemas
from konektor.services.executor.cutting import shorten
from konektor.services.executor.definition import Parameter

TYPE_WORDS = {
    "string": "text",
    "number": "a number",
    "money": "an amount, as a plain number",
    "integer": "a whole number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,99})?")
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_MAX_PROBLEMS = 10


def converted(value: Any, kind: str) -> Any:
    """The value as that type where nothing is lost by it, else unchanged."""
    if kind == "string":
        return str(value) if type(value) is int else value
    if isinstance(value, str):
        text = value.strip()
        if kind == "boolean":
            return _BOOLEANS.get(text.lower(), value)
        if kind in ("array", "object"):
            with suppress(ValueError):
                return jsontext.loads(text)
        elif _NUMBER.fullmatch(text):
            number = float(text) if "." in text else int(text)
            value = number if Decimal(repr(number)) == Decimal(text) else value
    if kind == "integer" and isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return value


def flaws(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """The dotted path of whatever can be neither stored nor sent as JSON, and what is wrong."""
    if len(path) > jsontext.MAX_DEPTH:
        yield path[0], f"It is nested more than {jsontext.MAX_DEPTH} levels deep."
    elif isinstance(value, str):
        if _UNSTORABLE.search(value):
            yield ".".join(path), "It holds a NUL or a broken character. Type it again."
    elif isinstance(value, float):
        if not math.isfinite(value):
            yield ".".join(path), "It is not a finite number."
    elif isinstance(value, Mapping):
        for key, item in value.items():
            if not isinstance(key, str) or _UNSTORABLE.search(key):
                yield ".".join(path), "One of its names is not plain text."
            else:
                yield from flaws(item, (*path, key))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from flaws(item, (*path, str(index)))


class ArgumentChecker:
    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self._everything = {parameter.name: parameter for parameter in parameters}
        self._open = {name: one for name, one in self._everything.items() if not one.source}
        self._validators = {
            one.name: schemas.validator(schemas.parameter_schema(one), f"parameters.{index}.schema")
            for index, one in enumerate(parameters)
        }

    def check(self, arguments: Any, with_sources: bool) -> dict[str, Any]:
        arguments = {} if arguments is None else arguments
        if not isinstance(arguments, Mapping):
            raise Refusal("wrong_type", "Give the arguments as an object.", field="arguments")
        for path, problem in flaws(arguments):
            name = path if path in self._everything else path.partition(".")[0]
            raise _refusal("wrong_type", {name or "arguments": f"cannot be sent. {problem}"})
        known = self._everything if with_sources else self._open
        if unknown := [shorten(name, 64) for name in arguments if name not in known]:
            hint = f"Use only: {', '.join(known)}." if known else "This tool takes none."
            raise _refusal("unknown_parameter", dict.fromkeys(unknown, "is not a parameter."), hint)
        values = {
            name: _as_chosen(converted(arguments[name], parameter.json_type), parameter)
            for name, parameter in known.items()
            if _is_given(arguments.get(name), parameter)
        }
        if missing := [name for name, one in known.items() if one.required and name not in values]:
            problems = dict.fromkeys(missing, "is required.")
            raise _refusal("missing_parameter", problems, "Fill in every required parameter.")
        if wrong := [n for n, value in values.items() if not self._validators[n].is_valid(value)]:
            raise _refusal("wrong_type", {n: self._explain(known[n], values[n]) for n in wrong})
        return values

    def _explain(self, parameter: Parameter, value: Any) -> str:
        error = next(iter(self._validators[parameter.name].iter_errors(value)))
        if error.schema_path == ["type"]:
            return f"must be {TYPE_WORDS[parameter.type]}."
        if parameter.choices and error.schema_path[-1:] == ["enum"]:
            return f"must be one of: {shorten(', '.join(map(str, parameter.choices)), 1_000)}."
        where = ".".join(map(str, error.instance_path))
        return shorten(f"does not fit{f' at {where}' if where else ''}: {error.message}.", 300)


def _as_chosen(value: Any, parameter: Parameter) -> Any:
    """`" Express"` is the choice `express`, unless it could be another too."""
    if not isinstance(value, str) or not parameter.choices or value in parameter.choices:
        return value
    typed = value.strip().casefold()
    alike = [choice for choice in parameter.choices if str(choice).strip().casefold() == typed]
    return alike[0] if len(alike) == 1 else value


def _is_given(value: Any, parameter: Parameter) -> bool:
    if value == "":
        return parameter.type == "string" and (not parameter.choices or "" in parameter.choices)
    return value is not None


def _refusal(code: str, problems: dict[str, str], hint: str = "") -> Refusal:
    first = list(problems.items())[:_MAX_PROBLEMS]
    fields = {name: [f"“{name}” {problem}"] for name, problem in first}
    detail = " ".join(sentence for (sentence,) in fields.values())
    return Refusal(code, f"{detail} {hint}".strip(), fields=fields)
