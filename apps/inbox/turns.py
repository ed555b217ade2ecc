"""What came of one customer message, for a sender who waits for it."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q

from apps.activity.models import UNDER_WAY, Call, CallStatus
from apps.inbox.models import Conversation, Kind, Message, Status
from apps.tools.models import Approval
from apps.workspaces.runtime import live, rows
from apps.workspaces.runtime.database import unit

_BY_THE_AGENT = Q(kind__in=(Kind.AGENT, Kind.NOTICE))


@dataclass(frozen=True, slots=True)
class Turn:
    status: str
    replies: list[str]
    approvals: list[UUID]


def read_turn(conversation_id: UUID, position: int) -> Turn:
    status = rows.one(Conversation, id=conversation_id).status
    later = rows.select(
        Message,
        _BY_THE_AGENT,
        conversation_id=conversation_id,
        position__gt=position,
        answers__gte=position,
        order_by="position",
        limit=10,
    )
    # Only the first run that had read the message answered it.
    replies = [message.text for message in later if message.answers == later[0].answers]
    waiting = []
    if status != Status.ANSWERED:
        waiting = rows.select(
            Call, conversation_id=conversation_id, status=CallStatus.WAITING, order_by="id"
        )
    return Turn(
        status,
        replies,
        list(dict.fromkeys(call.approval_id for call in waiting if call.approval_id)),
    )


async def wait_for_turn(conversation_id: UUID, position: int, seconds: float) -> Turn:
    return await live.wait_for(
        conversation_id,
        lambda: unit(read_turn, conversation_id, position),
        done=lambda turn: turn.status != Status.WORKING,
        worth_a_look=lambda notice: notice["status"] != Status.WORKING,
        seconds=seconds,
    )


def is_followed_up(card: Approval) -> bool:
    """Whether its call has ended, and any agent that asked has had its say. Refreshes the card."""
    call = card.call = rows.one(Call, id=card.call_id)
    if call.status not in (*UNDER_WAY, CallStatus.SUCCEEDED):  # It may be void, or asking again.
        card.refresh_from_db()
        card.call = call
    asker = rows.one(Call, id=call.parent_id) if call.parent_id else call
    if call.status in UNDER_WAY or asker.status in UNDER_WAY:
        return False
    working = call.conversation_id and rows.first(
        Conversation, id=call.conversation_id, status=Status.WORKING
    )
    return not working


async def wait_for_follow_up(card: Approval, seconds: float) -> None:
    await live.wait_for(
        card.call.conversation_id or card.call.parent_id or card.call_id,
        lambda: unit(is_followed_up, card),
        done=bool,
        may_be_done=card.call.status not in UNDER_WAY,
        worth_a_look=lambda notice: notice["status"] != Status.WORKING,
        seconds=seconds,
    )
