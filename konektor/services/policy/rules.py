"""A tool's mode and its ordered rules, turned into what must happen before a call is sent."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.expressions import ExpressionError, compile_expression
from konektor.services.policy import customers
from konektor.services.policy.customers import Customer

_PEOPLE = {"allow": 0, "approve": 1, "two_people": 2, "deny": 1}
_FRACTIONAL = ("number", "money")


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
    """The first rule that holds wins. One that cannot be decided asks a person, at the least."""
    mode = definition.effective_mode
    people, draft = int(mode != "immediate"), mode == "draft_only"
    if not definition.rules:
        return Verdict(people, draft)
    # Most APIs ignore stray spaces, so they must not get a value past a rule.
    trimmed = {name: v.strip() if isinstance(v, str) else v for name, v in arguments.items()}
    given = {"args": trimmed, "customer": customers.for_rules(customer)}
    variables = given | {k: v for k, v in (("today", today), ("record", record)) if v is not None}
    least, reasons = int(draft), []
    for number, rule in enumerate(definition.rules, 1):
        try:
            if not _holds(rule.when, definition, variables):
                continue
        except ExpressionError as error:
            least = max(least, 1, _PEOPLE[rule.then])
            reasons.append(f"Rule {number} could not be decided, as {error}: {rule.when}")
            continue
        people = _PEOPLE[rule.then]
        reasons.append(f"Rule {number} applies: {rule.when}")
        if rule.then == "deny":
            return Verdict(denied=True, why=reasons[-1])
        break
    return Verdict(max(people, least), draft, why="\n".join(reasons))


def _holds(when: str, definition: ToolDefinition, variables: dict[str, Any]) -> bool:
    """CEL multiplies or adds only numbers of one kind, so amounts always come with a fraction."""
    amounts = {
        parameter.name: float(value)
        for parameter in definition.parameters
        if parameter.type in _FRACTIONAL
        and type(value := variables["args"].get(parameter.name)) is int
        and abs(value) < 2**53
    }
    expression = compile_expression(when)
    try:
        return expression.holds(variables | {"args": {**variables["args"], **amounts}})
    except ExpressionError:
        if not amounts:
            raise
        return expression.holds(variables)  # As in `args.amount * 2`, with a whole amount.
