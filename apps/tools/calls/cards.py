"""Opening and closing cards, and checking that one still stands."""

from collections.abc import Callable
from datetime import timedelta

from django.utils import timezone

from apps.activity.models import Call, CallStatus
from apps.tools import events
from apps.tools.calls.proposals import Proposal, propose, shown_request, terms_of
from apps.tools.calls.sending import finish
from apps.tools.catalogue import Caller, LiveTool, catalogue_of
from apps.tools.models import Approval, ApprovalStatus
from apps.workspaces.models import Workspace
from apps.workspaces.runtime import rows
from konektor.services.errors import Refusal

# By origin: the caller of a stored call with the rights that it has now, or None if it is gone.
present_callers: dict[str, Callable[[Workspace, Call], Caller | None]] = {}


def open_card(
    workspace: Workspace, tool: LiveTool, call: Call, proposal: Proposal, *, twin: Call | None
) -> Approval:
    shown = shown_request(workspace, tool, proposal)
    card = Approval(
        workspace_id=workspace.pk,
        call=call,
        expires_at=call.created_at + timedelta(seconds=workspace.limits.approval_seconds),
        frozen=proposal.as_json() | {"shown": shown},
        terms=terms_of(tool, shown),
        twin=twin,
    )
    call.status, call.approval_id = CallStatus.WAITING, card.pk
    rows.insert(call)
    events.card_opened.emit(rows.insert(card))
    return card


def close_card(card: Approval, status: ApprovalStatus, *, by: str = "", reason: str = "") -> bool:
    """Ends a card and its call with nothing sent. False if someone else came first."""
    if card.call.status not in (CallStatus.DRAFT, CallStatus.WAITING, CallStatus.APPROVED):
        return False
    if not rows.update(card, only_if={"status": card.status}, status=status):
        return False
    decision = {"decided_by": by, "decided_at": timezone.now()} if by else {}
    finish(card.call, status, reason=reason, **decision)
    events.card_closed.emit(card)
    return True


def standing_tool(workspace: Workspace, card: Approval) -> LiveTool:
    """The card's tool, if it would still send the same request under the same rules."""
    call = card.call
    tool = catalogue_of(workspace).by_id.get(call.tool_id) if call.tool_id else None
    if tool is None:
        raise Refusal("tool_deleted", "The tool was deleted.")
    if not tool.definition.enabled:
        raise Refusal("tool_disabled", "The tool was switched off.")
    caller = present_callers[call.origin](workspace, call)
    proposal = Proposal.from_json(card.frozen)
    if caller is None or not tool.is_open_to(caller):
        raise Refusal("not_allowed", f"{call.caller_name} may no longer use this tool.")
    changed = Refusal("tool_changed", "The tool was changed, and with it the request or its rules.")
    try:
        today = propose(workspace, tool.prepared, call, proposal.arguments, proposal.customer)
        terms = terms_of(tool, shown_request(workspace, tool, today))
    except Refusal:
        raise changed from None
    if today.request != proposal.request or terms != card.terms:
        raise changed
    return tool


def void_unless_standing(workspace: Workspace, card: Approval) -> LiveTool | None:
    try:
        return standing_tool(workspace, card)
    except Refusal as refusal:
        close_card(card, ApprovalStatus.VOIDED, reason=refusal.detail)
        return None
