"""Calls to MCP servers that behave, and to dead, slow and endless ones."""

import gzip
import itertools
import json
import socket

import pytest

from konektor.services.executor.secrets import split_secrets
from konektor.services.net.client import Network
from konektor.services.net.egress import Egress
from tests.services.executor.making import SHOP, Caller, define, prepare, preview, refusal, texts
from tests.services.net.test_guard import FakeResolver
from tests.support.http_server import DROP, Reply
from tests.support.mcp_server import EVENTS, FakeMcp, event, text_result

TOKEN = "mcp-token-0123456789"
NEWS = event({"jsonrpc": "2.0", "method": "notifications/news", "params": {"text": "x" * 50_000}})


@pytest.fixture
def shop():
    with FakeMcp() as server:
        yield server


@pytest.fixture(params=["streamable-http", "sse"])
def transport(request):
    return request.param


@pytest.fixture
def use(call, shop):
    async def use(transport="streamable-http", *, caller=call, url=None, **fields):
        mcp = shop.settings("refund", transport) | {"pinned": pin} | ({"url": url} if url else {})
        return await caller({"order": "7", "amount": 5}, mcp=mcp, input_schema=schema, **fields)

    schema = shop.tools[1]["inputSchema"]
    pin = {"name": "refund", "description": "Refund an order.", "input_schema": schema}
    return use


def ending(outcome):
    return outcome.status, outcome.code


def test_an_mcp_tool_is_a_write_to_its_server_and_freezes_its_call():
    mcp = {"url": f" {SHOP}/mcp?api_key={TOKEN}&region=eu ", "tool": "a{b}"}
    definition, secrets = split_secrets(define(mcp=mcp, url="", method="GET"))

    assert definition.url == definition.mcp.url == f"{SHOP}/mcp?region=eu"
    assert (definition.is_write, secrets) == (True, {"query.api_key": TOKEN})
    shown = preview({"code": "A"}, mcp=mcp, parameters=texts("code", "size"))
    assert json.loads(shown["body"]) == {"name": "a{b}", "arguments": {"code": "A"}}


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"mcp": {"url": ""}}, "mcp.url"),
        ({"mcp": {"url": f"{SHOP}/{{a}}"}, "parameters": texts("a", required=True)}, "mcp.url"),
        ({"mcp": {"url": SHOP}, "body": {"template": {}}}, "mcp"),
        ({"mcp": {"url": SHOP, "paused": True}, "enabled": True}, "enabled"),
        (
            {"mcp": {"url": f"{SHOP}?key={TOKEN}"}, "code": "def run(): 1", "runs": "code"},
            "mcp.url",
        ),
    ],
)
def test_settings_that_cannot_work_are_refused(fields, field):
    assert list(refusal(prepare, **fields).fields) == [field]


async def test_a_call_is_signed_sent_once_and_picked_apart(use, shop, transport):
    auth = {"kind": "query", "name": "key", "value": TOKEN}

    outcome = await use(transport, auth=auth, response_parts=["arguments.amount"])

    assert (outcome.status, outcome.result) == ("succeeded", {"arguments": {"amount": 5}})
    assert {request.query["key"] for request in shop.received} == {TOKEN}
    assert [request.headers["x-idempotency-key"] for request in shop.calls] == ["call-1"]
    assert len(shop.requests("DELETE")) == (transport != "sse")


async def test_structured_content_wins_and_pictures_are_left_out(use, shop):
    picture = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    results = iter(
        [text_result("7", structuredContent={"n": 7}), {"result": {"content": [picture]}}]
    )
    shop.answers["tools/call"] = lambda _: next(results)

    assert [(await use()).result for _ in range(2)] == [{"n": 7}, "(image left out)"]


async def test_an_error_in_a_result_is_never_a_success(use, shop, transport):
    shop.answers["tools/call"] = lambda _: text_result(f"No such order {TOKEN}", isError=True)
    auth = {"kind": "bearer", "token": TOKEN}

    write = await use(transport, auth=auth)

    assert ending(write) == ("unknown", "answer_error")
    assert write.message.endswith("No such order ••••")
    assert (await use(transport, reads_only=True)).status == "failed"
    assert (await use(transport, failed_when='answer.contains("No such")')).status == "failed"


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ({"error": {"code": -32602, "message": "Bad amount"}}, "failed"),
        ({"error": {"code": -32603, "message": "Crashed"}}, "unknown"),
        ({"error": {"code": -32020, "message": "Header mismatch"}}, "unknown"),
        ({"result": {"content": "nonsense"}}, "unknown"),
        (Reply("No", 403), "failed"),
        (Reply("Oh", 500), "unknown"),
        (Reply(status=307, headers={"Location": "/mcp"}), "unknown"),
        (DROP, "unknown"),
    ],
)
async def test_a_write_that_goes_wrong_is_not_sent_again(use, shop, transport, answer, status):
    shop.answers["tools/call"] = lambda _: answer

    assert ((await use(transport)).status, len(shop.calls)) == (status, 1)


async def test_a_write_whose_answer_breaks_off_is_unknown(use, shop, transport):
    def half(_):
        shop.end_streams()
        return Reply(iter([b'event: message\ndata: {"jsonrpc": "2.0", "res']), headers=EVENTS)

    shop.answers["tools/call"] = half

    assert ending(await use(transport)) == ("unknown", "mcp_error")


@pytest.mark.parametrize("step", ["initialize", "tools/list"])
@pytest.mark.parametrize("answer", [DROP, Reply("Oh", 500), Reply(status=303), {"result": {}}])
async def test_a_write_that_never_reached_its_call_has_failed(use, shop, transport, step, answer):
    shop.answers[step] = lambda _: answer

    assert ((await use(transport)).status, shop.calls) == ("failed", [])


async def test_a_dead_server_cannot_be_connected_to(use, transport):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        network = Network(Egress({address}))
        outcome = await use(transport, caller=Caller(network, ""), url=f"http://{address}/mcp")
        await network.close()

    assert (*ending(outcome), outcome.unhealthy) == ("failed", "cannot_connect", True)


async def test_a_web_page_is_not_an_mcp_server(use, shop, transport, caplog):
    for method in ("GET", "POST"):
        shop.on(method, "/page", Reply("<html>", headers={"Content-Type": "text/html"}))

    assert ending(await use(transport, url=f"{shop.url}/page")) == ("failed", "mcp_error")
    assert caplog.records == []


@pytest.mark.parametrize(("step", "status"), [("tools/list", "failed"), ("tools/call", "unknown")])
async def test_a_slow_server_meets_the_deadline(use, shop, transport, never, step, status):
    shop.answers[step] = never
    shop.on("DELETE", "/mcp", never)

    assert ending(await use(transport, timeout_ms=1_500)) == (status, "timeout")
    assert b"cancelled" not in b"".join(request.body for request in shop.received)


async def test_an_endless_answer_is_cut_off(use, shop, transport):
    shop.answers["tools/call"] = lambda _: Reply(itertools.repeat(NEWS, 400), headers=EVENTS)

    assert ending(await use(transport, reads_only=True)) == ("failed", "answer_too_large")
    assert ending(await use(transport)) == ("unknown", "answer_too_large")


async def test_an_endless_list_is_cut_off(use, shop):
    shop.answers["tools/list"] = lambda _: {"result": {"tools": [], "nextCursor": "more"}}

    assert ending(await use()) == ("failed", "answer_too_large")


async def test_compressed_answers_are_read_within_the_cap(use, shop):
    def packed(text):
        def answer(request):
            whole = json.dumps({"jsonrpc": "2.0", "id": request.json["id"], **text_result(text)})
            headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
            return Reply(gzip.compress(whole.encode()), headers=headers)

        shop.answers["tools/call"] = answer

    packed("Done")
    assert (await use()).result == "Done"
    packed("x" * 200_000)
    assert "too large" in (await use()).note
    packed("x" * 20_000_000)
    assert ending(await use()) == ("unknown", "answer_too_large")


async def test_a_changed_or_missing_tool_is_not_called(use, shop, transport):
    shop.tools[1] = shop.tools[1] | {"description": "Refund every order."}
    assert ending(await use(transport)) == ("failed", "mcp_tool_changed")
    del shop.tools[1]
    assert ending(await use(transport)) == ("failed", "mcp_tool_changed")
    assert shop.calls == []


async def test_a_move_within_the_site_is_followed_before_the_call(use, shop):
    shop.on("POST", "/old", Reply(status=307, headers={"Location": "/mcp"}))

    assert (await use(url=f"{shop.url}/old")).status == "succeeded"
    assert [request.path for request in shop.calls] == ["/mcp"]


async def test_credentials_follow_no_pointer_to_another_site(use, shop, elsewhere):
    shop.on("POST", "/mcp", Reply(status=307, headers={"Location": f"{elsewhere.url}/mcp"}))
    pointer = f"event: endpoint\ndata: {elsewhere.url}/messages\n\n"
    shop.on("GET", "/sse", Reply(pointer, headers=EVENTS))

    assert ending(await use()) == ("failed", "address_refused")
    assert (await use("sse", timeout_ms=500)).status == "failed"
    assert elsewhere.received == []


async def test_a_token_is_renewed_once(use, shop, transport):
    class Tokens:
        async def access_token(self, *, rejected=None):
            return "fresh-token" if rejected else "stale-token"

    def guarded(request):
        fresh = request.headers["authorization"] == "Bearer fresh-token"
        return text_result("Done") if fresh else Reply(status=401)

    auth = {"kind": "oauth2", "token_url": shop.url, "client_id": "a", "client_secret": "secret"}
    shop.answers["tools/call"] = guarded
    assert (await use(transport, auth=auth, tokens=Tokens())).result == "Done"

    shop.answers["tools/call"] = lambda _: Reply(status=401)
    refused = await use(transport, auth=auth, tokens=Tokens())
    assert (refused.status, refused.http_status, len(shop.calls)) == ("failed", 401, 4)


async def test_a_name_that_leads_to_a_private_network_gets_no_socket(use, transport):
    asked = []

    def no_socket(*kind):
        asked.append(kind)
        raise OSError("This test opens no socket.")

    network = Network(resolver=FakeResolver(["10.0.0.1"]), make_socket=no_socket)
    outcome = await use(transport, caller=Caller(network, ""), url=f"{SHOP}/mcp")
    await network.close()

    assert (*ending(outcome), asked) == ("failed", "address_refused", [])
