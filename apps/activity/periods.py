"""A period's figures: the tallies, and whatever the sweep has not reached yet."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.utils import timezone

from apps.activity import tallies
from apps.activity.figures import Counts
from apps.activity.finding import in_sectors
from apps.activity.ids import moment_of
from apps.activity.models import Call, ModelUse, Tally
from apps.workspaces.access import Actor
from apps.workspaces.models import Scope

MOST_UNCOUNTED = 3_000


@dataclass(frozen=True, slots=True)
class Period:
    slug: str
    title: str
    steps: int
    hourly: bool = False

    def starts(self, zone: ZoneInfo) -> list[datetime]:
        """Of each of its hours or days, up to the present one."""
        now, back = timezone.now(), range(self.steps - 1, -1, -1)
        if self.hourly:
            return [tallies.hour_of(now - timedelta(hours=n), zone) for n in back]
        today = now.astimezone(zone).date()
        return [datetime.combine(today - timedelta(n), time(), zone).astimezone(UTC) for n in back]


DAY = Period("24h", "24 hours", 24, hourly=True)
PERIODS = {p.slug: p for p in (DAY, Period("7d", "7 days", 7), Period("30d", "30 days", 30))}


def figures_of(actor: Actor, period: Period) -> dict[str, Any]:
    actor.require(Scope.READ)
    zone = ZoneInfo(actor.workspace.time_zone)
    starts = period.starts(zone)
    stored = Tally.objects.filter(in_sectors(actor), workspace=actor.workspace, hour__gte=starts[0])
    hours = list(stored.values_list("hour", "counts"))
    # Read second: a sweep in between then hides a few calls for a moment, and doubles none.
    sheet, complete = _uncounted(actor)
    hours += [(hour, counts) for (_, hour, _), counts in sheet.counts.items() if hour >= starts[0]]

    steps, total = [Counts() for _ in starts], Counts()
    for hour, counts in hours:
        steps[bisect_right(starts, hour) - 1].add(counts)
    for counts in steps:
        total.add(counts)
    return {
        "period": period.slug,
        "time_zone": zone.key,
        "complete": complete,
        "total": _in_figures(total),
        "series": [
            {"start": start.astimezone(zone)} | _in_figures(counts)
            for start, counts in zip(starts, steps, strict=True)
        ],
    }


def _uncounted(actor: Actor) -> tuple[tallies.Sheet, bool]:
    done, workspace = tallies.progress(), actor.workspace
    calls = Call.objects.filter(workspace=workspace, pk__gt=done.calls).order_by("-pk")
    ended = tallies.ended_since_counted().filter(workspace=workspace)
    since = moment_of(done.uses) - tallies.BEHIND  # Only so that the index on times is used.
    uses = ModelUse.objects.filter(workspace=workspace, created_at__gte=since, pk__gt=done.uses)
    found = (
        tallies.call_facts(calls, MOST_UNCOUNTED),
        tallies.call_facts(ended, MOST_UNCOUNTED),
        tallies.use_facts(uses.order_by("-created_at"), MOST_UNCOUNTED),
    )
    new, late = ([call for call in each if actor.covers(call.sector)] for each in found[:2])
    sheet = tallies.Sheet([workspace])
    sheet.count(new, late, found[2])
    return sheet, max(map(len, found)) < MOST_UNCOUNTED


def _in_figures(counts: Counts) -> dict[str, Any]:
    plain = ("calls", "failures", "hand_overs", "model_calls", "tokens")
    figures: dict[str, Any] = {name: counts[name] for name in plain}
    for what in ("latency", "decision"):
        figures[f"{what}_ms"], figures[f"{what}_p95_ms"] = counts.percentiles(what, 0.5, 0.95)
    return figures | {"cost": round(float(counts["cost"]), 6)}
