"""What a person does about a write whose outcome is unknown, or a card that expired."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal
from uuid import UUID

from django.db import transaction

from apps.activity.models import OPEN, Call, CallStatus
from apps.tools import events
from apps.tools.calls import cards, deciding, quotas, twins
from apps.tools.calls.intents import add_hidden, intend, set_arguments
from apps.tools.calls.proposals import propose
from apps.tools.calls.sending import finish
from apps.tools.calls.verdicts import verdict_on
from apps.tools.models import Approval, ApprovalStatus
from apps.workspaces import audit
from apps.workspaces.access import Actor, parse_id
from apps.workspaces.revisions import current_workspace
from apps.workspaces.runtime import rows
from konektor.services.errors import Conflict, Missing, Refusal

Settlement = Literal["happened", "did_not_happen", "send_again"]

_ENDINGS = {
    "happened": (CallStatus.SUCCEEDED, "", "The team has confirmed that it went through."),
    "did_not_happen": (
        CallStatus.FAILED,
        "did_not_happen",
        "The team found that it did not arrive.",
    ),
    "send_again": (CallStatus.FAILED, "resent", "It was sent again as a new call."),
}


@transaction.atomic
def settle(actor: Actor, call_id: str | UUID, verdict: Settlement) -> Call:
    """Gives the call, or for `send_again` the new one."""
    call = rows.first(
        Call, id=parse_id(call_id, "call"), workspace_id=actor.workspace.pk, lock=True
    )
    if call is None or not actor.covers(call.sector):
        raise Missing("call")
    deciding.check_may_decide(actor, call)
    if call.status != CallStatus.UNKNOWN:
        raise Conflict("already_settled", f"This call is no longer in doubt: it is {call.status}.")
    status, code, words = _ENDINGS[verdict]
    finish(
        call,
        status,
        code=code,
        message="",
        note=f"{call.note} {words}".strip(),
        settled_by=actor.name,
    )
    audit.record(actor, "settled", call, after={"verdict": verdict})
    return _send_again(actor, call) if verdict == "send_again" else call


@transaction.atomic
def reopen(actor: Actor, card_id: str | UUID) -> Approval:
    """A new card with the values of an expired one."""
    expired = deciding.access_card(actor, card_id, lock=True)
    deciding.check_may_decide(actor, expired.call)
    if expired.status != ApprovalStatus.EXPIRED:
        raise Conflict("not_expired", "Only a card that has expired can be reopened.")
    if expired.call.parent_id:
        raise Conflict(
            "made_by_code", "The code that asked for this has ended. Run its tool again."
        )
    if twins.follower_of(expired.call):
        raise Conflict("already_reopened", "This card has already been reopened.")
    return _new_card(expired.call, expired)


def _send_again(actor: Actor, call: Call) -> Call:
    old = Approval.objects.filter(call=call).select_related("call").first()
    card = _new_card(call, old)
    # Settling counts as a yes only if the request is the very one that the old card showed.
    with suppress(Refusal):
        if old and card.twin is None:
            cards.standing_intent(current_workspace(call.workspace_id), old)
            card = deciding.approve(actor, card.pk)
    return card.call


def _new_card(earlier: Call, old: Approval | None) -> Approval:
    workspace = current_workspace(earlier.workspace_id)
    caller, tool = cards.present_rights(workspace, earlier)
    arguments = earlier.unmasked("arguments")
    intent = intend(workspace, caller, tool, arguments)
    call = intent.call
    call.follows, call.parent_id = earlier.pk, earlier.parent_id
    call.record_digest = earlier.record_digest
    add_hidden(call, earlier.hidden)
    set_arguments(call, tool, arguments)
    if earlier.code == "resent":  # Under the same key, an API that has it already can tell.
        call.sent_as = earlier.sent_as or earlier.pk
    proposal = propose(workspace, intent.tool.prepared, call, arguments, caller.customer)
    intent = replace(intent, proposal=proposal).with_record(old.frozen["record"] if old else None)
    quota = quotas.lock(workspace)
    twin = twins.find(intent)
    if twin and twin.status in OPEN:
        raise Conflict("already_open", "The same request is already waiting or being sent.")
    quotas.take(quota, workspace, intent.tool, call)
    verdict = verdict_on(intent.tool, call, intent.proposal)
    if verdict.denied:
        raise Refusal("rule_denied", f"The rules no longer allow this. {verdict.why}")
    card = cards.open_card(intent, verdict, twin=twin)
    events.call_waiting.emit(call)
    return card
