"""Reading and writing one conversation. Take its lock, add messages, then save once."""

from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from apps.activity.models import UNDER_WAY, Call, CallStatus
from apps.inbox import events
from apps.inbox.models import ROLES, Conversation, Kind, Message, Status
from apps.workspaces.access import Actor, parse_id
from apps.workspaces.runtime import rows
from konektor.services.errors import Missing

_AWAITED = Q(status__in=(CallStatus.WAITING, *UNDER_WAY), approval_id__isnull=False)
_CHANGING = (
    *("agent_id", "customer", "status", "taken_over", "length", "preview"),
    *("assignee_id", "unread", "told_back_at"),  # The team's.
    *("run_token", "lease_until", "due", "answered", "steps_used", "lapses"),  # The run's.
)


def access_conversation(
    actor: Actor, conversation_id: str | UUID, *, lock: bool = False
) -> Conversation:
    key = parse_id(conversation_id, "conversation")
    found = rows.first(Conversation, id=key, workspace_id=actor.workspace.pk, lock=lock)
    if found is None:
        raise Missing("conversation")
    return found


def add(conversation: Conversation, kind: Kind, text: str = "", **fields: Any) -> Message:
    conversation.length += 1
    if kind == Kind.CUSTOMER:
        conversation.unread += 1
    place = {"conversation_id": conversation.pk, "position": conversation.length}
    message = rows.new(Message, kind=kind, text=text, **place, **fields)
    message._state.fields_cache["conversation"] = conversation
    if kind in ROLES:
        conversation.preview = message.gist[:200]
    events.message_added.emit(rows.insert(message))
    return message


def save(conversation: Conversation) -> None:
    present = vars(conversation)
    values = {name: present[name] for name in _CHANGING}
    rows.update(conversation, updated_at=timezone.now(), **values)
    events.conversation_changed.emit(conversation)


def rest(conversation: Conversation, status: str | None = None) -> None:
    """Ends any run: whatever it tries to store from now on is dropped."""
    if status is None:
        waiting = rows.first(Call, _AWAITED, conversation_id=conversation.pk)
        status = Status.WAITING_APPROVAL if waiting else Status.ANSWERED
    conversation.status = status
    conversation.run_token = conversation.lease_until = None
    conversation.due = False


def hand_over(
    conversation: Conversation, why: str, cause: str, *, by: str = "", summary: str = ""
) -> None:
    conversation.taken_over = True
    rest(conversation, Status.HANDED_OVER)
    add(conversation, Kind.EVENT, why, author=by)
    events.handed_over.emit(conversation)
    events.came_to_team.emit(events.Arrival(conversation, cause, summary))


def leave_to_team(conversation: Conversation) -> None:
    """No agent answers it. Unlike after a hand-over, one that is switched on again will."""
    is_new = conversation.status != Status.HANDED_OVER and not conversation.taken_over
    rest(conversation, Status.HANDED_OVER)
    if is_new:
        events.came_to_team.emit(events.Arrival(conversation, "auto_reply_off"))
