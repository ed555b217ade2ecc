"""One session with an MCP server, through the official SDK. Import it through `loading`."""

import logging
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Generic, TypeVar

import anyio
import httpx2
from mcp import Client, ClientSession
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import Implementation, PaginatedRequestParams, Tool

from konektor.services.executor.exchange import Exchange
from konektor.services.executor.mcp.wire import Wire
from konektor.services.net.client import Answer, NetError, timed_out

T = TypeVar("T")

MOST_PAGES = 100

_US = Implementation(name="konektor", version=version("konektor"))

# Their messages quote what a server sent, which may hold our secrets. Each call reports its own.
for _name in ("client", "mcp.client", "mcp.shared"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Ending(Generic[T]):
    value: T | None
    failure: Exception | Answer | None  # An Answer has a bad status.
    call_left: bool


async def in_session(
    exchange: Exchange, work: Callable[[ClientSession], Awaitable[T]]
) -> Ending[T]:
    """Connects, does the work and closes, all within the tool's time."""
    seconds = exchange.start()
    value: T | None = None
    error: Exception | None = None
    with anyio.move_on_after(seconds) as scope:
        wire = Wire(exchange, scope)
        try:
            async with _client(exchange, wire) as client:
                value = await work(client.session)
        except Exception as raised:
            error = _innermost(raised)
    if value is not None:
        return Ending(value, None, wire.call_left)
    failure = wire.failure or error
    if failure is None or (isinstance(failure, NetError) and failure.code == "timeout"):
        failure = timed_out(seconds, sent=wire.call_left)
    return Ending(None, failure, wire.call_left)


async def tools_of(session: ClientSession) -> AsyncGenerator[Tool, None]:
    cursor = None
    for _ in range(MOST_PAGES):
        page = await session.list_tools(params=PaginatedRequestParams(cursor=cursor))
        for tool in page.tools:
            yield tool
        if not (cursor := page.next_cursor):
            return
    detail = f"The MCP server's list of tools goes on for more than {MOST_PAGES} pages."
    raise NetError("answer_too_large", detail, sent=False)


def _client(exchange: Exchange, wire: Wire) -> Client:
    url, mcp = exchange.request.url, exchange.tool.definition.mcp
    options: dict[str, Any] = {"client_info": _US, "validate_tool_results": False, "cache": None}
    http = httpx2.AsyncClient(transport=wire, trust_env=False)  # It holds nothing to close.
    if mcp and mcp.transport == "sse":
        events = sse_client(
            url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=None
        )
        return Client(events, mode="legacy", **options)
    return Client(streamable_http_client(url, http_client=http, max_sse_event_size=None), **options)


def _innermost(error: Exception) -> Exception:
    return _innermost(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
