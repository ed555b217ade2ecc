"""Opening and closing cards, and checking that one still stands."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from apps.activity.models import ON_A_CARD, Call, CallStatus
from apps.tools import events
from apps.tools.calls.intents import Intent
from apps.tools.calls.proposals import Proposal, code_terms, propose, shown_request, terms_of
from apps.tools.calls.sending import finish
from apps.tools.catalogue import Caller, LiveTool, catalogue_of
from apps.tools.models import Approval, ApprovalStatus, CodeRun
from apps.workspaces.models import Workspace
from apps.workspaces.runtime import rows
from konektor.services.errors import Refusal
from konektor.services.policy.masks import without_card_numbers
from konektor.services.policy.rules import Verdict

# By origin: the caller of a stored call with the rights that it has now, or None if it is gone.
present_callers: dict[str, Callable[[Workspace, Call], Caller | None]] = {}


def open_card(intent: Intent, verdict: Verdict, *, twin: Call | None) -> Approval:
    call = intent.call
    card = rows.new(
        Approval,
        workspace_id=call.workspace_id,
        call_id=call.pk,
        expires_at=None if verdict.draft else deadline(intent.workspace),
        twin_id=twin.pk if twin else None,
        **contents(intent, verdict),
    )
    card.call = call
    call.status, call.approval_id = (
        CallStatus.DRAFT if verdict.draft else CallStatus.WAITING,
        card.pk,
    )
    rows.insert(call)
    events.card_opened.emit(rows.insert(card))
    return card


def deadline(workspace: Workspace) -> datetime:
    """Only open time counts."""
    wait = timedelta(seconds=workspace.limits.approval_seconds)
    return workspace.hours.after(timezone.now(), wait)


def contents(intent: Intent, verdict: Verdict) -> dict[str, Any]:
    """What a card shows, and so what a yes to it means. Nobody has said yes to this yet."""
    workspace, tool, proposal = intent.workspace, intent.tool, intent.proposal
    shown = shown_request(workspace, tool, proposal)
    masked = intent.masks.arguments(proposal.values) != proposal.values
    return {
        "frozen": proposal.as_json()
        | {"shown": shown, "masked": masked, "parameters": tool.parameters_json},
        "terms": terms_of(workspace, tool, shown),
        "needed": max(verdict.people, 1),
        "why": verdict.why,
        "approvers": [],
    }


def close_card(
    card: Approval, status: ApprovalStatus, *, by: str = "", reason: str = "", code: str = ""
) -> bool:
    """Ends a card and its call with nothing sent. False if someone else came first."""
    if card.call.status not in (*ON_A_CARD, CallStatus.APPROVED):
        return False
    if not rows.update(card, only_if={"status": card.status}, status=status):
        return False
    decision = {"decided_by": by, "decided_at": timezone.now()} if by else {}
    finish(card.call, status, code=code, reason=without_card_numbers(reason), **decision)
    events.card_closed.emit(card)
    return True


def present_rights(workspace: Workspace, call: Call) -> tuple[Caller, LiveTool]:
    """A stored call's caller and tool as they are now, if the one may still use the other."""
    tool = catalogue_of(workspace).by_id.get(call.tool_id) if call.tool_id else None
    if tool is None:
        raise Refusal("tool_deleted", "The tool was deleted.", status=409)
    if not tool.definition.enabled:
        raise Refusal("tool_disabled", "The tool was switched off.", status=409)
    caller = (
        present_callers[call.origin](workspace, call) if call.origin in present_callers else None
    )
    moved = caller and (caller.environment, caller.sector) != (call.environment, call.sector)
    if caller is None or moved or not tool.is_open_to(caller):
        raise Refusal("not_allowed", f"{call.caller_name} may no longer use this tool.", status=409)
    caller = replace(
        caller,
        customer=call.customer,
        conversation_id=call.conversation_id,
        conversation_name=call.conversation_name,
    )
    if call.parent_id:
        if parent := rows.first(Call, id=call.parent_id):  # A draft can outlive it.
            standing_code(workspace, parent)
        if tool.definition.kind == "code":
            tool = tool.in_environment(call.environment).for_request(call.unmasked("arguments"))
    return caller, tool


def standing_code(workspace: Workspace, call: Call) -> tuple[Caller, LiveTool]:
    """As `present_rights`, for a code tool's call, whose code must also be the same."""
    caller, tool = present_rights(workspace, call)
    if code_terms(tool.definition) != rows.one(CodeRun, call_id=call.pk).code_digest:
        raise Refusal(
            "tool_changed", f"The code or the rules of “{call.tool_name}” were changed.", status=409
        )
    return caller, tool


def standing_intent(workspace: Workspace, card: Approval) -> Intent:
    """What the card asks for, if its tool would still send that request under the same rules."""
    caller, tool = present_rights(workspace, card.call)
    tool, proposal = tool.in_environment(caller.environment), Proposal.from_json(card.frozen)
    detail = "The tool was changed, and with it the request or its rules."
    changed = Refusal("tool_changed", detail, status=409)
    try:
        today = propose(workspace, tool.prepared, card.call, proposal.arguments, proposal.customer)
        terms = terms_of(workspace, tool, shown_request(workspace, tool, today))
    except Refusal:
        raise changed from None
    if today.request != proposal.request or terms != card.terms:
        raise changed
    return Intent(workspace, caller, tool, card.call, proposal)


def void_unless_standing(workspace: Workspace, card: Approval) -> Intent | None:
    try:
        return standing_intent(workspace, card)
    except Refusal as refusal:
        close_card(card, ApprovalStatus.VOIDED, reason=refusal.detail, code=refusal.code)
        return None
