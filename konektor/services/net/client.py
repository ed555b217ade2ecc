"""The one outbound HTTP client: address guard, one deadline, bounded answers, no cookies."""

import asyncio
import socket
import ssl
import zlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import aiohttp
import httpx
from aiohttp.abc import AbstractResolver
from httpx_aiohttp import AiohttpTransport

from konektor.services.errors import Refusal
from konektor.services.net import addresses
from konektor.services.net.connections import (
    ClientCertificate,
    ConnectionLost,
    PrivateAddress,
    SocketMaker,
    guarded_session,
    tls_context,
)
from konektor.services.net.egress import AddressRefused, Egress

_DEFAULT_HEADERS = {"User-Agent": "Konektor", "Accept": "*/*", "Accept-Encoding": "gzip"}
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_INFLATED_CHUNK = 65_536
_FAULTS = (TimeoutError, httpx.HTTPError, aiohttp.ClientError, ConnectionLost, zlib.error)


class NetError(Exception):
    """No usable answer came. `sent` is false only when the request provably never left."""

    def __init__(self, code: str, detail: str, *, sent: bool, status: int | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.sent = sent
        self.status = status  # Set when the status line came and the body did not.


def timed_out(seconds: float, *, sent: bool, status: int | None = None) -> NetError:
    detail = f"No answer came within {seconds:.3g} seconds. Ask your developer why it is slow."
    return NetError("timeout", detail, sent=sent, status=status)


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    headers: httpx.Headers
    body: bytes
    too_large: bool = False  # Then `body` is only its start.


@dataclass(frozen=True, slots=True)
class Stream:
    """An answer whose body is yet to come. Its reader bounds time and size, and closes it."""

    _response: httpx.Response
    _seconds: float

    @property
    def status(self) -> int:
        return self._response.status_code

    @property
    def headers(self) -> httpx.Headers:
        return self._response.headers

    async def chunks(self) -> AsyncIterator[bytes]:
        """Inflated, a bounded piece at a time. Raises NetError."""
        assert isinstance(self._response.stream, httpx.AsyncByteStream)
        chunks = aiter(self._response.stream)
        is_compressed = self.headers.get("content-encoding", "").lower() in ("gzip", "deflate")
        try:
            async for chunk in _inflated(chunks) if is_compressed else chunks:
                yield chunk
        except _FAULTS as error:
            raise _explain(error, self._seconds, self._response) from None

    async def start(self, max_bytes: int) -> Answer:
        """Reads that much of it, and closes it."""
        body = bytearray()
        try:
            async for chunk in self.chunks():
                body += chunk
                if len(body) > max_bytes:
                    return Answer(self.status, self.headers, bytes(body[:max_bytes]), True)
            return Answer(self.status, self.headers, bytes(body))
        finally:
            await self.close()

    async def close(self) -> None:
        await self._response.aclose()


class _HeadersAsWritten(httpx.Headers):
    """The transport would send names in lower case, and some servers insist on `SOAPAction`."""

    def items(self) -> Any:
        return [(name.decode(), value.decode()) for name, value in self.raw]


@dataclass
class Network:
    """Belongs to one event loop. It follows no redirect and repeats no write."""

    egress: Egress = field(default_factory=Egress)
    ca_file: str | None = None
    resolver: AbstractResolver | None = None
    make_socket: SocketMaker = socket.socket
    _transports: dict[object, httpx.AsyncBaseTransport] = field(default_factory=dict, init=False)

    async def send(
        self,
        method: str,
        url: str,
        *,
        headers: Sequence[tuple[str, str]] = (),
        body: bytes | None = None,
        seconds: float,
        max_bytes: int,
        once: bool = False,
        certificate: ClientCertificate | None = None,
    ) -> Answer:
        """Pass `once` for a write: a stale kept-alive connection would blur its outcome."""
        deadline = asyncio.get_running_loop().time() + seconds
        stream = await self.open(
            method,
            url,
            headers=headers,
            body=body,
            seconds=seconds,
            once=once,
            certificate=certificate,
        )
        try:
            async with asyncio.timeout_at(deadline):
                return await stream.start(max_bytes)
        except TimeoutError:
            raise timed_out(seconds, sent=True, status=stream.status) from None

    async def open(
        self,
        method: str,
        url: str,
        *,
        headers: Sequence[tuple[str, str]] = (),
        body: bytes | None = None,
        seconds: float,
        once: bool = False,
        certificate: ClientCertificate | None = None,
    ) -> Stream:
        """`seconds` covers the wait for the status and headers."""
        try:
            checked = self.egress.check(url)
            request = _request(method, checked, headers, body)
            request.extensions["timeout"] = {"connect": _connect_seconds(seconds)} if once else {}
            transport = self.transport(checked, once=once, certificate=certificate)
            async with asyncio.timeout(seconds):
                return Stream(await transport.handle_async_request(request), seconds)
        except Refusal as refusal:
            raise NetError(refusal.code, refusal.detail, sent=False) from None
        except _FAULTS as error:
            raise _explain(error, seconds, None) from None

    def transport(
        self, url: httpx.URL, *, once: bool, certificate: ClientCertificate | None = None
    ) -> httpx.AsyncBaseTransport:
        listed = self.egress.is_listed(url)
        key = (listed, once, certificate)
        if key not in self._transports:
            tls = _tls(self.ca_file, certificate)
            session = guarded_session(
                permits=addresses.is_listable if listed else addresses.is_public,
                tls=tls,
                once=once,
                resolver=self.resolver,
                make_socket=self.make_socket,
            )
            self._transports[key] = AiohttpTransport(client=session, verify=tls)
        return self._transports[key]

    async def close(self) -> None:
        while self._transports:
            await self._transports.popitem()[1].aclose()


@lru_cache(maxsize=64)
def _tls(ca_file: str | None, certificate: ClientCertificate | None) -> ssl.SSLContext:
    try:
        return tls_context(ca_file, certificate)
    except (OSError, ValueError, TypeError):
        detail = "A certificate or its key cannot be read. Check the mTLS profile and the CA file."
        raise Refusal("cannot_connect", detail) from None


def _connect_seconds(seconds: float) -> float:
    """Connecting gives up first, so that such a timeout is known to have sent nothing."""
    # Beyond 5 seconds, aiohttp rounds a timeout up to the next whole one.
    return seconds * 0.9 if seconds <= 5 else seconds - 1.1


def _request(
    method: str, url: httpx.URL, headers: Sequence[tuple[str, str]], body: bytes | None
) -> httpx.Request:
    # A browser's Accept-Encoding, pasted along with the rest, names more than can be inflated.
    own = [pair for pair in headers if pair[0].lower() != "accept-encoding"]
    given = {name.lower() for name, _ in own}
    defaults = [pair for pair in _DEFAULT_HEADERS.items() if pair[0].lower() not in given]
    encoded = [(name.encode(), value.encode()) for name, value in (*defaults, *own)]
    request = httpx.Request(method, url, headers=encoded, content=body)
    request.headers = _HeadersAsWritten(request.headers)
    return request


async def _inflated(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """httpx would inflate a whole chunk at once, which can be a thousand times its size."""
    inflater, started = zlib.decompressobj(_GZIP_OR_ZLIB), False
    async for chunk in chunks:
        if inflater.eof:
            return
        started = True
        while not inflater.eof and (piece := inflater.decompress(chunk, _INFLATED_CHUNK)):
            yield piece
            chunk = inflater.unconsumed_tail
    if started and not inflater.eof:
        raise zlib.error("the stream broke off")


def _explain(error: Exception, seconds: float, response: httpx.Response | None) -> NetError:
    """The library's own message can hold the URL, and with it a secret, so none is passed on."""
    status = response.status_code if response is not None else None
    if isinstance(error, TimeoutError | httpx.TimeoutException):
        return timed_out(seconds, sent=not isinstance(error, httpx.ConnectTimeout), status=status)
    if isinstance(error.__cause__, aiohttp.ClientSSLError):
        detail = "Could not connect securely. Check that the site's certificate is valid for it."
        return NetError("cannot_connect", detail, sent=False)
    if isinstance(error.__cause__, aiohttp.ClientConnectorError):
        if isinstance(error.__cause__.os_error, PrivateAddress):
            refusal = AddressRefused("it leads to a private network")
            return NetError(refusal.code, refusal.detail, sent=False)
        detail = "Could not connect. Check the address, and that your system is running."
        return NetError("cannot_connect", detail, sent=False)
    detail = "The connection broke before a whole answer came. Check that your system is running."
    return NetError("cannot_connect", detail, sent=True, status=status)
