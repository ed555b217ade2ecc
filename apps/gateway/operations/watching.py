"""Starts what the operator has asked for. What is not asked for is never imported."""

import logging
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

from django.conf import settings
from taskiq import TaskiqMessage, TaskiqMiddleware

from apps.workspaces.runtime import lifespan
from apps.workspaces.runtime.tasks import broker
from apps.workspaces.runtime.trail import Facts, SpanKind, Trail, trail, watchers

access_log = logging.getLogger("konektor.access")


class CarryTrail(TaskiqMiddleware):
    """Takes the trail through Redis. An embedded task runs on it already."""

    def pre_send(self, message: TaskiqMessage) -> TaskiqMessage:
        message.labels |= trail.get()._asdict()
        return message

    def pre_execute(self, message: TaskiqMessage) -> TaskiqMessage:
        trail.set(Trail(*(message.labels.get(name, "") for name in Trail._fields)))
        return message


@contextmanager
def _logged(kind: SpanKind, facts: Facts) -> Iterator[None]:
    started = time.perf_counter()
    try:
        yield
    finally:
        duration_ms = round(1000 * (time.perf_counter() - started), 1)
        access_log.info(kind, extra={"facts": facts | {"duration_ms": duration_ms}})


@asynccontextmanager
async def _watching() -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        stack.callback(watchers.clear)
        if settings.KONEKTOR_TRACES:
            from apps.gateway.operations.traces import tracing

            watchers.append(await stack.enter_async_context(tracing()))
        if settings.KONEKTOR_METRICS_TOKEN:
            from apps.gateway.operations.counts import counted

            watchers.append(counted)
        if settings.KONEKTOR_ACCESS_LOG:
            watchers.append(_logged)
        yield


lifespan.services.append(_watching)
if settings.KONEKTOR_REDIS_URL:
    broker.add_middlewares(CarryTrail())
