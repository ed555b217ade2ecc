"""aiohttp sessions whose every new socket is judged before it connects."""

import os
import socket
import ssl
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field

import aiohttp
import httpx
from aiohttp.abc import AbstractResolver

SocketMaker = Callable[[int, int, int], socket.socket]

CONNECTIONS_PER_HOST = 1_000


@dataclass(frozen=True)
class ClientCertificate:
    """PEM texts, for mutual TLS."""

    certificate: str
    key: str = field(repr=False)
    ca: str = ""


class PrivateAddress(OSError):
    """An OSError, since that is the only kind aiohttp expects while it tries several addresses."""


class ConnectionLost(Exception):
    """Stands in for the errors on which aiohttp would silently send a request again."""


def tls_context(ca_file: str | None, client: ClientCertificate | None = None) -> ssl.SSLContext:
    context = httpx.create_ssl_context()
    if ca_file:
        context.load_verify_locations(cafile=ca_file)
    if client:
        if client.ca:
            context.load_verify_locations(cadata=client.ca)
        _load_identity(context, f"{client.certificate}\n{client.key}\n")
    return context


def _load_identity(context: ssl.SSLContext, pem: str) -> None:
    # OpenSSL wants a path. Where memory can have one, the key never touches the disk.
    if hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("identity"), "w") as file:
            print(pem, file=file, flush=True)
            context.load_cert_chain(f"/proc/self/fd/{file.fileno()}", password="")
    else:
        with tempfile.NamedTemporaryFile("w") as named:
            print(pem, file=named, flush=True)
            context.load_cert_chain(named.name, password="")


def guarded_session(
    *,
    permits: Callable[[str], bool],
    tls: ssl.SSLContext,
    once: bool,
    resolver: AbstractResolver | None,
    make_socket: SocketMaker,
) -> aiohttp.ClientSession:
    """With `once`, each request gets a fresh connection and is never repeated."""

    def open_socket(address_info: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, address = address_info
        if not permits(str(address[0])):
            raise PrivateAddress("The address is not public.")
        return make_socket(family, kind, protocol)

    connector = aiohttp.TCPConnector(
        socket_factory=open_socket,
        resolver=resolver,
        ssl=tls,
        force_close=once,
        limit=0,
        limit_per_host=CONNECTIONS_PER_HOST,
    )
    return aiohttp.ClientSession(
        connector=connector,
        cookie_jar=aiohttp.DummyCookieJar(),
        middlewares=(_never_resend,) if once else (),
    )


async def _never_resend(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    try:
        return await handler(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise ConnectionLost from error
