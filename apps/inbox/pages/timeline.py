"""One conversation as the team sees it: messages, notes and calls in the order they happened."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Q

from apps.activity.finding import in_sectors
from apps.activity.models import Call, CallStatus
from apps.agents.roster import roster_of
from apps.inbox.models import Conversation, Kind, Message
from apps.inbox.pages.cards import NEEDS_A_PERSON, Shown, show
from apps.workspaces.access import Actor

WINDOW = 100
MOST_CALLS = 400


@dataclass(frozen=True)
class Timeline:
    conversation: Conversation
    agent_name: str
    entries: list[Message | Shown]
    waiting: list[Shown]
    earlier: int | None  # The last position of the page before, if there is one.
    is_latest: bool

    @property
    def has_waiting_card(self) -> bool:
        return any(each.call.status == CallStatus.WAITING for each in self.waiting)


def timeline_of(
    actor: Actor, conversation: Conversation, *, until: int | None = None, focus: Call | None = None
) -> Timeline:
    """The latest page also holds `focus`, and whatever still needs a person, however old."""
    end = min(until or conversation.length, conversation.length)
    # The start moves in strides, so that a new message does not drop one that is being read.
    start = max(0, (end - WINDOW // 2) // WINDOW * WINDOW)
    stored = conversation.messages.filter(position__gte=start, position__lte=end).defer("step")
    messages = list(stored.order_by("position"))
    is_latest = end == conversation.length

    wanted = Q(created_at__gt=messages.pop(0).created_at) if start else Q(pk__isnull=False)
    if is_latest:
        wanted |= Q(status__in=NEEDS_A_PERSON) | Q(pk=focus.pk if focus else None)
    else:
        wanted &= Q(created_at__lte=messages[-1].created_at)
    calls = Call.objects.filter(in_sectors(actor), wanted, conversation_id=conversation.pk)
    shown = show(actor, list(calls.defer("sealed").order_by("-id")[:MOST_CALLS])[::-1])

    said = [message for message in messages if message.kind not in (Kind.STEP, Kind.OUTCOME)]
    sides: list[Sequence[Message | Shown]] = [said, shown]
    agent = roster_of(actor.workspace).by_id.get(conversation.agent_id)
    return Timeline(
        conversation,
        agent.row.name if agent else "",
        list(heapq.merge(*sides, key=lambda entry: entry.created_at)),
        [each for each in shown if each.needs_a_person],
        start or None,
        is_latest,
    )
