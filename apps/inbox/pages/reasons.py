"""Why a card asks, in plain words where its rule is one that the form's pickers could write."""

import re

from apps.tools.admin.tool_conditions import (
    ALWAYS,
    CUSTOMER_VALUES,
    OPERATORS,
    Clause,
    Parameters,
    clauses_in,
)
from apps.tools.calls.card_facts import label_of
from apps.tools.models import Approval
from konektor.services import jsontext
from konektor.services.executor import money
from konektor.services.executor.definition import Parameter

_APPLIES = re.compile(r"^Rule (\d+) applies: (.*)\Z", re.MULTILINE)
_WORDS = {name: operator.words for name, operator in OPERATORS.items()} | {
    "over": "is over",
    "under": "is under",
}
_TRUTHS = {"true": "yes", "false": "no"}
_LATELY = "for this customer in 24 hours"


def why_in_words(card: Approval) -> str:
    found = _APPLIES.search(card.why)
    if found is None:
        return card.why
    parameters = {one["name"]: Parameter.model_validate(one) for one in card.frozen["parameters"]}
    clauses = clauses_in(found[2], parameters)
    if not clauses:
        return card.why
    words = ", and ".join(_in_words(clause, parameters) for clause in clauses)
    return f"{card.why[: found.start()]}{words[0].upper()}{words[1:]} (rule {found[1]})."


def _in_words(clause: Clause, parameters: Parameters) -> str:
    if clause.field == ALWAYS:
        return "this tool always asks"
    root, _, name = clause.field.partition(".")
    parameter = None
    if clause.field == "today.calls":
        subject = f"the number of these requests {_LATELY}"
    elif root == "today":
        parameter = parameters[name.removeprefix("total.")]
        subject = f"the total of {label_of(parameter.name)} {_LATELY}"
    elif root == "args":
        parameter, subject = parameters[name], label_of(name)
    elif root == "record":
        subject = f"{label_of(clause.name)} in your system"
    else:
        subject = f"the customer's {CUSTOMER_VALUES.get(name) or label_of(name or clause.name)}"
    return f"{subject} {_WORDS[clause.operator]} {_shown(clause.value, parameter)}".rstrip()


def _shown(value: str, parameter: Parameter | None) -> str:
    if value and parameter and parameter.type == "money":
        amounts = map(jsontext.loads, value.split(", "))
        return ", ".join(money.for_people(parameter, amount) for amount in amounts)
    return _TRUTHS.get(value, value) if parameter and parameter.type == "boolean" else value
