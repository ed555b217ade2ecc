"""Picks among the tools on offer, and fills in their schemas from what the customer said."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from konektor.demo.stand_in.hearing import Topic

_TOOL_NAMES: dict[Topic, str] = {
    "stock": "stock",
    "shipping": "shipping",
    "status": "status",
    "orders": "orders",
    "order": "(create|place).*order",
    "refund": "refund",
    "identify": "identify",
    "person": "^hand_over_to_team$",
}
# By a word in a parameter's name, the fact that belongs there.
_FACT_NAMES = {
    "amount": "amount",
    "quantity": "quantity|qty",
    "reason": "reason",
    "order": "order",
    "city": "city|destination",
    "product": "product|code|sku",
    "email": "mail",
}


@dataclass(frozen=True)
class Use:
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Offer:
    name: str
    schema: dict[str, Any]

    def lacking(self, facts: dict[str, str]) -> str | None:
        """The first fact that it requires and that is not known."""
        needed = map(_fact_for, self.schema.get("required", []))
        return next((fact for fact in needed if fact not in facts), None)

    def use(self, facts: dict[str, str]) -> Use:
        arguments = {
            name: _typed(facts[_fact_for(name)], name, schema)
            for name, schema in self.schema.get("properties", {}).items()
            if _fact_for(name) in facts
        }
        return Use(self.name, arguments)


def offers_by_topic(tools: list[dict[str, Any]]) -> dict[Topic, Offer]:
    functions = [tool["function"] for tool in reversed(tools)]
    return {
        topic: Offer(function["name"], function.get("parameters", {}))
        for function in functions
        for topic, pattern in _TOOL_NAMES.items()
        if re.search(pattern, function["name"])
    }


def _fact_for(parameter: str) -> str:
    found = (fact for fact, words in _FACT_NAMES.items() if re.search(words, parameter, re.I))
    return next(found, parameter)


def _typed(text: str, name: str, schema: dict[str, Any]) -> str | int | float:
    digits = text.replace(",", "")
    if schema.get("type") not in ("integer", "number") or not re.fullmatch(r"\d+(\.\d+)?", digits):
        return text
    in_cents = re.search("(?<!never in )cents", f"{name} {schema.get('description')}")
    number = Decimal(digits) * (100 if in_cents else 1)
    return int(number) if number == int(number) else float(number)
