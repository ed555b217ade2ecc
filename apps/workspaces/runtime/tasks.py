"""The task queue. It only announces work: rows say what is due, and the sweeper finds them."""

import asyncio
from typing import Any

from django.conf import settings
from taskiq import AsyncBroker, AsyncTaskiqDecoratedTask, BrokerMessage, InMemoryBroker
from taskiq.exceptions import SendTaskError
from taskiq.serializers import ORJSONSerializer

from apps.workspaces.runtime.process import after_commit, log, process, spawn

_places = asyncio.Semaphore(settings.KONEKTOR_CAPACITY)


class EmbeddedBroker(InMemoryBroker):
    """Unlike the stock broker, it bounds its tasks and lets shutdown wait for them."""

    def __init__(self) -> None:
        super().__init__(cast_types=False, max_stored_results=1)

    async def kick(self, message: BrokerMessage) -> None:
        async with _places:
            await self.receiver.callback(message=message.message)


def _broker() -> AsyncBroker:
    if not settings.KONEKTOR_REDIS_URL:
        return EmbeddedBroker()
    from apps.workspaces.runtime.redis_broker import RedisBroker

    return RedisBroker(settings.KONEKTOR_REDIS_URL, _places)


broker = _broker().with_serializer(ORJSONSerializer())


def enqueue(task: AsyncTaskiqDecoratedTask[..., Any], *args: str) -> None:
    """Start the task once the present transaction has committed."""
    after_commit(lambda: spawn(_send(task, args)))


async def take_tasks() -> None:
    """In a cluster, from the shared queue. The embedded broker runs each task as it is sent."""
    if process.takes_tasks and hasattr(broker, "work"):
        await broker.work()


async def _send(task: AsyncTaskiqDecoratedTask[..., Any], args: tuple[str, ...]) -> None:
    try:
        await task.kiq(*args)
    except SendTaskError as error:
        log.warning("%s is left to the sweeper: %s", task.task_name, error.__cause__)
