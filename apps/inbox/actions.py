"""What a teammate does to a conversation."""

from uuid import UUID

from django.db import transaction

from apps.activity.models import CallStatus
from apps.inbox import thread
from apps.inbox.models import Conversation, Kind, Message, Status
from apps.inbox.runs.waking import wake
from apps.tools.calls.cards import close_card
from apps.tools.models import Approval, ApprovalStatus
from apps.workspaces.access import Actor
from apps.workspaces.models import Scope
from konektor.services.errors import Refusal


@transaction.atomic
def reply(actor: Actor, conversation_id: str | UUID, text: str) -> Message:
    """Silences the agent, even in the middle of its own reply, until it is handed back."""
    conversation = _locked(actor, conversation_id)
    text = text.replace("\x00", "").replace("\r\n", "\n").strip()
    limit = actor.workspace.limits.message_characters
    if not 0 < len(text) <= limit:
        detail = f"Write a reply of 1 to {limit:,} characters (message_characters)."
        raise Refusal("invalid", detail, field="text")
    _take(actor, conversation)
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
    last_speaker = spoken.order_by("-position").values_list("kind", flat=True).first()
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


def _locked(actor: Actor, conversation_id: str | UUID) -> Conversation:
    actor.require(Scope.CONVERSE)
    return thread.access_conversation(actor, conversation_id, lock=True)


def _take(actor: Actor, conversation: Conversation) -> None:
    if not conversation.taken_over:
        thread.hand_over(conversation, f"{actor.name} took over.", by=actor.name)
