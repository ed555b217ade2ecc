"""Database work for asyncio code, in whole units on long-lived threads.

A unit is a plain function, and is atomic. SQLite has one writer, so there one thread runs them,
and units that queue up together share a transaction, each under its own savepoint: concurrent
conversations share one fsync. No unit returns before its commit. On PostgreSQL a few threads
run them one by one, since a shared transaction would hold one unit's locks against another's.
"""

import asyncio
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, ParamSpec, TypeVar

from django.db import (
    DEFAULT_DB_ALIAS,
    InterfaceError,
    OperationalError,
    connection,
    connections,
    transaction,
)

from apps.workspaces.runtime.side_threads import run_on
from apps.workspaces.runtime.trail import carried

P = ParamSpec("P")
T = TypeVar("T")

LARGEST_BATCH = 64
POSTGRES_THREADS = 4
CHECK_AFTER_IDLE_SECONDS = 1

DatabaseDown = (OperationalError, InterfaceError)


class _PerThread(threading.local):
    last_used = 0.0
    remembered: dict[object, Any] | None = None
    afterwards: list[Callable[[], object]] | None = None


_here = _PerThread()

_side_threads = ThreadPoolExecutor(4, thread_name_prefix="aside")


@dataclass(slots=True)
class _Unit:
    work: Callable[[], Any]
    future: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


def unit(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[T]:
    """Keep it short: every conversation in the process waits behind it."""
    future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    _queue().put(_Unit(carried(partial(work, *args, **kwargs)), future))
    return future


def aside(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[T]:
    """For lists and slow jobs: another thread, with a connection but no transaction."""

    def run() -> T:
        drop_if_dead()
        try:
            return work(*args, **kwargs)
        except DatabaseDown:
            connection.close()
            raise

    return run_on(_side_threads, carried(run))


def remembered() -> dict[object, Any]:
    """What has been read in the present units' transaction. Outside a unit it keeps nothing."""
    return {} if _here.remembered is None else _here.remembered


def hand_to(
    loop: asyncio.AbstractEventLoop, callback: Callable[[], object], context: Context
) -> None:
    """From a unit it goes with the results, and runs once their waiters have gone on.

    So the loop is woken once, and whoever then listens for a notice has not missed it.
    """
    if _here.afterwards is None:
        loop.call_soon_threadsafe(callback, context=context)
    else:
        _here.afterwards.append(partial(loop.call_soon, callback, context=context))


@cache
def _queue() -> queue.SimpleQueue[_Unit]:
    waiting = queue.SimpleQueue[_Unit]()
    threads, largest = (
        (1, LARGEST_BATCH) if connection.vendor == "sqlite" else (POSTGRES_THREADS, 1)
    )
    for _ in range(threads):
        threading.Thread(
            target=_serve, args=(waiting, largest), name="database", daemon=True
        ).start()
    return waiting


def _serve(waiting: queue.SimpleQueue[_Unit], largest: int) -> None:
    while True:
        batch = [waiting.get()]
        while len(batch) < largest and not waiting.empty():
            batch.append(waiting.get())
        _here.remembered, _here.afterwards = {}, []
        try:
            drop_if_dead()
            _commit(batch)
        except Exception as error:
            for each in batch:
                each.error = error
            if isinstance(error, DatabaseDown):
                connection.close()
        loop = batch[0].future.get_loop()
        if not loop.is_closed():
            loop.call_soon_threadsafe(_resolve, batch, _here.afterwards)


def drop_if_dead() -> None:
    """So that a restart of PostgreSQL costs an idle thread no failure."""
    idle, _here.last_used = time.monotonic() - _here.last_used, time.monotonic()
    if idle > CHECK_AFTER_IDLE_SECONDS and connection.connection and not connection.is_usable():
        connection.close()


def _commit(batch: list[_Unit]) -> None:
    connection.clean_savepoints()  # Their names then repeat, and SQLite keeps them compiled.
    with transaction.atomic():
        if len(batch) == 1:
            batch[0].result = batch[0].work()
        else:
            for each in batch:
                _under_savepoint(each, connections[DEFAULT_DB_ALIAS])
        if transaction.get_rollback():
            raise OperationalError("The database rolled the transaction back.")


def _under_savepoint(each: _Unit, database: Any) -> None:
    """As a nested atomic(), which would have SQLite compile two new statements every time."""
    driver, hooks = database.connection, len(database.run_on_commit)
    with database.wrap_database_errors:
        driver.execute("SAVEPOINT unit")
        try:
            each.result = each.work()
            database.validate_no_broken_transaction()
        except Exception as error:
            each.error = error
            # If a full disk has undone the whole transaction, this fails, and the batch with it.
            driver.execute("ROLLBACK TO unit")
            database.needs_rollback = False
            del database.run_on_commit[hooks:]
            remembered().clear()
        driver.execute("RELEASE unit")


def _resolve(batch: list[_Unit], afterwards: list[Callable[[], object]]) -> None:
    for each in batch:
        if each.future.cancelled():
            continue
        if each.error is None:
            each.future.set_result(each.result)
        else:
            each.future.set_exception(each.error)
            # Its traceback leads back here, and the cycle would keep a refused request in memory.
            del each.future, each.error
    for schedule in afterwards:
        schedule()
