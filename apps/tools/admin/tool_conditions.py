"""CEL written from the form's pickers, and the pickers found again in it.

A condition opens in pickers only if they would write exactly that text, so the two never differ.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from konektor.services.errors import Refusal
from konektor.services.executor import money
from konektor.services.executor.arguments import converted
from konektor.services.executor.definition import Parameter
from konektor.services.executor.parts import paths_of, steps_of
from konektor.services.policy import customers

Parameters = Mapping[str, Parameter]

ALWAYS = "always"
VERIFIED_BY = "customer.verified_by"
CUSTOMER_VALUES = {"id": "id", "email": "e-mail", "phone": "phone number", "name": "name"}
OPEN_ENDED = ("customer.", "record.")  # Fields whose name is typed.


@dataclass(frozen=True)
class Operator:
    words: str
    pattern: str
    kinds: tuple[str, ...]


_NUMBERS, _TEXTS = ("number", "count", "any"), ("text", "any")
_LISTED, _OPTIONAL = ("number", "text", "any"), ("number", "text", "boolean", "any", "other")
_COMPARED = ("number", "count", "text", "boolean", "choice", "any")
OPERATORS = {
    "is": Operator("is", "{0} == {1}", _COMPARED),
    "is_not": Operator("is not", "{0} != {1}", _COMPARED),
    "under": Operator("is less than", "{0} < {1}", _NUMBERS),
    "at_most": Operator("is at most", "{0} <= {1}", _NUMBERS),
    "over": Operator("is more than", "{0} > {1}", _NUMBERS),
    "at_least": Operator("is at least", "{0} >= {1}", _NUMBERS),
    "among": Operator("is one of", "{0} in [{1}]", _LISTED),
    "not_among": Operator("is none of", "!({0} in [{1}])", _LISTED),
    "contains": Operator("contains", "{0}.contains({1})", _TEXTS),
    "starts": Operator("starts with", "{0}.startsWith({1})", _TEXTS),
    "ends": Operator("ends with", "{0}.endsWith({1})", _TEXTS),
    "given": Operator("is given", "{0}", _OPTIONAL),
    "missing": Operator("is not given", "!({0})", _OPTIONAL),
}
_TRUTHS = ("true", "false")
_KINDS = {"string": "text", "boolean": "boolean", "array": "other", "object": "other"}

_STRING = r'"(?:[^"\\]|\\.)*"'
_NAME = re.compile(r"(?!(in|true|false|null)$)[A-Za-z_][A-Za-z0-9_]*")
_PATH = rf"\b(args|customer|today|record|answer)((?:\.\w+\b(?!\()|\[\d+\]|\[{_STRING}\])*)"
_CLAUSE = re.compile(rf'((?:{_STRING}|[^"&])+)(?: && |$)')
_LITERAL = re.compile(rf"{_STRING}|-?\d[\d.]*|\btrue\b|\bfalse\b")
_NUMBER = re.compile(r"-?[0-9]{1,18}(?:\.([0-9]{1,9}))?")


@dataclass(frozen=True)
class Clause:
    field: str = ""
    name: str = ""  # Of an open-ended field.
    operator: str = "is"
    value: str = ""


def write_clause(clause: Clause, parameters: Parameters) -> str:
    """A Refusal's field is the part of the clause to mend."""
    if clause.field == ALWAYS:
        return "true"
    steps, kind, parameter = _subject(clause, parameters)
    operator = OPERATORS.get(clause.operator)
    if operator is None or kind not in operator.kinds:
        raise _refusal("operator", "This comparison does not fit that value. Choose another.")
    path = _path(steps)
    if operator.kinds == _OPTIONAL:
        has = f"{_quoted(steps[-1])} in {_path(steps[:-1])}" if path[-1] == "]" else f"has({path})"
        return operator.pattern.format(has)
    if kind == "any" and operator.kinds == _COMPARED and clause.value.strip().lower() in _TRUTHS:
        kind = "boolean"
    elif kind == "any":  # One API writes 7, and another "7".
        kind = "number" if operator.kinds == _NUMBERS else "text"
        path = f"double({path})" if kind == "number" else f"string({path})"
    is_list = operator.kinds == _LISTED
    typed = [one.strip() for one in (clause.value.split(",") if is_list else [clause.value])]
    if not (values := list(filter(None, typed))):
        raise _refusal("value", "Enter the value to compare with.")
    if operator.kinds != _TEXTS:
        values = [_as_spelled(value, steps, parameter) for value in values]
    return operator.pattern.format(path, ", ".join(_literal(v, kind, parameter) for v in values))


def clauses_in(condition: str, parameters: Parameters) -> list[Clause] | None:
    texts = _CLAUSE.findall(condition)
    found = [clause for text in texts if (clause := _clause_in(text, parameters))]
    return found if len(found) == len(texts) and " && ".join(texts) == condition else None


def write_match(part: str, root: str, name: str) -> str:
    """That a part of the answer is the customer's value, or the argument, of that name."""
    return f"{_path(['answer', *_steps(part, 'part')])} == {_path([root, name])}"


def match_in(condition: str, root: str) -> tuple[str, str] | None:
    with suppress(Refusal):
        if found := re.fullmatch(f"{_PATH} == {_PATH}", condition):
            part, name = _part(steps_of(found[2])), steps_of(found[4])[0]
            return (part, name) if write_match(part, root, name) == condition else None
    return None


def _subject(clause: Clause, parameters: Parameters) -> tuple[list[str], str, Parameter | None]:
    root, _, name = clause.field.partition(".")
    if clause.field in OPEN_ENDED:
        steps = _steps(clause.name.strip().removeprefix(clause.field), "name")
        if root == "customer" and (known := f"customer.{_part(steps)}") in _CUSTOMER_KINDS:
            return _subject(Clause(known), parameters)
        return [root, *steps], "any", None
    if clause.field in _CUSTOMER_KINDS:
        return [root, name], _CUSTOMER_KINDS[clause.field], None
    if clause.field == "today.calls":
        return [root, name], "count", None
    parameter = parameters.get(name.removeprefix("total.") if root == "today" else name)
    if parameter and root == "args":
        return [root, name], _KINDS.get(parameter.type, "number"), parameter
    if parameter and root == "today" and parameter.type not in _KINDS:
        return [root, "total", parameter.name], "count", parameter
    gone = "That parameter is gone or has another type. " if clause.field else ""
    raise _refusal("field", f"{gone}Choose what the rule looks at.")


_CUSTOMER_KINDS = {f"customer.{name}": "text" for name in CUSTOMER_VALUES} | {VERIFIED_BY: "choice"}


def _clause_in(text: str, parameters: Parameters) -> Clause | None:
    if text == "true":
        return Clause(ALWAYS)
    plain = re.sub(rf"^(?:!\()?({_STRING}) in ({_PATH})", r"\2[\1]", text)
    if not (path := re.search(_PATH, plain)):
        return None
    try:
        steps, literals = steps_of(path[2]), _LITERAL.findall(plain[path.end() :])
        value = ", ".join(json.loads(one) if one[0] == '"' else one for one in literals)
    except (Refusal, ValueError):
        return None
    field, name = ".".join([path[1], *steps]), ""
    if f"{path[1]}." in OPEN_ENDED and field not in _CUSTOMER_KINDS:
        field, name = f"{path[1]}.", _part(steps)
    for operator in OPERATORS:
        with suppress(Refusal):
            if write_clause(clause := Clause(field, name, operator, value), parameters) == text:
                return clause
    return None


def _as_spelled(value: str, steps: Sequence[str], parameter: Parameter | None) -> str:
    """As a call will spell it. A rule with a slip in its value would silently never hold."""
    if steps == ["customer", "phone"]:
        return str(customers.for_rules({"phone": value}).get("phone", value))
    if not (parameter and parameter.type == "string" and parameter.choices):
        return value
    choices = list(map(str, parameter.choices))
    for choice in sorted(choices, key=lambda choice: choice != value):
        if choice.casefold() == value.casefold():
            return choice
    raise _refusal("value", f"Enter one of its fixed choices: {', '.join(choices)}.")


def _literal(text: str, kind: str, parameter: Parameter | None) -> str:
    if kind in ("number", "count"):
        return _number(text, parameter if parameter and parameter.type == "money" else None)
    if kind != "boolean":
        return _quoted(text)
    if not isinstance(answer := converted(text, "boolean"), bool):
        raise _refusal("value", "Enter yes or no.")
    return json.dumps(answer)


def _number(text: str, amount: Parameter | None) -> str:
    """An amount may be typed as a card shows it: $1,000.50, or Rp150.000."""
    if amount:
        sign, thousand = money.for_people(amount, 1000).split("1", 1)
        text = re.sub(f"{re.escape(sign.strip())}|{amount.currency}", "", text, flags=re.I).strip()
        if thousand[0] == "." and re.fullmatch(r"\d{1,3}(\.\d{3})+(,\d+)?|\d+,\d\d?", text):
            text = text.replace(".", "").replace(",", ".")
    if re.fullmatch(r"-?[1-9]\d{0,2}([,\s]\d{3})+(\.\d+)?", text):
        text = re.sub(r"[,\s]", "", text)
    number = _NUMBER.fullmatch(text)
    if not number or (amount and len(number[1] or "") > money.decimals_of(amount)):
        raise _refusal("value", "Enter a plain number of up to 18 digits, like 1500 or 19.99.")
    return re.sub(r"^(-?)0+(?=\d)", r"\1", text)


def _steps(part: str, field: str) -> list[str]:
    if not part.strip():
        raise _refusal(field, "Enter its name, like customer_id or data.status.")
    return steps_of(part.strip(), field)


def _path(steps: Sequence[str]) -> str:
    return steps[0] + "".join(map(_step, steps[1:]))


def _step(name: str) -> str:
    if _NAME.fullmatch(name):
        return f".{name}"
    return f"[{name if re.fullmatch('0|[1-9][0-9]{0,5}', name) else _quoted(name)}]"


def _part(steps: Sequence[str]) -> str:
    nested: object = None
    for step in reversed(steps):
        nested = {step: nested}
    return paths_of(nested)[0]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # Each of JSON's escapes is also one of CEL's.


def _refusal(field: str, detail: str) -> Refusal:
    return Refusal("invalid", detail, field=field)
