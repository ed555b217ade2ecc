"""The server's event loop, and the one outbound client that lives on it."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from django.conf import settings
from django.db import connection

from apps.workspaces.runtime.database import hand_to
from apps.workspaces.runtime.statements import this_thread
from apps.workspaces.runtime.trail import fresh_context
from konektor.services.net.client import Network
from konektor.services.net.egress import Egress

T = TypeVar("T")
log = logging.getLogger("konektor")


@dataclass
class Process:
    loop: asyncio.AbstractEventLoop | None = None  # None in a command that serves nothing.
    tasks: set[asyncio.Task[Any]] = field(default_factory=set)
    waiting: int = 0  # Requests that are held open for an outcome.
    takes_tasks: bool = True


process = Process()
egress = Egress(settings.KONEKTOR_EGRESS_ALLOW)
network = Network(egress, settings.KONEKTOR_CA_FILE)


def spawn(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start work that nobody awaits. Shutdown waits for it."""
    task = asyncio.create_task(work)
    process.tasks.add(task)
    task.add_done_callback(_forget)
    return task


def _forget(task: asyncio.Task[Any]) -> None:
    process.tasks.discard(task)
    if not task.cancelled() and (error := task.exception()):
        log.error("A background task failed", exc_info=error)


def after_commit(callback: Callable[..., object], *args: object) -> None:
    """Run it on the event loop once the present transaction has committed."""
    context = fresh_context()  # A request's own would tie the work to that request's thread.

    def hand_to_loop() -> None:
        if process.loop:
            hand_to(process.loop, partial(callback, *args), context)

    this_thread.connection.on_commit(hand_to_loop, robust=True)


def run_on_loop(work: Coroutine[Any, Any, T]) -> T:
    """Lets a page's thread wait for asyncio work. Never call it inside a transaction."""
    assert process.loop, "The server is not running."
    assert not connection.in_atomic_block, "It would block every other writer."
    if connection.vendor != "sqlite":
        connection.close()  # The wait may be long, and PostgreSQL has only so many.
    start = fresh_context().run
    return start(asyncio.run_coroutine_threadsafe, work, process.loop).result()
