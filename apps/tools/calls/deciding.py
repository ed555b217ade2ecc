"""A person's decision on a card, and sending what they approved."""

from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.activity.models import Call, CallStatus
from apps.tools import events
from apps.tools.calls import cards
from apps.tools.calls.proposals import Proposal
from apps.tools.calls.sending import Departure, deliver, depart, finish
from apps.tools.models import Approval, ApprovalStatus
from apps.workspaces.access import Actor, parse_id
from apps.workspaces.models import Scope
from apps.workspaces.revisions import current_workspace
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.database import unit
from apps.workspaces.runtime.sweeper import lease_end
from apps.workspaces.runtime.tasks import broker, enqueue
from konektor.services.errors import Conflict, Forbidden, Missing, Refusal


def visible_cards(actor: Actor) -> QuerySet[Approval]:
    found = Approval.objects.filter(workspace=actor.workspace).select_related("call")
    return found.filter(call__sector__in=["", *actor.sectors]) if actor.sectors else found


def access_card(actor: Actor, card_id: str | UUID, *, lock: bool = False) -> Approval:
    key = parse_id(card_id, "approval")
    card = rows.first(Approval, id=key, workspace_id=actor.workspace.pk, lock=lock)
    if card is not None:
        card.call = rows.one(Call, id=card.call_id)
        if actor.covers(card.call.sector):
            return card
    raise Missing("approval")


@transaction.atomic
def approve(actor: Actor, card_id: str | UUID) -> Approval:
    card = _open_to(actor, card_id)
    rows.update(card, status=ApprovalStatus.APPROVED)
    rows.update(
        card.call,
        status=CallStatus.APPROVED,
        decided_by=actor.name,
        decided_at=timezone.now(),
        lease_until=lease_end(),  # If the task is lost, the sweeper queues it again.
    )
    events.card_closed.emit(card)
    enqueue(send_approved, str(card.pk))
    return card


@transaction.atomic
def reject(actor: Actor, card_id: str | UUID, reason: str = "") -> Approval:
    card = _open_to(actor, card_id)
    cards.close_card(card, ApprovalStatus.REJECTED, by=actor.name, reason=reason)
    return card


def _open_to(actor: Actor, card_id: str | UUID) -> Approval:
    actor.require(Scope.DECIDE)
    card = access_card(actor, card_id, lock=True)
    if actor.key and actor.key.pk == card.call.caller_id:
        raise Forbidden(
            "own_call", "A key cannot decide its own call. Use another key, or the inbox."
        )
    lapsed = card.expires_at is not None and card.expires_at <= timezone.now()
    if card.status != ApprovalStatus.PENDING or lapsed:
        status = ApprovalStatus.EXPIRED if card.status == ApprovalStatus.PENDING else card.status
        by = f" by {card.call.decided_by}" if status in ("approved", "rejected") else ""
        raise Conflict("approval_closed", f"This card is closed: it was {status}{by}.")
    return card


@broker.task("send_approved")
async def send_approved(card_id: str) -> None:
    if departure := await unit(_claim, UUID(card_id)):
        await deliver(departure)


def _claim(card_id: UUID) -> Departure | None:
    """However many tasks race here, one moves the call from approved to sending."""
    card = rows.one(Approval, id=card_id, lock=True)
    call = card.call = rows.one(Call, id=card.call_id)
    if call.status != CallStatus.APPROVED:
        return None
    workspace = current_workspace(card.workspace_id)
    tool = cards.void_unless_standing(workspace, card)
    if tool is None:
        return None
    try:
        departure = depart(workspace, tool, call, Proposal.from_json(card.frozen).request)
    except Refusal as refusal:
        finish(call, CallStatus.FAILED, code=refusal.code, message=refusal.detail)
        return None
    still_approved = {"status": CallStatus.APPROVED}
    if not rows.update(
        call, only_if=still_approved, status=call.status, lease_until=call.lease_until
    ):
        return None
    return departure
