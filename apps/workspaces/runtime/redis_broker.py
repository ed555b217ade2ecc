"""The task queue of a cluster, on Redis Streams. Losing it loses no work, only time."""

import asyncio
from collections.abc import AsyncGenerator

from redis.asyncio.retry import Retry
from redis.backoff import ExponentialWithJitterBackoff
from redis.exceptions import RedisError
from taskiq import AckableMessage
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
            xread_count=1,  # Or one worker hoards a burst while the others idle.
            maxlen=100_000,
            max_connection_pool_size=50,
            retry=Retry(ExponentialWithJitterBackoff(base=0.05, cap=1), 3),
            socket_connect_timeout=2,
        )
        self._places = places

    async def startup(self) -> None:
        """The group is declared by `listen`, so that a process can start while Redis is down."""

    async def listen(self) -> AsyncGenerator[AckableMessage, None]:
        """The stock listener dies when Redis restarts, and takes every running task with it."""
        lost = False
        while True:
            try:
                await self._declare_consumer_group()
                lost = False
                async for message in super().listen():
                    # At once: the sweeper recovers what dies, and Redis would repeat what is slow.
                    await message.ack()  # type: ignore[misc]
                    yield message
            except (RedisError, OSError) as error:
                if not lost:
                    log.warning("Waiting for Redis: %s", error)
                lost = True
                await asyncio.sleep(RETRY_SECONDS)

    async def work(self) -> None:
        receiver = Receiver(self, validate_params=False, max_async_tasks=1)
        async for message in self.listen():
            await self._places.acquire()
            spawn(receiver.callback(message.data)).add_done_callback(
                lambda _: self._places.release()
            )
