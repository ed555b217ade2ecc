"""Runs pages, lists and slow jobs so that they delay conversations little."""

import asyncio
import sys
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, TypeVar

T = TypeVar("T")

# Each query and socket call of a turn lets go of the interpreter's lock, and a busy thread then
# keeps it this long. Switching so often costs CPU, so it is done only while such a thread runs.
USUAL_SLICE_SECONDS = sys.getswitchinterval()
SHORT_SLICE_SECONDS = 0.0005

_running: set[asyncio.Future[Any]] = set()


def run_on(threads: Executor, work: Callable[[], T]) -> asyncio.Future[T]:
    future = asyncio.get_running_loop().run_in_executor(threads, work)
    _running.add(future)
    sys.setswitchinterval(SHORT_SLICE_SECONDS)
    future.add_done_callback(_ended)
    return future


def _ended(future: asyncio.Future[Any]) -> None:
    _running.discard(future)
    if not _running:
        sys.setswitchinterval(USUAL_SLICE_SECONDS)
