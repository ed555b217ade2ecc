"""Sends what was approved, if it still stands and its record has not changed."""

import asyncio
from uuid import UUID

from apps.activity.models import Call, CallStatus
from apps.tools import events
from apps.tools.calls import cards, quotas, records
from apps.tools.calls.intents import Intent
from apps.tools.calls.lookups import look_up
from apps.tools.calls.records import Reading
from apps.tools.calls.sending import Departure, deliver, depart, finish, leases
from apps.tools.calls.verdicts import DENIED, verdict_on
from apps.tools.models import Approval, ApprovalStatus
from apps.workspaces.revisions import current_workspace
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.database import unit
from apps.workspaces.runtime.tasks import broker
from konektor.services.errors import Refusal

REREAD_SECONDS = 0.25


@broker.task("send_approved")
async def send_approved(card_id: str) -> None:
    claimed, pause = await unit(_claim, UUID(card_id)), 0.0
    while isinstance(claimed, Intent):
        with leases.hold(claimed.call.pk):
            await asyncio.sleep(pause)
            # It was counted when it was asked for, and a full quota must not strand a yes.
            reading = await look_up(claimed, counted=False)
        claimed = await unit(_claim, UUID(card_id), reading)
        pause = min(2 * pause + REREAD_SECONDS, 20 * REREAD_SECONDS)
    if claimed:
        await deliver(claimed)


def _claim(card_id: UUID, reading: Reading | None = None) -> Departure | Intent | None:
    """However many tasks race here, one moves the call from approved to sending.

    Gives an Intent when its record must be read first, or again.
    """
    card = rows.one(Approval, id=card_id, lock=True)
    call = card.call = rows.one(Call, id=card.call_id)
    if call.status != CallStatus.APPROVED:
        return None
    intent = cards.void_unless_standing(current_workspace(card.workspace_id), card)
    if intent is None:
        return None
    if intent.tool.definition.lookup:
        if reading is None or reading.values != intent.proposal.values:
            return intent
        quotas.lock(intent.workspace)
        if reading.refusal is None and records.is_stale(reading, call):
            return intent
        if why := _doubt(intent, reading):
            _reconsider(card, intent, reading, why)
            return None
        rows.update(call, record_digest=reading.record_digest)
    try:
        departure = depart(intent)
    except Refusal as refusal:
        finish(call, CallStatus.FAILED, code=refusal.code, message=refusal.detail)
        return None
    approved = {"status": CallStatus.APPROVED}
    claimed = rows.update(call, only_if=approved, status=call.status, lease_until=call.lease_until)
    return departure if claimed else None


def _doubt(intent: Intent, reading: Reading) -> str:
    if reading.refusal:
        return f"Nothing was sent: the record could not be read again. {reading.refusal.detail}"
    if reading.record != intent.proposal.record:
        return "The record has changed since this was approved."
    if records.is_in_doubt(reading, intent.call):
        return "Since this was approved, another change to this record has an unknown outcome."
    return ""


def _reconsider(card: Approval, intent: Intent, reading: Reading, why: str) -> None:
    call, refusal = card.call, reading.refusal
    if refusal and refusal.code != "lookup_failed":
        finish(call, CallStatus.FAILED, code=refusal.code, message=refusal.detail)
        return
    intent = intent if refusal else intent.with_record(reading.record)
    verdict = verdict_on(intent.tool, call, intent.proposal)
    if verdict.denied:
        cards.close_card(card, ApprovalStatus.REJECTED, reason=verdict.why, code=DENIED.code)
        return
    rows.update(
        card,
        status=ApprovalStatus.PENDING,
        version=card.version + 1,
        expires_at=None if verdict.draft else cards.deadline(intent.workspace),
        **cards.contents(intent, verdict.asking(why)),
    )
    status = CallStatus.DRAFT if verdict.draft else CallStatus.WAITING
    rows.update(call, status=status, decided_by="", decided_at=None, lease_until=None)
    events.card_opened.emit(card)
    events.call_waiting.emit(call)
