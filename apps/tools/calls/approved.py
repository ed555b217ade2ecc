"""Sends what was approved, if it still stands and its record has not changed."""

from typing import Any
from uuid import UUID

from apps.activity.models import Call, CallStatus
from apps.tools import events
from apps.tools.calls import cards, quotas
from apps.tools.calls.intents import Intent
from apps.tools.calls.lookups import look_up
from apps.tools.calls.sending import Departure, deliver, depart, finish, leases
from apps.tools.calls.verdicts import DENIED, verdict_on
from apps.tools.models import Approval, ApprovalStatus
from apps.workspaces.revisions import current_workspace
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.database import unit
from apps.workspaces.runtime.tasks import broker
from konektor.services.errors import Refusal


@broker.task("send_approved")
async def send_approved(card_id: str) -> None:
    claimed = await unit(_claim, UUID(card_id))
    if isinstance(claimed, Intent):
        with leases.hold(claimed.call.pk):
            # It was counted when it was asked for, and a full quota must not strand a yes.
            found = await look_up(claimed, counted=False)
        claimed = await unit(_claim, UUID(card_id), (claimed.proposal.values, found))
    if isinstance(claimed, Departure):
        await deliver(claimed)


def _claim(card_id: UUID, read: tuple[Any, Any] | None = None) -> Departure | Intent | None:
    """However many tasks race here, one moves the call from approved to sending.

    Gives an Intent when its record must be read first. `read` is for which values, and what came.
    """
    card = rows.one(Approval, id=card_id, lock=True)
    call = card.call = rows.one(Call, id=card.call_id)
    if call.status != CallStatus.APPROVED:
        return None
    intent = cards.void_unless_standing(current_workspace(card.workspace_id), card)
    if intent is None:
        return None
    if intent.tool.definition.lookup:
        if read is None or read[0] != intent.proposal.values:
            return intent
        if read[1] != intent.proposal.record:
            _reconsider(card, intent, read[1])
            return None
    try:
        departure = depart(intent)
    except Refusal as refusal:
        finish(call, CallStatus.FAILED, code=refusal.code, message=refusal.detail)
        return None
    approved = {"status": CallStatus.APPROVED}
    claimed = rows.update(call, only_if=approved, status=call.status, lease_until=call.lease_until)
    return departure if claimed else None


def _reconsider(card: Approval, intent: Intent, found: Any) -> None:
    call = card.call
    if isinstance(found, Refusal) and found.code == "not_found":
        finish(call, CallStatus.FAILED, code=found.code, message=found.detail)
        return
    if isinstance(found, Refusal):
        why = f"Nothing was sent, since the record could not be read again. {found.detail}"
    else:
        why, intent = "The record has changed since this was approved.", intent.with_record(found)
    quotas.lock(intent.workspace)
    verdict = verdict_on(intent.tool, call, intent.proposal)
    if verdict.denied:
        cards.close_card(card, ApprovalStatus.REJECTED, reason=verdict.why, code=DENIED.code)
        return
    contents = cards.contents(intent, verdict)
    contents["why"] = f"{why}\n{verdict.why}".strip()
    rows.update(
        card,
        status=ApprovalStatus.PENDING,
        version=card.version + 1,
        expires_at=None if verdict.draft else cards.deadline(intent.workspace),
        **contents,
    )
    status = CallStatus.DRAFT if verdict.draft else CallStatus.WAITING
    rows.update(call, status=status, decided_by="", decided_at=None, lease_until=None)
    events.card_opened.emit(card)
    events.call_waiting.emit(call)
