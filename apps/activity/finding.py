"""Activity's filters, one page at a time. No page counts rows, and none searches for long."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet

from apps.activity import tallies
from apps.activity.ids import FIRST_ID, LAST_ID, id_at, moment_of
from apps.activity.models import Call, Sighting
from apps.workspaces.access import Actor, parse_id
from apps.workspaces.models import Scope, Workspace
from apps.workspaces.runtime import rows
from konektor.services.errors import Missing

WINDOW = 5_000  # The most calls that one query looks through.
FEWEST_WINDOWS = 4
SEARCH_SECONDS = 0.08
NEWEST_NAMED = 1_000

_NAMED = ("person", "tool")  # The filters that have sightings, the rarer first.
_HOUR = timedelta(hours=1)

# The app that keeps conversations says which ones go by a name or an id.
conversation_finders: list[Callable[[Workspace, str], list[UUID]]] = []


@dataclass(frozen=True, slots=True)
class Page:
    ids: list[UUID]  # Newest first. It is short when the search ran out of time.
    before: UUID | None  # Where the next page starts, if there may be one.


def in_sectors(actor: Actor) -> Q:
    return Q(sector__in=["", *actor.sectors]) if actor.sectors else Q()


def own_among(actor: Actor, calls: QuerySet[Call]) -> QuerySet[Call]:
    return calls.filter(caller_id=actor.key.pk, parent_id=None) if actor.key else calls.none()


def access_call(actor: Actor, call_id: str | UUID) -> Call:
    call = rows.first(Call, id=parse_id(call_id, "call"), workspace_id=actor.workspace.pk)
    if call and (is_own(actor, call) or (actor.may(Scope.READ) and actor.covers(call.sector))):
        return call
    raise Missing("call")


def is_own(actor: Actor, call: Call) -> bool:
    """Not a look-up, nor a call that code made: those can show what the key may not see."""
    return actor.key is not None and actor.key.pk == call.caller_id and call.parent_id is None


def known_names(actor: Actor) -> dict[str, list[str]]:
    """The tools and the people that the actor's calls name."""
    ours = Q(workspace=actor.workspace) & in_sectors(actor)
    names = {(kind, name) for kind in _NAMED for name in _sighted(actor, kind)}
    uncounted = Call.objects.filter(ours, pk__gt=tallies.progress().calls).order_by("-pk")
    for call in tallies.call_facts(uncounted, NEWEST_NAMED):
        names.update(tallies.names_in(call))
    return {
        kind: sorted((name for its, name in names if its == kind), key=str.casefold)
        for kind in _NAMED
    }


def _sighted(actor: Actor, kind: str) -> Iterator[str]:
    """Hops from name to name in the index, where DISTINCT would read every hour of each."""
    where: dict[str, Any] = {"workspace_id": actor.workspace.pk, "kind": kind}
    name = ""
    while one := rows.first(Sighting, in_sectors(actor), order_by="name", name__gt=name, **where):
        yield (name := one.name)


class Search:
    """`wanted` may hold tool, status, person, conversation, since and until."""

    def __init__(self, actor: Actor, wanted: Mapping[str, Any]) -> None:
        self._workspace = actor.workspace
        self._wanted = {name: value for name, value in wanted.items() if value}
        since, until = wanted.get("since"), wanted.get("until")
        self._low = self._midnight(since) if since else FIRST_ID
        self._high = self._midnight(until, days_later=1) if until else LAST_ID
        self._indexed = self._by_index()
        self._matching = self._indexed.filter(in_sectors(actor), *self._conditions())

    def everything(self) -> QuerySet[Call]:
        return self._matching.filter(pk__gte=self._low, pk__lt=self._high)

    def page(self, size: int, before: UUID | None = None) -> Page:
        deadline = time.monotonic() + SEARCH_SECONDS
        found: list[UUID] = []
        for count, (low, high) in enumerate(self._windows(min(before or LAST_ID, self._high))):
            if count >= FEWEST_WINDOWS and time.monotonic() > deadline:
                return Page(found, high)
            found += _ids(self._matching, low, high)[: size + 1 - len(found)]
            if len(found) > size:
                return Page(found[:size], found[size - 1])
        return Page(found, None)

    def _windows(self, high: UUID) -> Iterator[tuple[UUID, UUID]]:
        """Spans of ids, each without its upper end, going back in time."""
        for low, top in self._stretches(high):
            low, high = max(low, self._low), min(high, top)
            while low < high:
                edge = _ids(self._indexed, low, high)[WINDOW : WINDOW + 1].first() or low
                yield edge, high
                high = edge

    def _stretches(self, high: UUID) -> Iterator[tuple[UUID, UUID]]:
        """Where matches can be: with a name, only among the uncounted and where it was sighted."""
        kind = next((kind for kind in _NAMED if kind in self._wanted), None)
        rare_status = self._wanted.get("status", "succeeded") != "succeeded"
        if kind is None or rare_status or "conversation" in self._wanted:
            yield FIRST_ID, LAST_ID
            return
        yield tallies.progress().calls, LAST_ID
        sightings = Sighting.objects.filter(
            workspace=self._workspace,
            kind=kind,
            name=self._wanted[kind],
            newest__gte=self._low,
        )
        spans = sightings.order_by("-hour", "-newest").values_list("oldest", "newest")
        while batch := list(spans.filter(oldest__lt=high)[:100]):
            yield from _joined(batch)
            high = min(oldest for oldest, _ in batch)

    def _by_index(self) -> QuerySet[Call]:
        calls = Call.objects.filter(workspace=self._workspace)
        if name := self._wanted.get("conversation"):
            keys = [key for find in conversation_finders for key in find(self._workspace, name)]
            # These are the workspace's own. Naming it too would make SQLite walk its index.
            calls = Call.objects.filter(conversation_id__in=keys)
        return calls.filter(status=status) if (status := self._wanted.get("status")) else calls

    def _conditions(self) -> Iterator[Q]:
        if tool := self._wanted.get("tool"):
            yield Q(tool_name=tool)
        if person := self._wanted.get("person"):
            yield (
                Q(caller_name=person)
                | Q(settled_by=person)
                | Q(decided_by=person)
                | Q(decided_by__startswith=f"{person} and ")
                | Q(decided_by__endswith=f" and {person}")
            )

    def _midnight(self, day: date, days_later: int = 0) -> UUID:
        start = datetime(day.year, day.month, day.day, tzinfo=ZoneInfo(self._workspace.time_zone))
        return id_at(start + timedelta(days_later)) if day < date.max else LAST_ID


def _joined(spans: list[tuple[UUID, UUID]]) -> Iterator[tuple[UUID, UUID]]:
    """Looking through a short gap costs less than another query."""
    low, high = spans[0]
    for oldest, newest in spans:
        if moment_of(low) - moment_of(newest) > _HOUR:
            yield low, UUID(int=high.int + 1)
            high = newest
        low = min(low, oldest)
    yield low, UUID(int=high.int + 1)


def _ids(calls: QuerySet[Call], low: UUID, high: UUID) -> "QuerySet[Call, UUID]":
    return calls.filter(pk__gte=low, pk__lt=high).order_by("-pk").values_list("pk", flat=True)
