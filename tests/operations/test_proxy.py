"""deploy/nginx.conf, run by the real nginx."""

import json
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest
import trustme
from websockets.sync.client import connect

from tests.operations.operating import TOKEN, Scrape, logged
from tests.support.api import WAIT, ok
from tests.support.process import ROOT
from tests.support.services import free_port, program
from tests.support.team import PASSWORD
from tests.support.waiting import eventually

OWNER = "owner@shop.example"
MAIN = """
daemon off; master_process off; pid nginx.pid;
events {}
http {
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path other; uwsgi_temp_path other; scgi_temp_path other;
    include konektor.conf;
}
"""


class Proxy:
    def __init__(self, cluster, folder):
        self.url, self.plain_port = cluster.env["KONEKTOR_URL"], free_port()
        self.folder, self.clients = folder, ExitStack()
        authority, self.tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        authority.configure_trust(self.tls)
        certificate = authority.issue_cert("localhost")
        certificate.private_key_pem.write_to_path(folder / "privkey.pem")
        certificate.cert_chain_pems[0].write_to_path(folder / "fullchain.pem")
        text = (ROOT / "deploy/nginx.conf").read_text()
        for theirs, ours in {
            "127.0.0.1:8000": f"127.0.0.1:{cluster.web.port}",
            "listen 80;": f"listen 127.0.0.1:{self.plain_port};",
            "listen 443 ": f"listen 127.0.0.1:{cluster.https_port} ",
            "support.example.com": "localhost",
            "/etc/ssl/konektor": str(folder),
            "/var/log/nginx": str(folder),
        }.items():
            assert theirs in text
            text = text.replace(theirs, ours)
        (folder / "konektor.conf").write_text(text)
        (folder / "nginx.conf").write_text(MAIN)

    def client(self, address="127.0.0.2", **headers):
        """It comes from another loopback address than the proxy's."""
        transport = httpx.HTTPTransport(verify=self.tls, local_address=address)
        options = {"transport": transport, "headers": headers, "timeout": 60, "trust_env": False}
        return self.clients.enter_context(httpx.Client(base_url=self.url, **options))

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.client().get("/healthz").status_code == 200


@pytest.fixture(scope="module")
def proxy(cluster, tmp_path_factory):
    proxy = Proxy(cluster, tmp_path_factory.mktemp("nginx"))
    command = [program("nginx"), "-p", proxy.folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as nginx, proxy.clients:
        try:
            eventually(proxy.is_ready)
            yield proxy
        finally:
            nginx.kill()


@pytest.fixture
def api(proxy, cluster):
    return proxy.client(**{"X-API-Key": cluster.api.key})


def submit(browser, path, origin=None, **form):
    form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
    headers = {"Origin": origin or str(browser.base_url).rstrip("/")}
    return browser.post(path, data=form, headers=headers)


def sign_in(browser, password=PASSWORD):
    browser.get("/admin/login/")
    return submit(browser, "/admin/login/", username=OWNER, password=password)


@pytest.fixture(scope="module")
def browser(proxy):
    browser = proxy.client()
    assert sign_in(browser).headers["location"] == "/admin/"
    return browser


def test_signing_in_gives_secure_cookies_and_pages_that_insist_on_https(browser, proxy):
    page = browser.get("/admin/")
    plain = browser.get(f"http://localhost:{proxy.plain_port}/inbox/")

    assert page.status_code == 200
    assert "max-age" in page.headers["strict-transport-security"]
    assert {cookie.secure for cookie in browser.cookies.jar} == {True}
    assert plain.headers["location"] == "https://localhost/inbox/"


def test_a_form_is_taken_from_our_origin_only(browser):
    form = {"name": "Shop", "time_zone": "UTC"}
    assert submit(browser, "/admin/settings/", "https://other.example", **form).status_code == 403
    assert submit(browser, "/admin/settings/", **form).status_code == 302


def test_the_inbox_socket_hears_of_a_message(browser, proxy, cluster):
    cookie = {"Cookie": f"sessionid={browser.cookies['sessionid']}"}
    address = f"{proxy.url.replace('https', 'wss')}/ws/inbox"
    options = {"origin": proxy.url, "additional_headers": cookie, "ssl": proxy.tls, "proxy": None}
    with connect(address, **options) as socket:
        cluster.api.say("Hello", "socket")
        eventually(lambda: json.loads(socket.recv(15))["type"] == "conversation.updated")


def test_a_long_poll_is_held_until_the_reply(api, cluster):
    thinking = threading.Event()
    cluster.model.will(lambda _: thinking.wait(30) and "At last")
    body = {"conversation": "long-poll", "text": "Hello"}
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(api.post, "/api/v1/messages", json=body, headers=WAIT)
        eventually(lambda: Scrape(cluster.web)("long_polls") == Scrape(cluster.web)("backlog") == 1)
        eventually(lambda: Scrape(cluster.worker)("tasks"))
        thinking.set()
        assert ok(poll.result())["replies"] == [{"text": "At last"}]


def test_mcp_lists_the_tools(api):
    headers = {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2025-11-25",
    }
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {}}
    tools = ok(api.post("/mcp", json=message, headers=headers))["result"]["tools"]
    assert "check_stock" in [tool["name"] for tool in tools]


def test_an_import_of_20_mb_gets_through_and_konektor_refuses_a_larger_one(api):
    def padded(megabytes):
        document = {
            "openapi": "3.0.0",
            "servers": [{"url": "https://api.shop.example"}],
            "paths": {"/stock": {"get": {"summary": "Check stock"}}},
            "x-padding": "x" * (megabytes * 2**20 - 1_000),
        }
        return api.post("/api/v1/imports", json={"format": "openapi", "text": json.dumps(document)})

    assert len(ok(padded(20))["tools"]) == 1
    assert ok(padded(21), 413)["code"] == "body_too_large"


def test_the_throttle_sees_each_visitors_own_address(proxy):
    guesser = proxy.client("127.0.0.3")
    for attempt in range(5):
        guesser.headers["X-Forwarded-For"] = f"192.0.2.{attempt}"
        assert "do not match" in sign_in(guesser, "wrong").text

    assert "Too many wrong tries" in sign_in(guesser).text
    assert sign_in(proxy.client("127.0.0.4")).status_code == 302


@pytest.mark.parametrize(("sender", "seen"), [("127.0.0.1", "192.0.2.9"), ("127.0.0.5",) * 2])
def test_only_a_listed_proxy_is_believed(proxy, cluster, sender, seen):
    client = proxy.client(sender, **{"X-Forwarded-For": "192.0.2.9"})
    request_id = client.get(f"{cluster.web.url}/admin/login/").headers["x-request-id"]
    [line] = eventually(lambda: logged(cluster.web, request_id=request_id))
    assert line["client"] == seen


def test_both_logs_share_the_request_id_and_neither_has_the_path(api, proxy, cluster):
    request_id = api.get("/api/v1/conversations/ana-private").headers["x-request-id"]
    log = proxy.folder / "konektor.log"
    eventually(lambda: request_id in log.read_text() and logged(cluster.web, request_id=request_id))
    assert "ana-private" not in log.read_text() + cluster.web.said()


def test_metrics_are_not_published(proxy):
    assert proxy.client(Authorization=f"Bearer {TOKEN}").get("/metrics").status_code == 404
