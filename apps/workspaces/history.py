"""Reads the audit table: filters, and what changed field by field."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import QuerySet

from apps.workspaces.access import Actor
from apps.workspaces.models import AuditEntry, Scope

_LOOKUPS = {
    "kind": "subject_kind",
    "actor": "actor",
    "subject": "subject_id",
    "search": "subject_name__icontains",
}


@dataclass(frozen=True, slots=True)
class Change:
    field: str  # A dotted path.
    before: Any
    after: Any


def entries(actor: Actor, filters: dict[str, Any]) -> QuerySet[AuditEntry]:
    actor.require(Scope.CONFIGURE)
    wanted = {lookup: filters[name] for name, lookup in _LOOKUPS.items() if filters.get(name)}
    zone = ZoneInfo(actor.workspace.time_zone)
    if since := filters.get("since"):
        wanted["created_at__gte"] = datetime.combine(_comparable(since), time.min, zone)
    if until := filters.get("until"):
        wanted["created_at__lte"] = datetime.combine(_comparable(until), time.max, zone)
    return AuditEntry.objects.filter(workspace=actor.workspace, **wanted)


def changes_in(entry: AuditEntry) -> list[Change]:
    return list(_differences("", entry.before, entry.after))


def _differences(path: str, before: Any, after: Any) -> Iterator[Change]:
    old, new = _members(before), _members(after)
    if old is None or new is None:
        if before != after and not (_is_empty(before) and _is_empty(after)):
            yield Change(path, before, after)
        return
    for name in old | new:
        yield from _differences(f"{path}.{name}" if path else name, old.get(name), new.get(name))


def _members(value: Any) -> dict[str, Any] | None:
    """None for a value that reads best whole. Records in a list go by their names, if any."""
    if _is_empty(value):
        return {}
    if isinstance(value, dict):
        return value
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return None
    named = {str(item.get("name", "")): item for item in value}
    if "" in named or len(named) < len(value):
        return {str(index): item for index, item in enumerate(value)}
    return named


def _is_empty(value: Any) -> bool:
    return value in (None, "", [], {})


def _comparable(day: date) -> date:
    """The calendar's first and last days overflow when they are moved to UTC."""
    return min(max(day, date(1970, 1, 1)), date(9000, 1, 1))
