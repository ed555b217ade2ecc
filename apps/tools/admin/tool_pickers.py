"""Settings that the form shows in another shape than the definition's, there and back."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, get_args

from apps.tools.admin import tool_conditions as conditions
from apps.tools.admin.tool_conditions import CUSTOMER_VALUES, VERIFIED_BY, Clause, Parameters
from apps.tools.admin.tool_fields import Holder
from konektor.services.errors import Refusal
from konektor.services.executor.definition import Environment, Parameter
from konektor.services.executor.parsing import parse_part

CLAUSES = ("first", "second", "third")
ENVIRONMENTS: tuple[str, ...] = get_args(Environment)
SOURCES = {f"customer.{name}": f"The customer's {words}" for name, words in CUSTOMER_VALUES.items()}


def with_pickers(tool: Holder) -> dict[str, Any]:
    parameters, identifies = _parameters(tool), tool["identifies"] or {}
    arguments = (tool["lookup"] or {}).get("arguments", {})
    values = identifies.get("values", {"id": ""})
    return {
        **tool,
        "parameters": [one | {"filled_by": _filled_by(one)} for one in tool["parameters"]],
        "rules": [rule | _rule_pickers(rule["when"], parameters) for rule in tool["rules"]],
        "owner": _match_pickers(tool["owner_rule"], "customer", [*CUSTOMER_VALUES]),
        "lookup_arguments": [{"theirs": key, "ours": ours} for key, ours in arguments.items()],
        "match": _match_pickers(identifies.get("match", ""), "args", [*parameters]),
        "identity_values": [{"name": name, "part": part} for name, part in values.items()],
        "only_in": {name: name in tool["environments"] for name in ENVIRONMENTS},
    }


class Picked:
    """Turns `data` back into a definition. `problems` are those of unfinished pickers, by path."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.problems: dict[str, list[str]] = {}
        for one in data["parameters"]:
            if (filled_by := one.pop("filled_by", "")) != "other":
                one["source"] = filled_by
            elif not one.get("source", "").strip():
                one["source"] = "customer."  # Refused, where a blank would let the agent choose.
        parameters = _parameters(data)
        for place, rule in enumerate(data["rules"]):
            self._rule(rule, f"rules.{place}", parameters)
        self._identity(data)
        _environments(data)

    def _rule(self, rule: dict[str, Any], path: str, parameters: Parameters) -> None:
        picked = {slot: rule.pop(slot, {}) for slot in CLAUSES}
        if rule.pop("how", "") == "cel":
            return
        written = []
        for slot, texts in picked.items():
            if slot != CLAUSES[0] and not texts.get("used"):
                break
            with self._noting(f"{path}.{slot}"):
                written.append(conditions.write_clause(_clause(texts), parameters))
        rule["when"] = " && ".join(written)

    def _identity(self, data: dict[str, Any]) -> None:
        data["owner_rule"] = self._match(data, "owner", "customer", data.get("owner_rule", ""))
        arguments, values = data.pop("lookup_arguments"), data.pop("identity_values")
        if lookup := data["lookup"]:
            lookup["arguments"] = {a.get("theirs"): a["ours"] for a in arguments if a.get("ours")}
        identifies = data["identifies"] or {}
        if match := self._match(data, "match", "args", identifies.get("match", "")):
            given = {row.get("name", ""): row["part"] for row in values if row.get("part")}
            data["identifies"] = identifies | {"match": match, "values": given}
        else:
            data["identifies"] = None

    def _match(self, data: dict[str, Any], key: str, root: str, typed: str) -> str:
        texts = data.pop(key)
        with self._noting(key):
            if texts.get("how") == "picked":
                if not texts.get("name"):
                    raise Refusal("invalid", "Choose the value that it must be.", field="name")
                return conditions.write_match(texts.get("part", ""), root, texts["name"])
            if texts.get("how") and not typed.strip():
                raise Refusal("invalid", "Write the condition, or choose another way.", field="how")
        return typed if texts.get("how") else ""

    @contextmanager
    def _noting(self, path: str) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.problems |= {f"{path}.{name}": texts for name, texts in refusal.fields.items()}


def _parameters(tool: Holder) -> Parameters:
    parameters = {}
    for given in tool["parameters"]:
        try:
            one = parse_part(Parameter, {k: v for k, v in given.items() if k != "filled_by"})
        except Refusal:  # Saving will say why, beside that parameter.
            one = Parameter.model_construct(name=given.get("name", ""), type=given.get("type"))
        parameters[one.name] = one
    return parameters


def _filled_by(parameter: Holder) -> str:
    return str(source) if (source := parameter["source"]) in ("", *SOURCES) else "other"


def _rule_pickers(when: str, parameters: Parameters) -> dict[str, Any]:
    clauses = conditions.clauses_in(when, parameters)
    if not clauses or len(clauses) > len(CLAUSES):
        return {"how": "cel"}
    pickers: dict[str, Any] = {"how": "picked"}
    for slot, clause in zip(CLAUSES, clauses, strict=False):
        verified = {"verified": clause.value, "value": ""} if clause.field == VERIFIED_BY else {}
        pickers[slot] = asdict(clause) | {"used": True} | verified
    return pickers


def _clause(texts: Holder) -> Clause:
    field = texts.get("field", "")
    value = texts.get("verified", "sender") if field == VERIFIED_BY else texts.get("value", "")
    return Clause(field, texts.get("name", ""), texts.get("operator", "is"), value)


def _match_pickers(condition: str, root: str, names: list[str]) -> dict[str, str]:
    part, name = conditions.match_in(condition, root) or ("", "")
    if name in names:
        return {"how": "picked", "part": part, "name": name}
    return {"how": "cel" if condition else "", "name": "id" if root == "customer" else ""}


def _environments(data: dict[str, Any]) -> None:
    ticked = [name for name, is_ticked in data.pop("only_in").items() if is_ticked]
    if set(ticked) != set(data["environments"]):
        data["environments"] = ticked
    settings = data["environment_settings"]
    data["environment_settings"] = {name: one for name, one in settings.items() if one}
