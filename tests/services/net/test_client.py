import asyncio
import gzip
import itertools
import socket
import ssl
import time

import pytest
import trustme

from konektor.services.net.client import NetError, Network
from konektor.services.net.connections import ClientCertificate
from konektor.services.net.egress import Egress
from tests.support.http_server import DROP, FakeServer, Reply

GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture
def server():
    with FakeServer() as server:
        yield server


@pytest.fixture
async def send():
    networks = {}

    async def send(url, method="GET", *, ca_file=None, seconds=5, **options):
        address = url.split("/")[2]
        network = networks.setdefault((address, ca_file), Network(Egress({address}), ca_file))
        return await network.send(method, url, seconds=seconds, max_bytes=1_000, **options)

    yield send
    for network in networks.values():
        await network.close()


def drip():
    while True:
        time.sleep(0.02)
        yield b"x"


async def error_of(sending):
    with pytest.raises(NetError) as caught:
        await sending
    return caught.value


async def test_no_cookie_is_kept_and_no_redirect_followed(send, server):
    server.on("GET", "/", Reply(status=302, headers={"Location": "/a", "Set-Cookie": "a=b"}))

    assert [(await send(server.url)).status for _ in range(2)] == [302, 302]
    assert ["cookie" in sent.headers for sent in server.received] == [False, False]


async def test_headers_leave_as_written_but_for_an_encoding_that_cannot_be_read(send):
    heads = []

    async def serve(reader, writer):
        heads.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"this is not HTTP\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as raw:
        url = f"http://127.0.0.1:{raw.sockets[0].getsockname()[1]}/"
        headers = [("SOAPAction", "é"), ("accept-encoding", "br")]
        error = await error_of(send(url, headers=headers, once=True))

    assert "\r\nSOAPAction: é\r\n".encode() in heads[0]
    assert b"\r\nAccept-Encoding: gzip\r\n" in heads[0]
    assert (error.code, error.sent) == ("cannot_connect", True)


@pytest.mark.parametrize(
    "reply", [Reply(itertools.repeat(b"x" * 999)), Reply(gzip.compress(b"x" * 10**7), 200, GZIP)]
)
async def test_an_answer_is_read_only_up_to_the_limit(send, server, reply):
    server.on("GET", "/", reply)
    answer = await send(server.url)

    assert (answer.too_large, answer.body) == (True, b"x" * 1_000)


@pytest.mark.parametrize("body", [b"not gzip", gzip.compress(b"x" * 500)[:-9]])
async def test_broken_compression_is_an_error_that_keeps_the_status(send, server, body):
    server.on("GET", "/", Reply(body, 200, GZIP))

    assert (await error_of(send(server.url))).status == 200


async def test_the_deadline_covers_a_dripping_body(send, server):
    server.on("GET", "/", Reply(drip()))
    error = await error_of(send(server.url, seconds=0.3))

    assert (error.code, error.sent) == ("timeout", True)


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE", "POST"])
async def test_once_means_once_when_the_connection_drops(send, server, method):
    server.on(method, "/", DROP)
    await send(f"{server.url}/warm", method, once=True)
    error = await error_of(send(server.url, method, once=True))

    assert (error.sent, [sent.path for sent in server.received]) == (True, ["/warm", "/"])


async def test_a_handshake_that_never_ends_sent_nothing(send):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}/"
        error = await error_of(send(url, "POST", seconds=1, once=True))

    assert (error.code, error.sent) == ("timeout", False)


def tls_server(authority, name="127.0.0.1", *, mutual=False):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    if mutual:
        authority.configure_trust(context)
        context.verify_mode = ssl.CERT_REQUIRED
    server = FakeServer(context)
    server.on("GET", "/", Reply("secure"))
    return server


async def test_a_certificate_must_be_trusted_and_for_this_host(send):
    authority = trustme.CA()
    with (
        authority.cert_pem.tempfile() as ca_file,
        tls_server(authority) as right,
        tls_server(authority, "other.example") as wrong,
    ):
        assert (await send(right.url, ca_file=ca_file)).body == b"secure"
        for url, trust in ((right.url, None), (wrong.url, ca_file)):
            error = await error_of(send(url, ca_file=trust))
            assert (error.sent, "certificate" in error.detail) == (False, True)


async def test_mutual_tls(send):
    authority = trustme.CA()
    issued = authority.issue_cert("client.example")
    chain, key = issued.cert_chain_pems[0].bytes().decode(), issued.private_key_pem.bytes().decode()
    identity = ClientCertificate(chain, key, authority.cert_pem.bytes().decode())
    with authority.cert_pem.tempfile() as ca_file, tls_server(authority, mutual=True) as server:
        assert (await send(server.url, certificate=identity)).body == b"secure"
        await error_of(send(server.url, ca_file=ca_file))
        unreadable = await error_of(send(server.url, certificate=ClientCertificate(chain, "no")))

    assert (len(server.received), unreadable.sent) == (1, False)
