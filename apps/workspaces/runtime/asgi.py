"""Small ASGI pieces: bounded request bodies and plain answers."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from konektor.services.errors import Refusal

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
Application = Callable[..., Awaitable[None]]

MEGABYTE = 1024 * 1024
IMPORT_BYTES = 20 * MEGABYTE
DRAINING = "draining"  # In the state of every request that reaches a stopping server.

# Pages that take files, by how their path starts. Every other body stops at 1 MB.
large_bodies: dict[str, int] = {}
# Each page costs a thread and a database connection while it is made.
_page_threads = asyncio.Semaphore(32)


class ClientLeft(Exception):
    pass


def headers_of(scope: Scope) -> dict[str, str]:
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}


async def read_body(receive: Receive, limit: int) -> bytes:
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientLeft
        body += message.get("body", b"")
        if len(body) > limit:
            detail = f"The request is larger than the limit of {limit // MEGABYTE} MB."
            raise Refusal("body_too_large", detail, status=413)
        if not message.get("more_body"):
            return bytes(body)


async def send_bytes(
    send: Send,
    status: int,
    body: bytes,
    headers: Iterable[tuple[str, str]] = (),
    content_type: bytes = b"application/json",
) -> None:
    encoded = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
    if status != 204:
        encoded += [(b"content-type", content_type), (b"content-length", b"%d" % len(body))]
    encoded += [(name.lower().encode(), value.encode()) for name, value in headers]
    await send({"type": "http.response.start", "status": status, "headers": encoded})
    await send({"type": "http.response.body", "body": body})


async def bounded(application: Application, scope: Scope, receive: Receive, send: Send) -> None:
    """Django would spool a body of any size to disk before looking at it."""
    path = scope["path"]
    limit = next((size for start, size in large_bodies.items() if path.startswith(start)), MEGABYTE)
    try:
        unread = [{"type": "http.request", "body": await read_body(receive, limit)}]
    except ClientLeft:
        return
    except Refusal as refusal:
        await send_bytes(send, refusal.status, refusal.detail.encode(), content_type=b"text/plain")
        return

    async def replay() -> Mapping[str, Any]:
        return unread.pop() if unread else await receive()

    async with _page_threads:
        await application(scope, replay, send)
