"""Past capacity, new work is turned away, so that what was accepted still gets done."""

from collections import Counter
from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Count, QuerySet

from apps.workspaces.runtime.process import process
from apps.workspaces.runtime.sweeper import sweep
from konektor.services.errors import TooMany

RETRY_SECONDS = 5

# Each gives the rows, of every workspace and process, that are being worked on or queued.
backlogs: list[Callable[[], QuerySet[Any]]] = []

_backlog: Counter[UUID] = Counter()


def admit(workspace_id: UUID) -> None:
    """For a message or a call. A decision is never turned away: it makes room."""
    # Half for one workspace, so that however busy it is, the others find room.
    if _backlog[workspace_id] >= settings.KONEKTOR_CAPACITY // 2:
        detail = "This workspace has too much work under way. Try again in a few seconds."
        raise TooMany(detail, retry_after=RETRY_SECONDS, code="workspace_busy")
    if len(process.tasks) + process.waiting >= 2 * settings.KONEKTOR_CAPACITY:
        detail = "Konektor is at its capacity. Try again in a few seconds."
        raise TooMany(detail, retry_after=RETRY_SECONDS, code="overloaded", status=503)


@sweep
def measure_backlog() -> int:
    global _backlog
    measured: Counter[UUID] = Counter()
    for rows in backlogs:
        measured.update(dict(rows().values_list("workspace").annotate(count=Count("*")).order_by()))
    _backlog = measured
    return 0
