"""Run test and Preview, for a tool that may not be saved yet."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from apps.activity.models import Origin
from apps.tools.calls.path import new_call
from apps.tools.calls.proposals import identity_of
from apps.tools.calls.reports import report
from apps.tools.calls.sending import Departure, deliver, depart
from apps.tools.catalogue import Caller, LiveTool
from apps.tools.credentials import auth_without_secrets
from apps.tools.models import Tool
from apps.tools.saving import check_tool
from apps.workspaces import audit
from apps.workspaces.access import Actor
from apps.workspaces.fields import new_id
from apps.workspaces.models import Scope
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.database import unit
from konektor.services.errors import Refusal
from konektor.services.executor.checks import check_buildable
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.secrets import split_secrets
from konektor.services.executor.tool import PreparedTool
from konektor.services.executor.values import CallIdentity, Outcome


@dataclass(frozen=True)
class Trial:
    request: dict[str, Any]  # As it was sent, with its secrets hidden.
    outcome: Outcome
    agent_receives: str


def preview(actor: Actor, data: Mapping[str, Any], arguments: Any) -> dict[str, Any]:
    """Sends nothing and decrypts nothing."""
    actor.require(Scope.CONFIGURE)
    definition, _ = split_secrets(parse_definition(data))
    check_buildable(definition)
    tool = PreparedTool(definition)
    values = tool.check_arguments(arguments, with_sources=True)
    request = tool.freeze(values, CallIdentity(str(new_id()), actor.workspace.slug))
    return tool.show(request, auth_without_secrets(actor.workspace, definition))


async def run_test(
    actor: Actor,
    data: Mapping[str, Any],
    arguments: Any,
    *,
    stored: Tool | None = None,
    confirm: bool = False,
) -> Trial:
    """Sends one real request. It uses no quota, and is never retried."""
    departure, shown = await unit(_begin, actor, data, arguments, stored, confirm)
    outcome = await deliver(departure)
    return Trial(shown, outcome, report(departure.call))


def _begin(
    actor: Actor, data: Mapping[str, Any], arguments: Any, stored: Tool | None, confirm: bool
) -> tuple[Departure, dict[str, Any]]:
    actor.require(Scope.CONFIGURE)
    workspace = actor.workspace
    checked = check_tool(workspace, data, stored)
    definition = checked.definition
    row = Tool(workspace=workspace, name=definition.name, secrets=checked.secrets)
    tool = LiveTool(row, PreparedTool(definition))
    values = tool.prepared.check_arguments(arguments, with_sources=True)

    call = new_call(workspace, Caller(Origin.TEST, None, actor.name), definition.name, tool)
    # A stored token serves only the very sign-in that obtained it.
    same_sign_in = stored and (stored.definition.auth, stored.secrets) == (
        definition.auth,
        checked.secrets,
    )
    call.tool_id = stored.pk if stored and same_sign_in else None
    call.arguments = values
    request = tool.prepared.freeze(values, identity_of(workspace, call))
    if definition.is_write:
        if not confirm:
            raise Refusal(
                "confirmation_needed",
                "This tool changes data, and a test sends a real request. Confirm to send it.",
                field="confirm",
            )
        call.decided_by, call.decided_at = actor.name, call.created_at
        audit.record(actor, "tested", stored or row, after={"call": str(call.pk)})
    departure = depart(workspace, tool, call, request)
    rows.insert(call)
    return departure, tool.prepared.show(request, auth_without_secrets(workspace, definition))
