"""A call as it is asked for: allowed, validated, and bound to its customer. Nothing is stored."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from apps.activity.models import Call
from apps.tools.calls.proposals import Proposal, propose
from apps.tools.catalogue import Caller, LiveTool
from apps.workspaces.models import Workspace
from apps.workspaces.runtime import rows
from konektor.services.errors import Refusal
from konektor.services.policy.customers import key_of
from konektor.services.policy.masks import Masks


class Unavailable(Refusal):
    """A tool that this caller may not use looks like one that does not exist."""

    def __init__(self, name: str) -> None:
        detail = f"No tool called “{name[:128]}” is available here."
        super().__init__("tool_unavailable", detail, status=404)


@dataclass(frozen=True, slots=True)
class Intent:
    workspace: Workspace
    caller: Caller
    tool: LiveTool  # As it is in the caller's environment.
    call: Call  # Not saved yet.
    proposal: Proposal

    @property
    def masks(self) -> Masks:
        return Masks(self.tool.definition, self.proposal.values, self.call.hidden)

    def with_record(self, record: Any) -> "Intent":
        return replace(self, proposal=replace(self.proposal, record=record))


def intend(
    workspace: Workspace,
    caller: Caller,
    tool: LiveTool,
    arguments: Any,
    *,
    parent: Intent | None = None,
) -> Intent:
    if not tool.is_open_to(caller):
        raise Unavailable(tool.row.name)
    return intend_unchecked(workspace, caller, tool, arguments, parent=parent)


def intend_unchecked(
    workspace: Workspace,
    caller: Caller,
    tool: LiveTool,
    arguments: Any,
    *,
    parent: Intent | None = None,
) -> Intent:
    """For a look-up, which its write entitles the caller to."""
    tool = tool.in_environment(caller.environment)
    call = new_call(workspace, caller, tool.row.name, tool)
    proposal = propose(workspace, tool.prepared, call, arguments, caller.customer)
    if parent:
        call.parent_id = parent.call.pk
        add_hidden(call, parent.masks.hidden)
    set_arguments(call, tool, proposal.arguments)
    definition = tool.definition
    if caller.customer and (definition.rules or definition.code or not tool.is_plain_read):
        call.sealed = (call.sealed or {}) | {"customer": caller.customer}
    return Intent(workspace, caller, tool, call, proposal)


def add_hidden(call: Call, texts: Iterable[str]) -> None:
    if hidden := sorted({*call.hidden, *texts}):
        call.sealed = (call.sealed or {}) | {"hidden": hidden}


def new_call(workspace: Workspace, caller: Caller, tool_name: str, tool: LiveTool | None) -> Call:
    return rows.new(
        Call,
        workspace_id=workspace.pk,
        tool_id=tool.row.pk if tool else None,
        tool_name=tool_name,
        is_write=tool is not None and tool.definition.is_write,
        origin=caller.origin,
        caller_id=caller.id,
        caller_name=caller.name,
        environment=caller.environment,
        sector=caller.sector,
        conversation_id=caller.conversation_id,
        conversation_name=caller.conversation_name,
        customer_id=key_of(caller.customer) if caller.customer else None,
    )


def set_arguments(call: Call, tool: LiveTool | None, arguments: Any) -> None:
    call.arguments = Masks(tool.definition if tool else None, arguments, call.hidden).arguments(
        arguments
    )
    call.sealed = call.sealed_with("arguments", arguments, call.arguments)
