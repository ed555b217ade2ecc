"""Input past each stated limit is refused by a real server that cannot grow, and it stays well."""

import base64
import json
import re
import resource
import sys
from contextlib import closing
from itertools import chain, count, repeat
from pathlib import Path

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.api import http_client, ok
from tests.support.fake_model import FakeModel
from tests.support.http_server import FakeServer, Reply
from tests.support.process import Installation
from tests.support.sockets import inbox_socket
from tests.support.tools import parameter
from tests.whole import oversized
from tests.whole.oversized import MB

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It uses /proc and prlimit.")

HARD_CAP = 2_000 * MB  # Counts what threads only reserve. It keeps a fault from taking the machine.
MOST_RESIDENT = 500 * MB
SITE = "https://shop.example"
_numbers = count()


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with FakeServer() as shop, FakeModel() as model:
        server = Installation(tmp_path_factory.mktemp("limits"), shop, model)
        server.shop, server.model, server.api = shop, model, server.create_workspace()
        server.start()
        try:
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (HARD_CAP, HARD_CAP))
            ok(server.api.put("/model", {"base_url": f"{model.url}/v1", "name": "m"}))
            ok(server.api.patch("/widget", {"enabled": True, "origins": [SITE]}))
            yield server
        finally:
            server.stop()
            server.api.http.close()


@pytest.fixture
def server(capped):
    folder, capped.log_start = Path(f"/proc/{capped.process.pid}"), capped.log.stat().st_size
    (folder / "clear_refs").write_text("5")  # Resets the peak.
    yield capped
    peak = re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text())[1]
    for tool in capped.api.all("/tools"):
        ok(capped.api.delete(f"/tools/{tool['id']}"), 204)
    assert int(peak) * 1024 < MOST_RESIDENT
    assert capped.is_ready() and "Traceback" not in capped.said()


@pytest.fixture(scope="module")
def owner(capped):
    with closing(http_client(capped.url)) as client:
        client.get("/admin/login/")
        login = {"username": "owner@shop.example", "password": "correct horse battery staple"}
        client.post(
            "/admin/login/", data=login, headers={"X-CSRFToken": client.cookies["csrftoken"]}
        )
        client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
        yield client


def said(response, status=400):
    assert response.status_code == status, response.text[:500]
    assert len(response.content) < 100_000
    return response.text


def tool(server, **changes):
    return {
        "name": f"Tool {next(_numbers)}",
        "enabled": True,
        "url": f"{server.shop.url}/x",
    } | changes


def called(server, **changes):
    added = ok(server.api.post("/tools", tool(server, **changes)), 201)
    call = ok(server.api.call(added["name"]))
    return f"{call['code']}: {call['message']}"


@pytest.mark.parametrize(
    ("path", "megabytes"),
    [
        ("/api/v1/messages", 1),
        ("/api/v1/tools", 1),
        ("/api/v1/calls", 1),
        ("/mcp", 1),
        ("/admin/login/", 1),
        ("/inbox/try/say", 1),
        ("/api/v1/imports", 20),
        ("/api/v1/configuration", 20),
        ("/admin/configuration/", 20),
        ("/admin/tools/tool/add/", 20),
        ("/admin/tools/import/", 30),
    ],
)
def test_a_body_of_no_stated_length(server, owner, path, megabytes):
    body = repeat(b" " * MB, megabytes + 10)
    client = owner if path.startswith(("/admin/", "/inbox/")) else server.api.http

    assert f"{megabytes} MB" in said(client.post(server.url + path, content=body), 413)


@pytest.mark.parametrize("cookie", ["", "sessionid=" + "a" * 32])
def test_a_stranger_cannot_send_a_page_a_large_body(server, cookie):
    address, body = f"{server.url}/admin/tools/import/", repeat(b" " * MB, 3)

    response = server.api.http.post(address, content=body, headers={"Cookie": cookie})

    assert "1 MB. Sign in again" in said(response, 413)


@pytest.mark.parametrize("path", ["/admin/login/", "/api/v1/keys"])
def test_a_content_type_that_cannot_be_read(server, path):
    headers = {"Content-Type": "text/plain; charset*=bogus''%ff"}

    assert "Content-Type" in said(server.api.http.post(server.url + path, headers=headers))


@pytest.mark.parametrize("depth", [65, 400_000])
@pytest.mark.parametrize("path", ["/api/v1/messages", "/api/v1/tools", "/api/v1/imports", "/mcp"])
def test_nesting(server, path, depth):
    response = server.api.http.post(server.url + path, content=oversized.nested(depth))

    assert "64" in said(response)


@pytest.mark.parametrize(
    ("changes", "limit"),
    [
        ({"parameters": [{"name": f"p{n}"} for n in range(40_000)]}, "“parameters”"),
        ({"headers": [{"name": f"X-{n}"} for n in range(40_000)]}, "“headers”"),
        ({"response_parts": [f"p{n}" for n in range(80_000)]}, "“response_parts”"),
        ({"description": "x" * 900_000}, "“description_characters”"),
        ({"name": "x" * 900_000}, "128"),
        ({"rules": [{"when": "true", "then": "deny"}] * 25_000}, "50"),
        ({"rules": [{"when": "(" * 900_000, "then": "deny"}]}, "1,000"),
        ({"rules": [{"when": "(" * 490 + "true" + ")" * 490, "then": "deny"}]}, "cannot be read"),
        ({"code": "#" * 900_000}, "100000"),
        ({"code": "-" * 90_000 + "1"}, "nested too deeply"),
        ({"code": "def run(): pass", "hosts": [SITE] * 30_000}, "20"),
        ({"timeout_ms": 120_001}, "120000"),
        ({"retries": 11}, "10"),
        ({"graphql": {"document": "{" + "a " * 400_000 + "}"}}, "20,000"),
        ({"input_schema": oversized.doubling_schema()}, "too large"),
        ({"soap": {"envelope": oversized.ENTITIES}}, "DOCTYPE"),
    ],
    ids=lambda value: value if isinstance(value, str) else next(iter(value)),
)
def test_a_tool(server, changes, limit):
    assert limit in said(server.api.post("/tools", tool(server, **changes)))


def test_the_tools_of_a_workspace(server):
    for _ in range(10):
        ok(server.api.post("/tools", tool(server)), 201)

    assert "limit of 10 tools" in said(server.api.post("/tools", tool(server)))


def _files(*sizes):
    file = {"name": "a.bin", "content_type": "application/octet-stream"}
    return [file | {"data": base64.b64encode(bytes(size)).decode()} for size in sizes]


@pytest.mark.parametrize(
    ("path", "body", "limit"),
    [
        ("/messages", {"text": "x" * 900_000}, "message_characters"),
        ("/messages", {"attachments": _files(350_000, 350_001)}, "700,000"),
        ("/messages", {"attachments": _files(*[1] * 9_000)}, "10"),
        ("/agents", {"slug": "a", "name": "A", "instructions": "x" * 900_000}, "20,?000"),
        ("/agents/default/compile", {"text": oversized.aliases()}, "aliases"),
        ("/configuration", {"text": oversized.aliases()}, "aliases"),
        ("/configuration", {"text": "[" * 10 * MB}, "64"),
        ("/configuration", {"text": "- a\n" * 3 * MB}, "1,000,000 lines"),
        ("/keys", {"name": "A", "scopes": [1] * 300_000}, "scopes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_requests(server, path, body, limit):
    body = body | {"conversation": "c1"} if path == "/messages" else body

    assert re.search(limit, said(server.api.post(path, body), 200 if "compile" in path else 400))


@pytest.mark.parametrize(
    ("format", "make", "limit"),
    [
        ("openapi", oversized.aliases, "1,000,000"),
        ("openapi", lambda: "a: " + "[" * 10 * MB, "64 levels"),
        ("openapi", lambda: oversized.nested(MB), "64"),
        ("openapi", lambda: "- a\n" * 3 * MB, "1,000,000 names and values"),
        ("openapi", lambda: "[" + "{}," * 6 * MB + "{}]", "2,000,000 commas"),
        ("json", lambda: "[" + "{}," * 6 * MB + "{}]", "2,000,000 commas"),
        ("wsdl", lambda: "<a>" + "<a/>x" * 3 * MB + "</a>", "1,000,000 tags"),
        ("openapi", lambda: oversized.openapi(100_000), "5,000"),
        ("wsdl", lambda: oversized.ENTITIES, "DOCTYPE"),
        ("wsdl", lambda: "<a>" * 900_000, "depth"),
        ("curl", lambda: f"curl {SITE} -d {'x' * 10 * MB}", "1 MB"),
        ("curl", lambda: f"curl {SITE}\n" * 100_000, "200"),
        ("json", lambda: json.dumps([{"name": "A", "url": SITE}] * 100_000), "1,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_import(server, format, make, limit):
    assert limit in said(server.api.post("/imports", {"format": format, "text": make()}))


@pytest.mark.parametrize("schema", [oversized.doubling_schema(), oversized.circular_schema()])
def test_references_that_double_or_go_round_stay_small(server, schema):
    text = oversized.openapi(1, schema)

    assert "operation" in said(
        server.api.post("/imports", {"format": "openapi", "text": text}), 200
    )


def endless(start=b""):
    return chain([start], repeat(b"x" * 65_536))


def inflating(_):
    return Reply(oversized.gzip_bomb(), headers={"Content-Encoding": "gzip"})


@pytest.mark.parametrize("answer", [lambda _: Reply(endless()), inflating], ids=["endless", "gzip"])
def test_an_answer_without_end(server, answer):
    for method in ("GET", "POST"):
        server.shop.on(method, "/x", answer)
    server.model.will(answer)
    oauth = {"kind": "oauth2", "token_url": f"{server.shop.url}/x", "client_id": "a"}
    by_address = {"format": "openapi", "url": f"{server.shop.url}/x"}

    assert "“answer_bytes”" in called(server)
    assert "2 MB" in called(server, response_parts=["name"])
    assert "token_refused" in called(server, auth=oauth | {"client_secret": "b"})
    assert "20 MB" in said(server.api.post("/imports", by_address))
    assert server.api.say("Hello", f"c{next(_numbers)}")["status"] == "handed_over"


def test_an_mcp_server_without_end(server):
    json_type = {"Content-Type": "application/json"}
    server.shop.on("POST", "/x", lambda _: Reply(endless(b'{"a": "'), headers=json_type))

    response = server.api.post("/mcp-servers/list", {"url": f"{server.shop.url}/x"})

    assert "4 MB" in said(response)


def test_redirects_without_end(server):
    server.shop.on("GET", "/x", Reply(status=302, headers={"Location": "/x"}))

    assert "more than 5 times" in called(server)


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("json", "[" * MB + "]" * MB),
        ("xml", oversized.ENTITIES),
        ("xml", "<a>" * 250_000 + "</a>" * 250_000),
    ],
)
def test_an_answer_that_is_too_deep_or_has_entities_is_not_parsed(server, content_type, body):
    server.shop.on(
        "GET", "/x", Reply(body, headers={"Content-Type": f"application/{content_type}"})
    )

    assert "neither JSON nor XML" in called(server, response_parts=["a"])


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        ("while True: pass", "2 seconds"),
        ("x = ['a' * 10**6 + str(n) for n in range(10**4)]", "64 MB"),
        ("while True: print('a' * 1000)", "64,000 characters"),
        ("run()", "RecursionError"),
        ("x = [1]\n for _ in range(40): x = [x, x]\n return x", "4 MB"),
        ("call_tool('A', text=['a' * 10**6] * 10**4)", "4 MB"),
        ("return 'a' * 10**6", "“answer_bytes”"),
    ],
)
def test_code(server, body, limit):
    assert limit in called(server, code=f"def run():\n {body}")


def test_a_long_sensitive_value_costs_little(server):
    server.shop.on("POST", "/x", {})
    settings = {
        "method": "POST",
        "reads_only": True,
        "parameters": [parameter("a", sensitive=True)],
    }
    added = ok(server.api.post("/tools", tool(server, **settings)), 201)

    assert ok(server.api.call(added["name"], {"a": "a <" * 300_000}))["status"] == "succeeded"


def widget_socket(server):
    return connect(f"{server.url.replace('http', 'ws')}/ws/widget/shop", origin=SITE, proxy=None)


@pytest.mark.parametrize("opened", [widget_socket, lambda one: inbox_socket(one.url, one.api.key)])
def test_a_socket_frame(server, opened):
    with opened(server) as socket, pytest.raises(ConnectionClosed) as closed:
        socket.send("x" * 65_537)
        list(iter(lambda: socket.recv(15), None))

    assert (closed.value.rcvd.code, "65536" in closed.value.rcvd.reason) == (1009, True)


@pytest.mark.parametrize(
    ("frame", "limit"),
    [(json.dumps({"id": "1", "text": "x" * 60_000}), "4,000"), (oversized.nested(30_000), "64")],
)
def test_a_visitors_message(server, frame, limit):
    with widget_socket(server) as socket:
        socket.send(json.dumps({"token": "a" * 64, "identity": ""}))
        socket.recv(15)
        socket.send(frame)

        assert limit in json.loads(socket.recv(15))["detail"]


def test_the_forms_of_the_admin(server, owner):
    def refused(path, **options):
        response = owner.post(path, **options)
        assert response.status_code in (200, 400, 413), response.text[:500]
        return response.text

    upload = {"file": ("api.json", b"x" * 21 * MB)}
    assert "20 MB" in refused("/admin/tools/import/", data={"format": "openapi"}, files=upload)
    assert "aliases" in refused("/admin/configuration/", files={"file": ("a", oversized.aliases())})
    assert "invalid" in refused("/admin/tools/tool/add/", content=oversized.nested(5 * MB))
    assert "message_characters" in refused("/inbox/try/say", data={"text": "x" * 900_000})
