"""Periodic work: renews the leases that this process holds, and runs each app's sweeps."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from apps.workspaces.runtime.database import unit
from apps.workspaces.runtime.process import log

SWEEP_BATCH = 100

_sweeps: list[Callable[[], int]] = []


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
        _sweeps.insert(0, self._renew)  # Ahead of the sweeps that would take them for lapsed.

    @contextmanager
    def hold(self, value: object) -> Iterator[None]:
        self._held.add(value)
        try:
            yield
        finally:
            self._held.discard(value)

    def _renew(self) -> int:
        if held := list(self._held):
            leased = {f"{self._column}__in": held, "lease_until__isnull": False}
            self._model._base_manager.filter(**leased).update(lease_until=lease_end())
        return 0


async def sweep_forever() -> None:
    while True:
        backlog = False
        for work in _sweeps:
            try:
                backlog |= await unit(work) >= SWEEP_BATCH
            except Exception:
                log.exception("A sweep failed, and will run again")
        await asyncio.sleep(0 if backlog else settings.KONEKTOR_SWEEP_SECONDS)
