"""The inbox's views: what each holds, how many, and one page of it. Each query walks one index."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from django.db.models import F, Q, QuerySet

from apps.activity.finding import in_sectors
from apps.activity.models import Call, CallStatus
from apps.inbox import search
from apps.inbox.models import Conversation, Status
from apps.inbox.pages.base import number_in
from apps.workspaces.access import Actor

PAGE = 30
MOST_COUNTED = 99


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


def calls_in(actor: Actor, view: View) -> QuerySet[Call]:
    """Oldest first: the nearest deadline leads, and a new card pushes no other one down."""
    calls = Call.objects.filter(workspace=actor.workspace, status=view.call_status)
    if view == APPROVAL:  # Not code that only waits for a call that it made.
        calls = calls.filter(card=F("approval_id"))
    return calls.filter(in_sectors(actor)).order_by("id")


def conversations_of(calls: list[Call]) -> dict[UUID | None, Conversation]:
    return Conversation.objects.in_bulk({call.conversation_id for call in calls} - {None})


def tab_of(actor: Actor, view: View) -> Tab:
    if view.call_status:
        return Tab(view, calls_in(actor, view)[: MOST_COUNTED + 1].count())
    unread = _conversations_in(actor, view).values_list("unread", flat=True)[: MOST_COUNTED + 1]
    return Tab(view, len(unread), sum(map(bool, unread)))


def rows_of(actor: Actor, view: View, query: str, after: str) -> list[Row]:
    """One more than a page, if there is a next. A key that cannot be read gives the first."""
    if query:
        return _found(actor, query, after)
    if view.call_status:
        calls = calls_in(actor, view)
        with suppress(ValueError):
            calls = calls.filter(id__gt=UUID(after))
        return _call_rows(list(calls.defer("result", "sealed")[: PAGE + 1]))
    conversations = _conversations_in(actor, view)
    with suppress(ValueError):
        moment, key = after.split("_")
        last = datetime.strptime(moment, "%Y%m%d%H%M%S%fZ").replace(tzinfo=UTC)
        older = Q(updated_at__lt=last) | Q(id__lt=UUID(key))
        conversations = conversations.filter(older, updated_at__lte=last)
    return [
        Row(f"{each.updated_at:%Y%m%d%H%M%S%f}Z_{each.pk.hex}", each)
        for each in conversations[: PAGE + 1]
    ]


def _conversations_in(actor: Actor, view: View) -> QuerySet[Conversation]:
    newest_first = Conversation.objects.order_by("-updated_at", "-id")
    if view == MINE:  # A membership is of one workspace.
        return newest_first.filter(assignee=actor.member).exclude(status=Status.CLOSED)
    ours = newest_first.filter(workspace=actor.workspace)
    return ours.filter(status=Status.HANDED_OVER) if view == HANDED_OVER else ours


def _call_rows(calls: list[Call]) -> list[Row]:
    conversations = conversations_of(calls)
    return [Row(call.pk.hex, conversations.get(call.conversation_id), call) for call in calls]


def _found(actor: Actor, query: str, after: str) -> list[Row]:
    with suppress(ValueError):
        if rows := _with_id(actor, UUID(query)):
            return rows
    before = number_in(after) or search.NO_END
    found = search.find(actor.workspace, query, before=before, limit=PAGE + 1)
    return [Row(str(key), conversation) for key, conversation in found]


def _with_id(actor: Actor, key: UUID) -> list[Row]:
    """Our own id of a conversation, a call or a card."""
    if conversation := Conversation.objects.filter(workspace=actor.workspace, pk=key).first():
        return [Row("", conversation)]
    calls = Call.objects.filter(in_sectors(actor), workspace=actor.workspace)
    return _call_rows(list(calls.filter(pk=key) or calls.filter(card=key)))
