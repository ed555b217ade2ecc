"""What the rules section of the tool form asks of the server."""

from typing import Any

from django.template.loader import render_to_string

from apps.activity.models import Call
from apps.tools.admin.tool_editing import Editing
from apps.tools.admin.tool_policy_sections import OUTCOMES
from apps.tools.calls.verdicts import try_rules
from konektor.services.executor import money
from konektor.services.executor.cutting import shorten
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.templates import as_text

_WORDS = OUTCOMES | {"draft": "Leave a draft"}
_TONES = {"allow": "good", "approve": "warn", "two_people": "warn", "draft": "info", "deny": "bad"}
_VALUE_CHARACTERS = 60


def replay(editing: Editing) -> dict[str, Any]:
    data, rows = editing.form.finished(), []
    if tool := editing.tool:
        changes = {key: data.get(key) for key in ("rules", "mode")}
        rows = [
            {
                "call": one.call,
                "values": _values(tool.definition, one.call),
                "would": _WORDS[one.verdict.name],
                "tone": _TONES[one.verdict.name],
                "why": one.verdict.why,
            }
            for one in try_rules(editing.actor, tool, changes)
        ]
    return {"html": render_to_string("tools/form/rules_replay.html", {"rows": rows})}


def condition(editing: Editing) -> dict[str, Any]:
    """The CEL that the pickers of the one posted rule write; blank while they are unfinished."""
    unfinished = any(path.startswith("rules.") for path in editing.form.unfinished)
    rules = [] if unfinished else editing.form.data["rules"]
    return {"when": rules[0].get("when", "") if rules else ""}


def _values(definition: ToolDefinition, call: Call) -> str:
    """From the masked arguments, as in Activity."""
    amounts = {one.name: one for one in definition.parameters if one.type == "money"}
    texts = []
    for name, value in (call.arguments or {}).items():
        is_amount = name in amounts and type(value) in (int, float)
        text = money.for_people(amounts[name], value) if is_amount else as_text(value)
        texts.append(f"{name}: {shorten(text, _VALUE_CHARACTERS)}")
    return ", ".join(texts)
