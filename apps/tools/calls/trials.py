"""Run test and Preview, for a tool that may not be saved yet."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from apps.activity.models import Call, Origin
from apps.tools.calls.intents import Intent, new_call, set_arguments
from apps.tools.calls.proposals import Proposal, identity_of, shown_request
from apps.tools.calls.reports import report
from apps.tools.calls.sending import Departure, deliver, depart
from apps.tools.catalogue import Caller, LiveTool
from apps.tools.credentials import auth_without_secrets
from apps.tools.models import Tool
from apps.tools.saving import check_tool
from apps.workspaces import audit
from apps.workspaces.access import Actor
from apps.workspaces.fields import new_id
from apps.workspaces.models import Environment, Scope
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.database import unit
from konektor.services.errors import Refusal
from konektor.services.executor.checks import check_buildable
from konektor.services.executor.code.tools import prepare
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.secrets import split_secrets
from konektor.services.executor.tool import PreparedTool
from konektor.services.executor.values import CallIdentity, Outcome
from konektor.services.policy.customers import Customer, bound_values
from konektor.services.policy.environments import in_environment
from konektor.services.policy.screens import Screen


@dataclass(frozen=True)
class Trial:
    request: dict[str, Any]  # As it was sent, with its secrets hidden.
    outcome: Outcome
    agent_receives: str


def preview(
    actor: Actor,
    data: Mapping[str, Any],
    arguments: Any,
    *,
    environment: str = Environment.PROD,
    customer: Customer | None = None,
) -> dict[str, Any]:
    """Sends nothing and decrypts nothing."""
    actor.require(Scope.CONFIGURE)
    definition, _ = split_secrets(parse_definition(data))
    check_buildable(definition)
    definition = in_environment(definition, environment)
    tool = prepare(definition)
    values = _values(tool, arguments, customer)
    request = tool.freeze(values, CallIdentity(str(new_id()), actor.workspace.slug))
    return tool.show(request, auth_without_secrets(actor.workspace, definition))


async def run_test(
    actor: Actor,
    data: Mapping[str, Any],
    arguments: Any,
    *,
    stored: Tool | None = None,
    confirm: bool = False,
    environment: str = Environment.PROD,
    customer: Customer | None = None,
) -> Trial:
    """Sends one real request. It uses no quota, skips the rules, and is never retried.

    With a sample `customer`, its values are bound and the ownership rule applies.
    """
    actor.require(Scope.CONFIGURE)
    caller = Caller(
        Origin.TEST,
        None,
        actor.name,
        environment=environment,
        customer=customer or {},
        reads_only=True,
    )

    def begin() -> tuple[Departure, dict[str, Any]]:
        tool = _unsaved(actor, data, stored).in_environment(environment)
        call = new_call(actor.workspace, caller, tool.row.name, tool)
        values = _values(tool.prepared, arguments, customer)
        request = tool.prepared.freeze(values, identity_of(actor.workspace, call))
        set_arguments(call, tool, values)
        if call.is_write:
            _take_as_approved(actor, call, stored or tool.row, confirm)
        screen = Screen(tool.definition, values, customer or None)
        proposal = Proposal(values, values, {}, request)
        departure = depart(Intent(actor.workspace, caller, tool, call, proposal), screen)
        rows.insert(call)
        return departure, shown_request(actor.workspace, tool, proposal)

    departure, shown = await unit(begin)
    outcome = await deliver(departure)
    assert outcome, "Code that is being tested only reads, so it never pauses."
    return Trial(shown, outcome, report(departure.intent.call))


def _values(tool: PreparedTool, arguments: Any, customer: Customer | None) -> dict[str, Any]:
    bound = bound_values(tool.definition, customer) if customer else {}
    return tool.check_arguments({**arguments, **bound}, with_sources=True)


def _unsaved(actor: Actor, data: Mapping[str, Any], stored: Tool | None) -> LiveTool:
    checked = check_tool(actor.workspace, data, stored)
    definition = checked.definition
    # Only the very sign-in that obtained a stored token may use it, and so share the tool's id.
    same = stored and (stored.definition.auth, stored.secrets) == (definition.auth, checked.secrets)
    tool_id = stored.pk if stored and same else None
    row = Tool(workspace=actor.workspace, name=definition.name, secrets=checked.secrets)
    row.pk = tool_id
    return LiveTool(row, prepare(definition))


def _take_as_approved(actor: Actor, call: Call, tool: Tool, confirm: bool) -> None:
    if not confirm:
        raise Refusal(
            "confirmation_needed",
            "This tool changes data, and a test sends a real request. Confirm to send it.",
            field="confirm",
        )
    call.decided_by, call.decided_at = actor.name, call.created_at
    audit.record(actor, "tested", tool, after={"call": str(call.pk)})
