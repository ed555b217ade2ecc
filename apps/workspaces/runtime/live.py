"""Live notices for sockets and long polls. They may be lost; the database is the truth.

Each process joins one Channels group and fans out by itself, since a group with a member for
each socket costs quadratic time.
"""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from uuid import UUID, uuid4

from channels.layers import get_channel_layer
from django.conf import settings

from apps.workspaces.runtime.capacity import held_open
from apps.workspaces.runtime.gaps import Gaps
from apps.workspaces.runtime.process import after_commit, log, spawn
from konektor.services import jsontext

T = TypeVar("T")
Notice = dict[str, Any]
Listener = Callable[[Notice], None]

GROUP = "konektor"
RECHECK_SECONDS = 5
PULSE_SECONDS = 1
DEAD_LINE_SECONDS = 10
RESYNC_SECONDS = 25
RESYNC: Notice = {"type": "resync"}

_this_process = uuid4()
_numbers = itertools.count(1)
_gaps = Gaps()
_listeners: dict[str, set[Listener]] = {}
_outgoing: list[tuple[tuple[UUID, ...], Notice]] = []


def announce(notice: Notice, *topics: UUID) -> None:
    """After the commit, tell whoever listens to one of these ids: a workspace, a call..."""
    after_commit(_collect, topics, notice)


@contextmanager
def listening(topic: UUID, listener: Listener) -> Iterator[None]:
    key = str(topic)
    _listeners.setdefault(key, set()).add(listener)
    try:
        yield
    finally:
        _listeners[key].discard(listener)
        if not _listeners[key]:
            del _listeners[key]


@contextmanager
def following(topic: UUID, listener: Listener) -> Iterator[None]:
    """For a listener that reads only when told to: it also hears RESYNC after a possible loss."""

    async def remind() -> None:
        # A commit that PostgreSQL made but could not confirm leaves no gap to find.
        while settings.KONEKTOR_REDIS_URL:
            await asyncio.sleep(RESYNC_SECONDS)
            listener(RESYNC)

    reminding = asyncio.create_task(remind())
    try:
        with listening(topic, listener), listening(_this_process, listener):
            yield
    finally:
        reminding.cancel()


async def wait_for(
    topic: UUID,
    read: Callable[[], Awaitable[T]],
    *,
    done: Callable[[T], bool],
    seconds: float,
    worth_a_look: Callable[[Notice], bool] = lambda _: True,
    may_be_done: bool = False,
) -> T:
    """Read again on each notice until the value is done or the time is up. Holds no thread."""
    changed = asyncio.Event()
    if may_be_done:
        changed.set()
    loop = asyncio.get_running_loop()
    with listening(topic, lambda notice: changed.set() if worth_a_look(notice) else None):
        async with held_open(seconds):
            while True:
                timer = loop.call_later(RECHECK_SECONDS, changed.set)
                try:
                    await changed.wait()
                finally:
                    timer.cancel()
                changed.clear()
                if done(value := await read()):
                    return value
    return await read()


async def relay(joined: asyncio.Event) -> None:
    """Hands the group's notices to this process's listeners, through any outage of the layer."""
    async with asyncio.TaskGroup() as tasks:
        if settings.KONEKTOR_REDIS_URL:
            tasks.create_task(_pulse())
        while True:
            try:
                await _receive(joined)
            except Exception as error:  # Each layer has errors of its own.
                log.warning("Live notices are interrupted: %r", error)
                joined.set()
                with suppress(Exception):
                    await get_channel_layer().flush()  # Drops its connections and channels.
                await asyncio.sleep(1)


async def _receive(joined: asyncio.Event) -> None:
    layer = get_channel_layer()
    channel = await layer.new_channel()
    await layer.group_add(GROUP, channel)
    joined.set()
    while True:
        async with asyncio.timeout(DEAD_LINE_SECONDS if settings.KONEKTOR_REDIS_URL else None):
            message = await layer.receive(channel)
        _gaps.note(message["sender"], message["number"])
        _hand_out(message)


async def _pulse() -> None:
    while True:
        await asyncio.sleep(PULSE_SECONDS)
        if _gaps.found_any():
            _tell(str(_this_process), RESYNC)
        await _flush()


def _hand_out(message: dict[str, Any]) -> None:
    for topics, notice in jsontext.loads(message["notices"], max_depth=256):
        for topic in topics:
            _tell(topic, notice)


def _tell(topic: str, notice: Notice) -> None:
    for listener in tuple(_listeners.get(topic, ())):
        try:
            listener(notice)
        except Exception:
            log.exception("A listener failed")


def _collect(topics: tuple[UUID, ...], notice: Notice) -> None:
    if not settings.KONEKTOR_REDIS_URL and not any(str(topic) in _listeners for topic in topics):
        return
    if not _outgoing:
        spawn(_flush())
    _outgoing.append((topics, notice))


async def _flush() -> None:
    message = {
        "type": "notices",
        "sender": str(_this_process),
        "number": next(_numbers),
        "notices": jsontext.dump_bytes(_outgoing),
    }
    _outgoing.clear()
    try:
        async with asyncio.timeout(RECHECK_SECONDS):
            await get_channel_layer().group_send(GROUP, message)
    except Exception:  # Without Redis, at least this process's own listeners hear.
        _hand_out(message)
