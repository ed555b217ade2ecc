"""The inbox's views: what each holds, how many, and one page of it. Each query walks one index."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from django.db.models import F, Q

from apps.activity.finding import in_sectors
from apps.activity.ids import FIRST_ID
from apps.activity.models import Call, CallStatus
from apps.inbox import search
from apps.inbox.models import Conversation, Status
from apps.inbox.pages.base import number_in
from apps.workspaces.access import Actor
from apps.workspaces.runtime import rows

PAGE = 30
MOST_COUNTED = 99
NEWEST = "-updated_at -id"


@dataclass(frozen=True)
class View:
    slug: str
    title: str
    when_empty: str
    call_status: CallStatus | None = None  # Set where it lists calls, not conversations.


APPROVAL = View("approval", "Needs approval", "Nothing needs approval.", CallStatus.WAITING)
UNKNOWN = View("unknown", "Outcome unknown", "Every outcome is known.", CallStatus.UNKNOWN)
DRAFTS = View("drafts", "Drafts", "There are no drafts.", CallStatus.DRAFT)
HANDED_OVER = View("handed-over", "Handed over", "Nobody is waiting for the team.")
MINE = View("mine", "Mine", "Nothing is assigned to you.")
ALL = View("all", "All", "There are no conversations yet.")
VIEWS = {view.slug: view for view in (APPROVAL, UNKNOWN, DRAFTS, HANDED_OVER, MINE, ALL)}


@dataclass(frozen=True)
class Tab:
    view: View
    count: int
    unread: int = 0


@dataclass(frozen=True)
class Row:
    key: str  # The next page starts after it.
    conversation: Conversation | None
    call: Call | None = None


def calls_in(actor: Actor, view: View, limit: int, after: UUID = FIRST_ID) -> list[Call]:
    """Oldest first: the nearest deadline leads, and a new card pushes no other one down."""
    wanted, ours = _of_calls(actor, view), actor.workspace.pk
    return rows.select(Call, wanted, workspace_id=ours, id__gt=after, order_by="id", limit=limit)


def conversations_of(calls: list[Call]) -> dict[UUID | None, Conversation]:
    return rows.in_bulk(Conversation, {call.conversation_id for call in calls} - {None})


def tab_of(actor: Actor, view: View) -> Tab:
    limit = MOST_COUNTED + 1
    if view.call_status:
        wanted, ours = _of_calls(actor, view), actor.workspace.pk
        return Tab(view, len(rows.column(Call, "status", wanted, workspace_id=ours, limit=limit)))
    wanted, whose = _of_conversations(actor, view)
    unread = rows.column(Conversation, "unread", wanted, order_by=NEWEST, limit=limit, **whose)
    return Tab(view, len(unread), sum(map(bool, unread)))


def counted(number: int) -> str:
    return f"{MOST_COUNTED}+" if number > MOST_COUNTED else str(number)


def rows_of(actor: Actor, view: View, query: str, after: str) -> list[Row]:
    """One more than a page, if there is a next. A key that cannot be read gives the first."""
    if query:
        return _found(actor, query, after)
    if view.call_status:
        start = FIRST_ID
        with suppress(ValueError):
            start = UUID(after)
        return _call_rows(calls_in(actor, view, PAGE + 1, start))
    wanted, whose = _of_conversations(actor, view)
    conversations = Conversation.objects.filter(wanted, **whose).order_by(*NEWEST.split())
    with suppress(ValueError):
        moment, key = after.split("_")
        last = datetime.strptime(moment, "%Y%m%d%H%M%S%fZ").replace(tzinfo=UTC)
        older = Q(updated_at__lt=last) | Q(id__lt=UUID(key))
        conversations = conversations.filter(older, updated_at__lte=last)
    return [
        Row(f"{each.updated_at:%Y%m%d%H%M%S%f}Z_{each.pk.hex}", each)
        for each in conversations[: PAGE + 1]
    ]


def _of_calls(actor: Actor, view: View) -> Q:
    wanted = Q(status=view.call_status) & in_sectors(actor)
    # Not code that only waits for a call that it made.
    return wanted & Q(card=F("approval_id")) if view == APPROVAL else wanted


def _of_conversations(actor: Actor, view: View) -> tuple[Q, dict[str, Any]]:
    if view == MINE:  # A membership is of one workspace.
        return ~Q(status=Status.CLOSED), {"assignee_id": actor.member and actor.member.pk}
    wanted = Q(status=Status.HANDED_OVER) if view == HANDED_OVER else Q()
    return wanted, {"workspace_id": actor.workspace.pk}


def _call_rows(calls: list[Call]) -> list[Row]:
    conversations = conversations_of(calls)
    return [Row(call.pk.hex, conversations.get(call.conversation_id), call) for call in calls]


def _found(actor: Actor, query: str, after: str) -> list[Row]:
    with suppress(ValueError):
        if exact := _with_id(actor, UUID(query)):
            return exact
    before = number_in(after) or search.NO_END
    found = search.find(actor.workspace, query, before=before, limit=PAGE + 1)
    return [Row(str(key), conversation) for key, conversation in found]


def _with_id(actor: Actor, key: UUID) -> list[Row]:
    """Our own id of a conversation, a call or a card."""
    if conversation := Conversation.objects.filter(workspace=actor.workspace, pk=key).first():
        return [Row("", conversation)]
    calls = Call.objects.filter(in_sectors(actor), workspace=actor.workspace)
    return _call_rows(list(calls.filter(pk=key) or calls.filter(card=key)))
