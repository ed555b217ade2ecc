"""A person's decision on a card."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.activity.models import Call, CallStatus
from apps.tools import events
from apps.tools.calls import cards, quotas, twins
from apps.tools.calls.approved import send_approved
from apps.tools.calls.intents import set_arguments
from apps.tools.calls.proposals import propose
from apps.tools.calls.verdicts import verdict_on
from apps.tools.models import Approval, ApprovalStatus
from apps.workspaces.access import Actor, parse_id
from apps.workspaces.models import Membership, Scope
from apps.workspaces.revisions import current_workspace
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.sweeper import lease_end
from apps.workspaces.runtime.tasks import enqueue
from konektor.services import jsontext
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
def approve(
    actor: Actor,
    card_id: str | UUID,
    *,
    arguments: Mapping[str, Any] | None = None,
    version: int | None = None,
) -> Approval:
    """One yes, to the edited values if there are any. A card is pending until it has enough."""
    card = _open_to(actor, card_id, version)
    twin_id = card.twin_id
    if arguments:
        _edit(actor, card, arguments)
    # An edit can turn out to repeat an earlier write, which its editor has not seen yet.
    if card.twin_id not in (None, twin_id):
        return card
    names = _yes_from(actor, card)
    if len(names) < card.needed:
        return card
    rows.update(card, status=ApprovalStatus.APPROVED)
    rows.update(
        card.call,
        status=CallStatus.APPROVED,
        decided_by=" and ".join(names),
        decided_at=timezone.now(),
        lease_until=lease_end(),  # If the task is lost, the sweeper queues it again.
    )
    events.card_closed.emit(card)
    enqueue(send_approved, str(card.pk))
    return card


@transaction.atomic
def edit(
    actor: Actor, card_id: str | UUID, arguments: Mapping[str, Any], version: int | None = None
) -> Approval:
    card = _open_to(actor, card_id, version)
    _edit(actor, card, arguments)
    return card


@transaction.atomic
def reject(actor: Actor, card_id: str | UUID, reason: str = "") -> Approval:
    card = _open_to(actor, card_id)
    cards.close_card(card, ApprovalStatus.REJECTED, by=actor.name, reason=reason)
    return card


def check_may_decide(actor: Actor, call: Call) -> None:
    actor.require(Scope.DECIDE)
    actor.require_environment(call.environment)
    if actor.key and actor.key.pk == call.caller_id:
        raise Forbidden(
            "own_call", "A key cannot decide its own call. Use another key, or the inbox."
        )


def _open_to(actor: Actor, card_id: str | UUID, version: int | None = None) -> Approval:
    card = access_card(actor, card_id, lock=True)
    check_may_decide(actor, card.call)
    lapsed = card.expires_at is not None and card.expires_at <= timezone.now()
    if card.status != ApprovalStatus.PENDING or lapsed:
        status = ApprovalStatus.EXPIRED if card.status == ApprovalStatus.PENDING else card.status
        by = f" by {card.call.decided_by}" if status in ("approved", "rejected") else ""
        raise Conflict("approval_closed", f"This card is closed: it was {status}{by}.")
    if version not in (None, card.version):
        raise Conflict("card_changed", "This card has changed since you saw it. Read it again.")
    return card


def _yes_from(actor: Actor, card: Approval) -> list[str]:
    """The names of all who have said yes. Of two people, each is a member, here and now."""
    if card.needed == 1:
        return [actor.name]
    approvers = {approver["id"]: approver for approver in card.approvers}
    if actor.member:
        approvers[str(actor.member.pk)] = {"id": str(actor.member.pk), "name": actor.name}
    members = Membership.objects.filter(pk__in=approvers).select_related("workspace", "user")
    present = {str(m.pk) for m in members if Actor.of_member(m).covers(card.call.sector)}
    rows.update(card, approvers=[one for key, one in approvers.items() if key in present])
    if len(card.approvers) < card.needed:
        events.card_changed.emit(card)
    return [approver["name"] for approver in card.approvers]


def _edit(actor: Actor, card: Approval, changes: Mapping[str, Any]) -> None:
    """Null removes a value. A masked one that is sent back unchanged keeps what it hides."""
    workspace, call = current_workspace(card.workspace_id), card.call
    intent = cards.standing_intent(workspace, card)
    before = intent.proposal
    edits = {n: v for n, v in changes.items() if n not in call.arguments or v != call.arguments[n]}
    edited = propose(
        workspace, intent.tool.prepared, call, before.arguments | edits, before.customer
    )
    if edited.arguments == before.arguments:
        return
    if call.parent_id:  # Which of its values are the customer's, only the code knows.
        raise Refusal(
            "made_by_code", "Code made this request, so it can only be approved or rejected."
        )
    # The record is read again before sending, and the card asks again if it is another.
    intent = replace(intent, proposal=replace(edited, record=before.record))
    quotas.lock(workspace)
    verdict = verdict_on(intent.tool, call, intent.proposal)
    if verdict.denied:
        raise Refusal("rule_denied", f"The rules do not allow these values. {verdict.why}")

    digest = twins.digest_of(call, edited)
    twin = twins.with_digest(digest, besides=call) if call.is_write else None
    set_arguments(call, intent.tool, edited.arguments)
    note = f"A teammate edited this request. Its values became: {jsontext.dumps(call.arguments)}"
    rows.update(call, arguments=call.arguments, sealed=call.sealed, edited_digest=digest, note=note)
    contents = cards.contents(intent, verdict)
    contents["why"] = f"{actor.name} edited the values.\n{verdict.why}".strip()
    rows.update(
        card, version=card.version + 1, twin_id=twin.pk if twin else card.twin_id, **contents
    )
    events.card_changed.emit(card)
