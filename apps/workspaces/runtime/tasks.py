"""The task queue. It only announces work: rows say what is due, and the sweeper finds them."""

import asyncio
from typing import Any

from taskiq import AsyncTaskiqDecoratedTask, BrokerMessage, InMemoryBroker
from taskiq.serializers import ORJSONSerializer

from apps.workspaces.runtime.process import after_commit, spawn

MOST_TASKS_AT_ONCE = 2_000


class EmbeddedBroker(InMemoryBroker):
    """Unlike the stock broker, it bounds its tasks and lets shutdown wait for them."""

    def __init__(self) -> None:
        super().__init__(cast_types=False, max_stored_results=1)
        self._places = asyncio.Semaphore(MOST_TASKS_AT_ONCE)

    async def kick(self, message: BrokerMessage) -> None:
        async with self._places:
            await self.receiver.callback(message=message.message)


broker = EmbeddedBroker().with_serializer(ORJSONSerializer())


def enqueue(task: AsyncTaskiqDecoratedTask[..., Any], *args: str) -> None:
    """Start the task once the present transaction has committed."""
    after_commit(lambda: spawn(task.kiq(*args)))
