"""Rolls calls and model uses up into hours, a few minutes behind and away from every turn."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.activity.figures import Counts
from apps.activity.ids import id_at, moment_of
from apps.activity.models import (
    OPEN,
    Call,
    ModelUse,
    Origin,
    Progress,
    Sighting,
    Tally,
    Unfinished,
)
from apps.workspaces.models import Workspace
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.sweeper import SWEEP_BATCH, sweep

# A call gets its id before it is stored, and a look-up may run in between.
BEHIND = timedelta(minutes=5)
BATCH = 3 * SWEEP_BATCH  # Counting a row is less work than what other sweeps do to one.

_ENDED = ~Q(status__in=OPEN)
_OF_A_CALL = (
    *("id", "workspace_id", "created_at", "sector", "origin", "status", "duration_ms"),
    *("decided_at", "tool_id", "tool_name", "caller_name", "decided_by", "settled_by"),
)
_OF_A_USE = ("id", "workspace_id", "created_at", "prompt_tokens", "completion_tokens", "cost")


class Sheet:
    """Counts by workspace, hour and sector."""

    def __init__(self, workspaces: Iterable[Workspace]) -> None:
        self._zones = {workspace.pk: ZoneInfo(workspace.time_zone) for workspace in workspaces}
        self.counts: dict[tuple[UUID, datetime, str], Counts] = defaultdict(Counts)

    def at(self, workspace_id: UUID, moment: datetime, sector: str = "") -> Counts:
        return self.counts[workspace_id, hour_of(moment, self._zones[workspace_id]), sector]

    def count(self, calls: list[Any], ended: list[Any], uses: list[Any]) -> None:
        """`ended` were counted while they were open. Tests are not the agent's work."""
        for call in calls:
            if call.origin != Origin.TEST:
                self.at(call.workspace_id, call.created_at, call.sector)["calls"] += 1
        for call in calls + ended:
            if call.origin != Origin.TEST and call.status not in OPEN:
                self.at(call.workspace_id, call.created_at, call.sector).add_ending(call)
        for use in uses:
            self.at(use.workspace_id, use.created_at).add_use(use)

    def store(self) -> None:
        for (workspace_id, hour, sector), counts in sorted(self.counts.items()):
            place: dict[str, Any] = {"workspace_id": workspace_id, "hour": hour, "sector": sector}
            tally = rows.first(Tally, lock=True, **place)
            tally = tally or Tally.objects.select_for_update().get_or_create(**place)[0]
            counts.add(tally.counts)
            rows.update(tally, counts=dict(counts))


def hour_of(moment: datetime, zone: ZoneInfo) -> datetime:
    return moment.astimezone(zone).replace(minute=0, second=0, microsecond=0).astimezone(UTC)


def progress() -> Progress:
    return rows.first(Progress, id=1) or Progress(id=1)


def call_facts(calls: QuerySet[Call], limit: int) -> list[Any]:
    return list(calls.values_list(*_OF_A_CALL, named=True)[:limit])


def use_facts(uses: QuerySet[ModelUse], limit: int) -> list[Any]:
    return list(uses.values_list(*_OF_A_USE, named=True)[:limit])


def ended_since_counted() -> QuerySet[Call]:
    return Call.objects.filter(_ENDED, pk__in=Unfinished.objects.values("call_id"))


def names_in(call: Any) -> Iterator[tuple[str, str]]:
    """What a call can be filtered by. A tool that a model made up is no name to offer."""
    if call.tool_id or call.origin == Origin.TEST:
        yield "tool", call.tool_name
    # Only members decide together, and a key may well be called “Sales and support”.
    by_key = call.decided_by.endswith("(API key)")
    deciders = [call.decided_by] if by_key else call.decided_by.split(" and ")
    for name in filter(None, (call.caller_name, call.settled_by, *deciders)):
        yield "person", name


@sweep
def roll_up() -> int:
    done = rows.first(Progress, id=1, lock=True)
    done = done or Progress.objects.select_for_update().get_or_create(id=1)[0]
    horizon = id_at(timezone.now() - BEHIND)
    new_calls = Call.objects.filter(pk__gt=done.calls, pk__lt=horizon).order_by("pk")
    new_uses = ModelUse.objects.filter(pk__gt=done.uses, pk__lt=horizon).order_by("pk")
    calls = call_facts(new_calls, BATCH) if _has_news(Call, done.calls, horizon) else []
    uses = use_facts(new_uses, BATCH) if _has_news(ModelUse, done.uses, horizon) else []
    ended = call_facts(ended_since_counted(), BATCH) if rows.first(Unfinished) else []
    if not (found := calls + ended + uses):
        return 0

    sheet = Sheet(Workspace.objects.filter(pk__in={row.workspace_id for row in found}))
    sheet.count(calls, ended, uses)
    sheet.store()
    note_sightings(calls + ended)
    Unfinished.objects.filter(call__in=[call.id for call in ended]).delete()
    Unfinished.objects.bulk_create(Unfinished(call_id=c.id) for c in calls if c.status in OPEN)
    rows.update(
        done, calls=calls[-1].id if calls else done.calls, uses=uses[-1].id if uses else done.uses
    )
    return len(found)


def note_sightings(calls: Iterable[Any]) -> None:
    seen: dict[tuple[Any, ...], list[UUID]] = defaultdict(list)
    for call in calls:
        hour = moment_of(call.id).replace(minute=0, second=0, microsecond=0)
        for kind, name in names_in(call):
            seen[call.workspace_id, kind, name, hour, call.sector].append(call.id)
    for key, ids in seen.items():
        place: Mapping[str, Any] = dict(
            zip(("workspace_id", "kind", "name", "hour", "sector"), key, strict=True)
        )
        if known := rows.first(Sighting, lock=True, **place):
            rows.update(known, oldest=min(known.oldest, *ids), newest=max(known.newest, *ids))
        else:
            rows.insert(Sighting(oldest=min(ids), newest=max(ids), **place))


def _has_news(model: type[Call | ModelUse], after: UUID, before: UUID) -> bool:
    """A compiled query, since most sweeps find nothing."""
    return rows.first(model, id__gt=after, id__lt=before) is not None
