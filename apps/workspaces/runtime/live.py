"""Live notices for sockets and long polls. They may be lost; the database is the truth.

Each process joins one Channels group and fans out by itself, since a group with a member for
each socket costs quadratic time.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from uuid import UUID

from channels.layers import get_channel_layer

from apps.workspaces.runtime.process import after_commit, log, process, spawn
from konektor.services import jsontext

T = TypeVar("T")
Notice = dict[str, Any]

GROUP = "konektor"
RECHECK_SECONDS = 5

_listeners: dict[str, set[Callable[[Notice], None]]] = {}
_outgoing: list[tuple[tuple[UUID, ...], Notice]] = []


def announce(notice: Notice, *topics: UUID) -> None:
    """After the commit, tell whoever listens to one of these ids: a workspace, a call..."""
    after_commit(_collect, topics, notice)


@contextmanager
def listening(topic: UUID, listener: Callable[[Notice], None]) -> Iterator[None]:
    key = str(topic)
    _listeners.setdefault(key, set()).add(listener)
    try:
        yield
    finally:
        _listeners[key].discard(listener)
        if not _listeners[key]:
            del _listeners[key]


async def wait_for(
    topic: UUID,
    read: Callable[[], Awaitable[T]],
    *,
    done: Callable[[T], bool],
    seconds: float,
    worth_a_look: Callable[[Notice], bool] = lambda _: True,
) -> T:
    """Read again on each notice until the value is done or the time is up. Holds no thread."""
    changed = asyncio.Event()
    loop = asyncio.get_running_loop()
    deadline = loop.time() + seconds
    with listening(topic, lambda notice: changed.set() if worth_a_look(notice) else None):
        while True:
            timer = loop.call_later(min(RECHECK_SECONDS, deadline - loop.time()), changed.set)
            process.waiting += 1
            try:
                await changed.wait()
            finally:
                process.waiting -= 1
                timer.cancel()
            changed.clear()
            value = await read()
            if done(value) or loop.time() >= deadline:
                return value


async def relay(joined: asyncio.Event) -> None:
    """Hands the group's notices to this process's listeners, through any outage of the layer."""
    layer = get_channel_layer()
    while True:
        try:
            channel = await layer.new_channel()
            await layer.group_add(GROUP, channel)
            joined.set()
            while True:
                _hand_out(await layer.receive(channel))
        except Exception as error:  # Each layer has errors of its own.
            log.warning("Live notices are interrupted: %s", error)
            joined.set()
            await asyncio.sleep(1)


def _hand_out(message: dict[str, Any]) -> None:
    for topics, notice in jsontext.loads(message["notices"], max_depth=256):
        for topic in topics:
            for listener in tuple(_listeners.get(topic, ())):
                try:
                    listener(notice)
                except Exception:
                    log.exception("A listener failed")


def _collect(topics: tuple[UUID, ...], notice: Notice) -> None:
    if not _outgoing:
        spawn(_flush())
    _outgoing.append((topics, notice))


async def _flush() -> None:
    notices = jsontext.dump_bytes(_outgoing)
    _outgoing.clear()
    message = {"type": "notices", "notices": notices}
    try:
        async with asyncio.timeout(RECHECK_SECONDS):
            await get_channel_layer().group_send(GROUP, message)
    except Exception:  # Without Redis, at least this process's own listeners hear.
        _hand_out(message)
