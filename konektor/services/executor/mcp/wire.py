"""The only way out that the MCP SDK is given: our guarded client, for one session."""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn

import anyio
import httpx2

from konektor.services.errors import Refusal
from konektor.services.executor.building import overlaid
from konektor.services.executor.exchange import MAX_REDIRECTS, Exchange, too_many_redirects
from konektor.services.executor.values import FrozenRequest
from konektor.services.net.client import Answer, NetError, Stream
from konektor.services.net.egress import AddressRefused, origin_of

MOST_BYTES = 4 * 1024 * 1024  # Of all the answers in a session.
_ERROR_BYTES = 16_384
_GOODBYE_SECONDS = 0.5


@dataclass(repr=False)
class Wire(httpx2.AsyncBaseTransport):
    """The SDK blurs or swallows failures, so the first one is kept here and ends the session."""

    exchange: Exchange
    session: anyio.CancelScope
    failure: NetError | Answer | None = None
    call_left: bool = False  # Whether `tools/call` may have arrived.
    _token: str | None = None
    _received: int = 0
    _moved: dict[str, str] = field(default_factory=dict)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await request.aread()
        if request.method == "DELETE":
            return await self._say_goodbye(request)
        if self.session.cancel_called:
            return httpx2.Response(202)  # Asking to cancel a write would only blur its outcome.
        if request.method == "GET" and self._is_idle_stream(request):
            return httpx2.Response(405)
        try:
            stream = await self._ask(request)
        except Refusal as refusal:
            await self.fail(NetError(refusal.code, refusal.detail, sent=False))
        except NetError as error:
            await self.fail(error)
        except TimeoutError:
            await self.fail(None)
        headers = [pair for pair in stream.headers.raw if pair[0].lower() != b"content-encoding"]
        return httpx2.Response(stream.status, headers=headers, stream=_Body(self, stream))

    async def fail(self, failure: NetError | Answer | None) -> NoReturn:
        """None means that the time is up."""
        if not self.session.cancel_called:
            self.failure = failure
            self.session.cancel()
        await anyio.sleep(_GOODBYE_SECONDS)
        raise httpx2.TransportError("The session has ended.")

    async def chunks(self, stream: Stream) -> AsyncIterator[bytes]:
        try:
            async for chunk in stream.chunks():
                self._received += len(chunk)
                if self._received > (most := max(MOST_BYTES, self.exchange.max_bytes)):
                    detail = f"The MCP server sent more than {most >> 20} MB. Ask it for less."
                    raise NetError("answer_too_large", detail, sent=True)
                yield chunk
        except NetError as error:
            await self.fail(error)

    def _is_idle_stream(self, request: httpx2.Request) -> bool:
        """For news that a server sends unasked, which a single call has no use for."""
        return "mcp-session-id" in request.headers and "last-event-id" not in request.headers

    async def _ask(self, request: httpx2.Request) -> Stream:
        method = _method_of(request)
        if self._token is None:
            self._token = await self.exchange.token(None)
        for _ in range(MAX_REDIRECTS + 1):
            stream = await self._open(request, is_call=method == "tools/call")
            # A server from before 2026 may answer the probe with any error.
            if stream.status < 300 or (method == "server/discover" and _is_no(stream.status)):
                return stream
            answer = await stream.start(_ERROR_BYTES)
            if method == "tools/call" and 400 <= answer.status < 500:
                self.call_left = False
            if answer.status == 401 and self._token and not self.exchange.renewed:
                self.exchange.renewed = True
                self._token = await self.exchange.token(self._token)
            elif answer.status in (307, 308) and method != "tools/call":
                self._remember_move(request, answer.headers.get("location", ""))
            else:
                await self.fail(answer)
        raise too_many_redirects()

    def _remember_move(self, request: httpx2.Request, location: str) -> None:
        """So that the call itself goes straight there, and is sent only once."""
        try:
            self._moved[str(request.url)] = str(httpx2.URL(self._address(request)).join(location))
        except httpx2.InvalidURL:
            raise AddressRefused("it redirects to something that is not a URL") from None

    def _address(self, request: httpx2.Request) -> str:
        return self._moved.get(str(request.url), str(request.url))

    async def _open(self, request: httpx2.Request, *, is_call: bool = False) -> Stream:
        exchange, url = self.exchange, self._address(request)
        if origin_of(url) != origin_of(exchange.request.url):
            raise AddressRefused("it sends us on to another site")
        protocol = [
            (name, value)
            for name, value in request.headers.items()
            if name in ("accept", "content-type", "last-event-id") or name.startswith("mcp-")
        ]
        headers = overlaid(overlaid(exchange.identity, exchange.request.headers), protocol)
        unsigned = FrozenRequest(request.method, url, headers, None)
        signed = exchange.signature(self._token or "").reapply(unsigned)
        self.call_left |= is_call
        try:
            return await exchange.network.open(
                signed.method,
                signed.url,
                headers=signed.headers,
                body=request.content or None,
                seconds=max(self.session.deadline - anyio.current_time(), _GOODBYE_SECONDS),
                once=is_call and exchange.tool.definition.is_write,
                certificate=exchange.credentials.certificate,
            )
        except NetError as error:
            if is_call:
                self.call_left = error.sent
            raise

    async def _say_goodbye(self, request: httpx2.Request) -> httpx2.Response:
        """Frees the server's session. Nothing depends on it, so it is hardly waited for."""
        with anyio.move_on_after(_GOODBYE_SECONDS), suppress(NetError, Refusal):
            await (await self._open(request)).close()
        return httpx2.Response(204)


@dataclass
class _Body(httpx2.AsyncByteStream):
    wire: Wire
    stream: Stream

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self.wire.chunks(self.stream)

    async def aclose(self) -> None:
        await self.stream.close()


def _method_of(request: httpx2.Request) -> Any:
    return json.loads(request.content).get("method") if request.content else None


def _is_no(status: int) -> bool:
    return status >= 400 and status not in (401, 403, 429)
