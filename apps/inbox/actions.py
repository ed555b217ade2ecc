"""What a teammate does to a conversation."""

from uuid import UUID

from django.db import transaction
from django.db.models.functions import Coalesce

from apps.activity.models import CallStatus
from apps.inbox import away, events, thread
from apps.inbox.models import Conversation, Kind, Message, Status
from apps.inbox.runs.waking import wake
from apps.tools.calls.cards import close_card
from apps.tools.models import Approval, ApprovalStatus
from apps.workspaces.access import Actor, fetch
from apps.workspaces.models import Membership, Scope
from apps.workspaces.runtime import rows
from konektor.services.errors import Refusal


@transaction.atomic
def reply(actor: Actor, conversation_id: str | UUID, text: str) -> Message:
    """Silences the agent, even in the middle of its own reply, until it is handed back."""
    conversation = _locked(actor, conversation_id)
    text = typed_text(actor, text, "reply")
    _take(actor, conversation)
    conversation.unread = 0
    conversation.told_back_at = away.back_at(actor.workspace)  # Someone is here after all.
    message = thread.add(conversation, Kind.STAFF, text, author=actor.name)
    thread.save(conversation)
    return message


@transaction.atomic
def take_over(actor: Actor, conversation_id: str | UUID) -> Conversation:
    conversation = _locked(actor, conversation_id)
    _take(actor, conversation)
    thread.save(conversation)
    return conversation


@transaction.atomic
def hand_back(actor: Actor, conversation_id: str | UUID) -> Conversation:
    """The agent answers at once if the customer spoke last. It also reopens a closed one."""
    conversation = _locked(actor, conversation_id)
    if conversation.status not in (Status.HANDED_OVER, Status.CLOSED):
        return conversation
    spoken = conversation.messages.filter(kind__in=(Kind.CUSTOMER, Kind.AGENT, Kind.STAFF))
    # In the model's order: a reply comes right after the last message that it had read.
    latest_first = spoken.order_by(Coalesce("answers", "position").desc(), "-position")
    last_speaker = latest_first.values_list("kind", flat=True).first()
    thread.add(
        conversation, Kind.EVENT, f"{actor.name} handed this to the agent.", author=actor.name
    )
    conversation.taken_over = False
    thread.rest(conversation)
    if last_speaker == Kind.CUSTOMER:
        wake(actor.workspace, conversation)
    thread.save(conversation)
    return conversation


@transaction.atomic
def close(actor: Actor, conversation_id: str | UUID) -> Conversation:
    """Voids its waiting cards. The customer's next message opens it again, with the agent."""
    conversation = _locked(actor, conversation_id)
    if conversation.status == Status.CLOSED:
        return conversation
    conversation.taken_over = False
    thread.rest(conversation, Status.CLOSED)
    thread.add(conversation, Kind.EVENT, f"{actor.name} closed this.", author=actor.name)
    thread.save(conversation)
    waiting = Approval.objects.filter(
        call__conversation_id=conversation.pk, call__status=CallStatus.WAITING
    )
    for card in waiting.select_related("call"):
        close_card(
            card, ApprovalStatus.VOIDED, by=actor.name, reason="The conversation was closed."
        )
    conversation.refresh_from_db()
    return conversation


@transaction.atomic
def reopen(actor: Actor, conversation_id: str | UUID) -> Conversation:
    """It comes back to the team, not to the agent."""
    conversation = _locked(actor, conversation_id)
    if conversation.status == Status.CLOSED:
        _take(actor, conversation, "reopened this")
        thread.save(conversation)
    return conversation


@transaction.atomic
def add_note(actor: Actor, conversation_id: str | UUID, text: str) -> Message:
    conversation = _locked(actor, conversation_id)
    note = thread.add(conversation, Kind.NOTE, typed_text(actor, text, "note"), author=actor.name)
    thread.save(conversation)
    return note


@transaction.atomic
def assign(actor: Actor, conversation_id: str | UUID, member_id: str | UUID | None) -> Conversation:
    """Says whose it is, or with no member that it is nobody's. The agent carries on."""
    conversation = _locked(actor, conversation_id)
    member = fetch(actor, Membership, member_id) if member_id else None
    if conversation.assignee_id != (member.pk if member else None):
        conversation.assignee = member
        whom = "themselves" if member and member == actor.member else member or "nobody"
        event = f"{actor.name} assigned this to {whom}."
        thread.add(conversation, Kind.EVENT, event, author=actor.name)
        thread.save(conversation)
    return conversation


@transaction.atomic
def mark_read(actor: Actor, conversation_id: str | UUID, position: int) -> None:
    """For the whole team, up to the message that was on screen. It keeps its place in lists."""
    conversation = _locked(actor, conversation_id)
    later = conversation.messages.filter(kind=Kind.CUSTOMER, position__gt=position).count()
    if later < conversation.unread:
        rows.update(conversation, unread=later)
        events.conversation_changed.emit(conversation)


def typed_text(actor: Actor, text: str, what: str) -> str:
    text = text.replace("\x00", "").replace("\r\n", "\n").strip()
    limit = actor.workspace.limits.message_characters
    if not 0 < len(text) <= limit:
        detail = f"Write a {what} of 1 to {limit:,} characters (message_characters)."
        raise Refusal("invalid", detail, field="text")
    return text


def _locked(actor: Actor, conversation_id: str | UUID) -> Conversation:
    actor.require(Scope.CONVERSE)
    return thread.access_conversation(actor, conversation_id, lock=True)


def _take(actor: Actor, conversation: Conversation, did: str = "took over") -> None:
    if conversation.assignee_id is None:
        conversation.assignee = actor.member
    if not conversation.taken_over:
        thread.hand_over(conversation, f"{actor.name} {did}.", "teammate", by=actor.name)
