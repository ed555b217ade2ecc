"""Small ASGI pieces: bounded request bodies and plain answers."""

import asyncio
import io
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib.sessions.backends.base import SessionBase
from django.core.handlers.asgi import ASGIRequest
from django.http import parse_cookie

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


class ClientLeft(Exception):
    pass


def headers_of(scope: Scope) -> dict[str, str]:
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}


def session_of(scope: Scope) -> SessionBase:
    """For what is served ahead of the middleware. Reading from it queries the database."""
    key = parse_cookie(headers_of(scope).get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
    session: SessionBase = import_module(settings.SESSION_ENGINE).SessionStore(key)
    return session


async def read_body(receive: Receive, limit: int, advice: str = "") -> bytes:
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientLeft
        body += message.get("body", b"")
        if len(body) > limit:
            detail = f"The request is larger than the limit of {limit // MEGABYTE} MB.{advice}"
            raise Refusal("body_too_large", detail, status=413)
        if not message.get("more_body"):
            return bytes(body)


def request_of(scope: Scope, body: bytes, kind: type[ASGIRequest] = ASGIRequest) -> ASGIRequest:
    try:
        request = kind(scope, io.BytesIO(body))
    except (ValueError, LookupError):
        raise Refusal("invalid", "The request's address or Content-Type cannot be read.") from None
    request.META["CONTENT_LENGTH"] = str(len(body))  # A chunked request states none.
    return request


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


@contextmanager
def until_hung_up(receive: Receive, send: Send) -> Iterator[Send]:
    """A `send` that ends the block. Uvicorn's own lets a long export run on with nobody reading."""
    hung_up = asyncio.ensure_future(receive())

    async def send_part(message: Mapping[str, Any]) -> None:
        if hung_up.done():
            raise ClientLeft
        await send(message)

    try:
        with suppress(ClientLeft):
            yield send_part
    finally:
        hung_up.cancel()
