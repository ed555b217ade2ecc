"""A tool's mode and its ordered rules, turned into what must happen before a call is sent."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Any

from konektor.services.errors import Refusal
from konektor.services.executor.definition import Rule, ToolDefinition
from konektor.services.executor.expressions import ExpressionError, compile_expression
from konektor.services.policy import customers
from konektor.services.policy.caseless import caseless_condition, caseless_value
from konektor.services.policy.customers import Customer

_PEOPLE = {"allow": 0, "approve": 1, "two_people": 2, "deny": 1}
_FRACTIONAL = ("number", "money")
_NEGATIVE = re.compile(r"-([0-9]++\.?[0-9]*+|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_FAR = 10**15  # Beyond any bound that a rule would set.


@dataclass(frozen=True, slots=True)
class Verdict:
    people: int = 0  # How many must say yes.
    draft: bool = False
    denied: bool = False
    why: str = ""  # For staff, where a rule is the reason.

    def asking(self, why: str) -> "Verdict":
        return replace(self, people=max(self.people, 1), why=f"{why}\n{self.why}".strip())

    @property
    def name(self) -> str:
        if self.denied or self.draft:
            return "deny" if self.denied else "draft"
        return ("allow", "approve", "two_people")[self.people]


def counts_usage(definition: ToolDefinition) -> bool:
    return any("today" in rule.when for rule in definition.rules)


def usage(definition: ToolDefinition, uses: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The rules' `today`, from the arguments of each call that counts, the present one too."""
    listed = list(uses)
    totals: dict[str, float | int] = {}
    for parameter in definition.parameters:
        if parameter.type in (*_FRACTIONAL, "integer"):
            given = (use.get(parameter.name) for use in listed)
            # A negative amount must not buy room under a cap.
            total = sum(abs(Decimal(repr(value))) for value in given if type(value) in (int, float))
            totals[parameter.name] = int(total) if parameter.type == "integer" else float(total)
    return {"calls": len(listed), "total": totals}


def judge(
    definition: ToolDefinition,
    arguments: Mapping[str, Any],
    customer: Customer,
    *,
    today: Mapping[str, Any] | None = None,
    record: Any = None,
) -> Verdict:
    """The stricter of two readings: as written, and with capitals ignored, as most APIs do."""
    mode = definition.effective_mode
    by_mode = Verdict(int(mode != "immediate"), mode == "draft_only")
    if not definition.rules:
        return by_mode
    trimmed = {name: v.strip() if isinstance(v, str) else v for name, v in arguments.items()}
    given = {"args": trimmed, "customer": customers.for_rules(customer)}
    variables = given | {k: v for k, v in (("today", today), ("record", record)) if v is not None}
    amounts = [one.name for one in definition.parameters if one.type in _FRACTIONAL]
    conditions = [rule.when for rule in definition.rules]
    written = _Reading(conditions, variables, amounts)
    caseless = _Reading(
        list(map(caseless_condition, conditions)),
        caseless_value(variables),
        caseless_value(amounts),
    )
    readings = [written] if caseless == written else [written, caseless]
    verdicts = (_first_match(definition.rules, reading, by_mode) for reading in readings)
    return max(verdicts, key=lambda verdict: (verdict.denied, verdict.people))


@dataclass(slots=True)
class _Reading:
    conditions: list[str]
    variables: dict[str, Any]
    amounts: list[str]  # The parameters that may have a fraction.

    def holds(self, condition: str, changed: Mapping[str, Any]) -> bool:
        """CEL multiplies or adds only numbers of one kind, so amounts come with a fraction."""
        arguments = self.variables["args"] | changed
        amounts = {
            name: float(value)
            for name in self.amounts
            if type(value := arguments.get(name)) is int and abs(value) < 2**53
        }
        try:
            expression = compile_expression(condition)
        except Refusal:  # Folded, a field named `In` is a word of CEL, and a text can grow.
            raise ExpressionError("it cannot be read with capitals ignored") from None
        try:
            return expression.holds(self.variables | {"args": arguments | amounts})
        except ExpressionError:
            if not amounts:
                raise
            # As in `args.amount * 2`, with a whole amount.
            return expression.holds(self.variables | {"args": arguments})


def _first_match(rules: Sequence[Rule], reading: _Reading, by_mode: Verdict) -> Verdict:
    """The first rule that holds wins. One that cannot be decided asks a person, at the least."""
    people, least, reasons = by_mode.people, int(by_mode.draft), []
    arguments = reading.variables["args"].items()
    negatives = {name: value for name, value in arguments if _with_negatives(value, abs) != value}
    for number, (rule, condition) in enumerate(zip(rules, reading.conditions, strict=True), 1):
        try:
            holds = reading.holds(condition, {})
            if rule.then != ("deny" if holds else "allow"):  # Those two outcomes relax nothing.
                _check_lower_bounds(partial(reading.holds, condition), holds, negatives)
        except ExpressionError as error:
            least = max(least, 1, _PEOPLE[rule.then])
            reasons.append(f"Rule {number} could not be decided, as {error}: {rule.when}")
            continue
        if holds:
            people = _PEOPLE[rule.then]
            reasons.append(f"Rule {number} applies: {rule.when}")
            if rule.then == "deny":
                return Verdict(denied=True, why=reasons[-1])
            break
    return Verdict(max(people, least), by_mode.draft, why="\n".join(reasons))


def _check_lower_bounds(
    holds_with: Callable[[Mapping[str, Any]], bool], holds: bool, negatives: Mapping[str, Any]
) -> None:
    """`amount < 20` was not written for -5, nor `amount > 500` for -600.

    Such a rule says the same however low the number goes, and something else above zero.
    `amount < 0` stops at zero, so it was written for them.
    """
    for name, value in negatives.items():
        if holds and not holds_with({name: _with_negatives(value, lambda number: number * 0)}):
            continue
        below = _with_negatives(value, lambda number: type(number)(-_FAR))
        above = _with_negatives(value, (lambda number: type(number)(_FAR)) if holds else abs)
        if holds_with({name: below}) == holds != holds_with({name: above}):
            raise ExpressionError(f"“{name}” is negative and the rule has no lower bound")


def _with_negatives(value: Any, change: Callable[[Any], Any]) -> Any:
    """With each negative number in it changed."""
    if isinstance(value, dict):
        return {key: _with_negatives(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_negatives(item, change) for item in value]
    if isinstance(value, str) and _NEGATIVE.fullmatch(value):  # For `double(args.amount)`.
        return str(change(float(value))).removesuffix(".0")
    return change(value) if type(value) in (int, float) and value < 0 else value
