"""Starts and stops what runs beside the web server."""

import asyncio
import gc
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager

from django.urls import get_resolver

from apps.workspaces.runtime import live
from apps.workspaces.runtime.asgi import Receive, Scope, Send
from apps.workspaces.runtime.process import network, process
from apps.workspaces.runtime.sweeper import renew_forever, sweep_forever
from apps.workspaces.runtime.tasks import take_tasks

DRAIN_SECONDS = 15

# An app adds what must stay open for as long as the server runs.
services: list[Callable[[], AbstractAsyncContextManager[object]]] = []


async def lifespan(scope: Scope, receive: Receive, send: Send) -> None:
    await receive()
    async with running():
        await send({"type": "lifespan.startup.complete"})
        await receive()
    await send({"type": "lifespan.shutdown.complete"})


@asynccontextmanager
async def running() -> AsyncIterator[None]:
    process.loop = asyncio.get_running_loop()
    _ = get_resolver().url_patterns  # The first request should not pay for these imports.
    async with AsyncExitStack() as stack:
        stack.push_async_callback(network.close)
        for service in services:
            await stack.enter_async_context(service())
        joined = asyncio.Event()
        keepers = [asyncio.create_task(loop) for loop in (live.relay(joined), renew_forever())]
        await joined.wait()
        intake = [asyncio.create_task(loop) for loop in (sweep_forever(), take_tasks())]
        # What was loaded at start lives for good, so the collector need not walk it again.
        gc.freeze()
        gc.set_threshold(20_000, 20, 50)
        yield
        for task in intake:
            task.cancel()
        await _drain(keepers + intake)
    process.loop = None


async def _drain(keepers: list[asyncio.Task[None]]) -> None:
    """Work that outlasts this is cancelled, and is picked up when its lease lapses."""
    deadline = asyncio.get_running_loop().time() + DRAIN_SECONDS
    while process.tasks and (left := deadline - asyncio.get_running_loop().time()) > 0:
        await asyncio.wait(process.tasks, timeout=left)
    remaining = [*process.tasks, *keepers]
    for task in remaining:
        task.cancel()
    await asyncio.gather(*remaining, return_exceptions=True)
