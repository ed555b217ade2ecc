"""Periodic work: renews the leases that this process holds, and runs each app's sweeps."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import TypeVar

from django.conf import settings
from django.db import models
from django.utils import timezone

from apps.workspaces.runtime.database import DatabaseDown, unit
from apps.workspaces.runtime.process import log

T = TypeVar("T")

SWEEP_BATCH = 100

_sweeps: list[Callable[[], int]] = []
_leases: list["Leases"] = []


def sweep(work: Callable[[], int]) -> Callable[[], int]:
    """Register a unit that handles up to SWEEP_BATCH rows, and returns how many it found."""
    _sweeps.append(work)
    return work


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.KONEKTOR_LEASE_SECONDS)


class Leases:
    """Keeps `lease_until` ahead for the rows that this process is working on."""

    def __init__(self, model: type[models.Model], column: str) -> None:
        self._model, self._column = model, column
        self._held: set[object] = set()
        _leases.append(self)

    @contextmanager
    def hold(self, value: object) -> Iterator[None]:
        self._held.add(value)
        try:
            yield
        finally:
            self._held.discard(value)

    def renew(self) -> None:
        if held := list(self._held):
            leased = {f"{self._column}__in": held, "lease_until__isnull": False}
            # A row that is locked is being worked on, and waiting for it could deadlock.
            free = self._model._base_manager.filter(**leased).select_for_update(skip_locked=True)
            keys = list(free.values_list("pk", flat=True))
            self._model._base_manager.filter(pk__in=keys).update(lease_until=lease_end())


async def renew_forever() -> None:
    while True:
        await asyncio.sleep(settings.KONEKTOR_LEASE_SECONDS / 5)
        for leases in _leases:
            await _try(leases.renew)


async def sweep_forever() -> None:
    while True:
        found = [await _try(work) or 0 for work in _sweeps]
        await asyncio.sleep(0 if max(found) >= SWEEP_BATCH else settings.KONEKTOR_SWEEP_SECONDS)


async def _try(work: Callable[[], T]) -> T | None:
    try:
        return await unit(work)
    except DatabaseDown as error:
        log.warning("The database is not available: %s", error)
    except Exception:
        log.exception("A sweep failed, and will run again")
    return None
