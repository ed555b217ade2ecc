"""Past capacity, new work is turned away, so that what was accepted still gets done."""

import asyncio
import math
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet

from apps.workspaces.runtime.process import process
from konektor.services.errors import TooMany

RETRY_SECONDS = 5
SHARES = 8

# Each gives the rows, of every workspace and process, that are being worked on or queued.
backlogs: list[Callable[[], QuerySet[Any]]] = []

_allowance: Counter[UUID] = Counter()  # What may be admitted before the backlog is counted again.
_allowing = threading.Lock()
_holds: set[asyncio.Timeout] = set()


def admit(workspace_id: UUID) -> None:
    """For a message or a call. A decision is never turned away: it makes room."""
    if len(process.tasks) >= 2 * settings.KONEKTOR_CAPACITY:
        detail = "Konektor is at its capacity. Try again in a few seconds."
        raise TooMany(detail, retry_after=RETRY_SECONDS, code="overloaded", status=503)
    with _allowing:
        if _allowance[workspace_id] > 0:
            _allowance[workspace_id] -= 1
            return
    # Half for one workspace, so that however busy it is, the others find room.
    under_way = sum(rows().filter(workspace=workspace_id).count() for rows in backlogs)
    room = settings.KONEKTOR_CAPACITY // 2 - under_way
    if room <= 0:
        detail = "This workspace has too much work under way. Try again in a few seconds."
        raise TooMany(detail, retry_after=RETRY_SECONDS, code="workspace_busy")
    # Only a share of the room, since other processes are filling it too.
    _allowance[workspace_id] = math.ceil(room / SHARES) - 1


@asynccontextmanager
async def held_open(seconds: float) -> AsyncIterator[None]:
    """Ends a request's wait quietly: after `seconds`, or sooner in a full or stopping process."""
    has_room = process.waiting < 2 * settings.KONEKTOR_CAPACITY
    hold = asyncio.timeout(seconds if has_room else 0)
    process.waiting += 1
    try:
        async with hold:
            _holds.add(hold)
            yield
    except TimeoutError:
        if not hold.expired():
            raise
    finally:
        _holds.discard(hold)
        process.waiting -= 1


def end_waits() -> None:
    for hold in _holds:
        if not hold.expired():
            hold.reschedule(asyncio.get_running_loop().time())
