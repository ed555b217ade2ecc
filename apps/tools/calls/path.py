"""The path of a call, up to the moment when it leaves or waits. Every caller takes it.

    allowed? -> validate arguments -> bind customer values -> limits -> mode
             -> a card (cards.py), or sending (sending.py)

All of this runs in one database unit.
"""

from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from apps.activity.models import OPEN, Call, CallStatus
from apps.tools import events
from apps.tools.calls import cards, quotas, twins
from apps.tools.calls.proposals import propose
from apps.tools.calls.sending import Departure, depart
from apps.tools.catalogue import Caller, LiveTool
from apps.workspaces.models import Workspace
from apps.workspaces.runtime import rows
from konektor.services.errors import Refusal


class Unavailable(Refusal):
    """A tool that this caller may not use looks like one that does not exist."""

    def __init__(self, name: str) -> None:
        detail = f"No tool called “{name[:128]}” is available here."
        super().__init__("tool_unavailable", detail, status=404)


@dataclass(frozen=True, slots=True)
class Opened:
    call: Call
    departure: Departure | None = None  # Set when it should be sent now, by `deliver`.
    joined: bool = False  # An identical write was already open, and this is that call.

    @property
    def made_a_card(self) -> bool:
        return self.call.status == CallStatus.WAITING and not self.joined


def open_call(
    workspace: Workspace,
    caller: Caller,
    tool: LiveTool,
    arguments: Any,
    *,
    idempotency_key: str | None = None,
) -> Opened:
    """Raises Refusal, having stored nothing, if the tool or the arguments cannot be used."""
    if not tool.is_open_to(caller):
        raise Unavailable(tool.row.name)
    call = new_call(workspace, caller, tool.row.name, tool)
    call.idempotency_key = idempotency_key
    proposal = propose(workspace, tool.prepared, call, arguments, caller.customer)
    call.arguments = proposal.arguments

    quota = quotas.lock(workspace)  # From here on, the workspace's calls take turns.
    if idempotency_key and (earlier := twins.repeated(call, proposal)):
        return Opened(earlier, joined=True)
    twin = twins.find(call, proposal) if call.is_write else None
    if twin and twin.status in OPEN:
        return Opened(twin, joined=True)
    try:
        quotas.take(quota, workspace, tool, call)
    except Refusal as refusal:
        return Opened(store_refused(call, refusal))

    if twin or tool.definition.effective_mode == "requires_approval":
        cards.open_card(workspace, tool, call, proposal, twin=twin)
        return Opened(call)
    try:
        departure = depart(workspace, tool, call, proposal.request)
    except Refusal as refusal:
        return Opened(store_refused(call, refusal))
    return Opened(rows.insert(call), departure)


def new_call(workspace: Workspace, caller: Caller, tool_name: str, tool: LiveTool | None) -> Call:
    return Call(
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
        customer_id=caller.customer.get("id"),
    )


def store_refused(call: Call, refusal: Refusal) -> Call:
    """For Activity, and for a model that may mend its request. Nothing was sent."""
    call.status, call.code, call.message = CallStatus.FAILED, refusal.code, refusal.detail
    call.finished_at = timezone.now()
    call.idempotency_key = None  # Its caller may try again under the same key.
    events.call_finished.emit(rows.insert(call))
    return call
