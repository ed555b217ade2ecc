"""The task queue of a cluster, on Redis Streams. Losing it loses no work, only time."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import ExponentialWithJitterBackoff
from redis.exceptions import RedisError
from taskiq.receiver import Receiver
from taskiq_redis import RedisStreamBroker

from apps.workspaces.runtime.process import log, spawn

RETRY_SECONDS = 0.5


class RedisBroker(RedisStreamBroker):
    def __init__(self, url: str, places: asyncio.Semaphore) -> None:
        super().__init__(
            url,
            queue_name="konektor:tasks",
            consumer_id="0",  # Also what was sent before any worker had joined.
            consumer_name="any",  # Redis would remember each name for good.
            maxlen=100_000,
            max_connection_pool_size=50,
            retry=Retry(ExponentialWithJitterBackoff(base=0.05, cap=1), 3),
            socket_connect_timeout=2,
        )
        self._places = places

    async def startup(self) -> None:
        """The group is declared by `listen`, so that a process can start while Redis is down."""

    async def listen(self) -> AsyncGenerator[bytes, None]:  # type: ignore[override]
        """The stock listener dies when Redis restarts, and takes every running task with it."""
        lost = False
        while True:
            try:
                await self._declare_consumer_group()
                lost = False
                while True:
                    for task in await self._read():
                        yield task
            except (RedisError, OSError) as error:
                if not lost:
                    log.warning("Waiting for Redis: %s", error)
                lost = True
                await asyncio.sleep(RETRY_SECONDS)

    async def work(self) -> None:
        receiver = Receiver(self, validate_params=False, max_async_tasks=1)
        async for task in self.listen():
            await self._places.acquire()
            spawn(receiver.callback(task)).add_done_callback(lambda _: self._places.release())
            async with self._places:  # A full process leaves the next task to another.
                pass

    async def _read(self) -> list[bytes]:
        async with Redis(connection_pool=self.connection_pool) as redis:
            streams: Any = await redis.xreadgroup(
                self.consumer_group_name,
                self.consumer_name,
                {self.queue_name: ">"},
                block=self.block,
                count=1,  # Or one worker hoards a burst while the others idle.
                noack=True,  # The sweeper recovers what dies, and Redis would repeat what is slow.
            )
        return [fields[b"data"] for _, entries in streams or () for _, fields in entries]
