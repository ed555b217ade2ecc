"""Serves Django's pages, with their middleware, on long-lived threads.

The stock ASGI handler starts a thread and opens a database connection for each request, and
crosses between the event loop and that thread twice for each middleware.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from django.contrib.auth import SESSION_KEY
from django.core.handlers.asgi import ASGIHandler, ASGIRequest
from django.db import connection
from django.http.response import HttpResponseBase

from apps.workspaces.runtime.asgi import (
    MEGABYTE,
    ClientLeft,
    Receive,
    Scope,
    Send,
    large_bodies,
    read_body,
    request_of,
    send_bytes,
    session_of,
    until_hung_up,
)
from apps.workspaces.runtime.database import aside, drop_if_dead
from apps.workspaces.runtime.side_threads import run_on
from apps.workspaces.runtime.trail import fresh_context
from konektor.services.errors import Refusal

WARM_THREADS = 2  # These keep their connections. PostgreSQL has only so many.
SPARE_THREADS = 30


class PageHandler(ASGIHandler):
    def __init__(self, request_class: type[ASGIRequest]) -> None:
        self.request_class = request_class
        self.load_middleware(is_async=False)
        self._warm = ThreadPoolExecutor(WARM_THREADS, thread_name_prefix="page")
        self._spare = ThreadPoolExecutor(SPARE_THREADS, thread_name_prefix="spare page")
        self._warm_ones = asyncio.Semaphore(WARM_THREADS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:  # type: ignore[override]
        try:
            response = await self._on_a_thread(scope, await _body_of(scope, receive))
        except ClientLeft:
            return
        except Refusal as refusal:
            text = refusal.detail.encode()
            await send_bytes(send, refusal.status, text, content_type=b"text/plain")
            return
        with until_hung_up(receive, send) as send_part:
            await self.send_response(response, send_part)

    async def _on_a_thread(self, scope: Scope, body: bytes) -> HttpResponseBase:
        is_warm = not self._warm_ones.locked()
        respond = partial(fresh_context().run, self._respond, scope, body, stay_connected=is_warm)
        if not is_warm:
            return await run_on(self._spare, respond)
        async with self._warm_ones:
            return await run_on(self._warm, respond)

    def _respond(self, scope: Scope, body: bytes, *, stay_connected: bool) -> HttpResponseBase:
        request = request_of(scope, body, self.request_class)
        drop_if_dead()
        try:
            return self.get_response(request)
        finally:
            request.close()
            if connection.errors_occurred or not stay_connected:
                connection.close()


async def _body_of(scope: Scope, receive: Receive) -> bytes:
    """A stranger gets no more than a megabyte of our memory."""
    sizes = [size for start, size in large_bodies.items() if scope["path"].startswith(start)]
    if not sizes or scope["method"] != "POST":
        return await read_body(receive, MEGABYTE)
    if await aside(_is_signed_in, scope):
        return await read_body(receive, sizes[0])
    return await read_body(receive, MEGABYTE, " Sign in again, and then send it once more.")


def _is_signed_in(scope: Scope) -> bool:
    return SESSION_KEY in session_of(scope)
