"""Database work for asyncio code, in whole units on one long-lived thread.

A unit is a plain function, and is atomic. Units that queue up together share one transaction,
each under its own savepoint, so concurrent conversations share one fsync. No unit returns
before that commit.
"""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, ParamSpec, TypeVar

from django.db import DatabaseError, InterfaceError, OperationalError, connection, transaction

P = ParamSpec("P")
T = TypeVar("T")

LARGEST_BATCH = 64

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
    _queue().put(_Unit(partial(work, *args, **kwargs), future))
    return future


def aside(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[T]:
    """For lists and slow jobs: another thread, with a connection but no transaction."""

    def run() -> T:
        try:
            return work(*args, **kwargs)
        except (InterfaceError, OperationalError):
            connection.close()
            raise

    return asyncio.get_running_loop().run_in_executor(_side_threads, run)


@cache
def _queue() -> queue.SimpleQueue[_Unit]:
    waiting = queue.SimpleQueue[_Unit]()
    threading.Thread(target=_serve, args=(waiting,), name="database", daemon=True).start()
    return waiting


def _serve(waiting: queue.SimpleQueue[_Unit]) -> None:
    while True:
        batch = [waiting.get()]
        while len(batch) < LARGEST_BATCH and not waiting.empty():
            batch.append(waiting.get())
        try:
            _commit(batch)
        except Exception as error:
            for each in batch:
                each.error = error
            if isinstance(error, DatabaseError | InterfaceError):
                connection.close()
        loop = batch[0].future.get_loop()
        if not loop.is_closed():
            loop.call_soon_threadsafe(_resolve, batch)


def _commit(batch: list[_Unit]) -> None:
    with transaction.atomic():
        if len(batch) == 1:
            batch[0].result = batch[0].work()
        else:
            for each in batch:
                try:
                    with transaction.atomic():
                        each.result = each.work()
                except Exception as error:
                    each.error = error
        # A full disk can undo the whole transaction from inside one savepoint.
        if transaction.get_rollback():
            raise OperationalError("The database rolled the transaction back.")


def _resolve(batch: list[_Unit]) -> None:
    for each in batch:
        if each.future.cancelled():
            continue
        if each.error is None:
            each.future.set_result(each.result)
        else:
            each.future.set_exception(each.error)
