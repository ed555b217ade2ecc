"""The MCP server, message by message. tests/interop has the official clients."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.api import WAIT, ok
from tests.support.http_server import DROP
from tests.support.tools import parameter
from tests.support.waiting import eventually

REFUND = {"order": "1002", "amount": 80}
HEADERS = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}


@pytest.fixture
def key(team):
    return team.new_key("call", name="Sales bot")


def address(key):
    return key.http.base_url.copy_with(path="/mcp")


def post(key, method, params=None, headers=None, **options):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
    return key.http.post(address(key), json=message, headers=HEADERS | (headers or {}), **options)


def call(key, name, arguments=None, **meta):
    params = {"name": name, "arguments": arguments or {}, "_meta": meta}
    return ok(post(key, "tools/call", params))["result"]


def facts(*given, **meta):
    return call(*given, **meta)["structuredContent"]


def listed_tools(key):
    return {tool["name"]: tool for tool in ok(post(key, "tools/list"))["result"]["tools"]}


def card_of(team, waiting):
    return ok(team.get(f"/calls/{waiting['call_id']}"))["approval"]


def test_each_key_sees_its_own_tools_with_hints(team, key, new_team):
    stock = team.add_stock()
    team.add_refund(sectors=["billing"])

    assert list(listed_tools(key)) == ["check_stock", "get_call_status"]
    assert list(listed_tools(new_team())) == ["get_call_status"]
    tools = listed_tools(team.new_key("call", sector="billing"))
    assert tools["check_stock"]["inputSchema"] == stock["input_schema"]
    assert [tool["annotations"]["readOnlyHint"] for tool in tools.values()] == [True, False, True]
    unlisted = ok(post(key, "tools/call", {"name": "refund", "arguments": REFUND}))
    assert unlisted["error"]["code"] == -32602


def test_a_read_gives_its_result_and_shows_in_activity(team, key):
    team.add_stock(response_parts=["data.stock"])

    result = call(key, "check_stock", {"code": "A"})

    assert json.loads(result["content"][0]["text"]) == {"data": {"stock": 7}}
    assert result["structuredContent"]["result"] == {"data": {"stock": 7}}
    assert not result["isError"]
    assert [(seen["origin"], seen["caller"]) for seen in team.all("/calls")] == [
        ("mcp", "Sales bot")
    ]


def test_wrong_arguments_are_an_error_that_a_model_can_mend(team, key):
    team.add_stock()

    result = call(key, "check_stock")

    assert (result["isError"], result["structuredContent"]["code"]) == (True, "missing_parameter")
    assert "error" in ok(post(key, "tools/call", {"name": 7}))
    assert "error" in ok(post(key, "tools/call", {"name": "check_stock", "arguments": [1]}))


def test_a_write_waits_once_and_the_status_tool_waits_for_it(team, key, shop):
    team.add_refund()

    result = call(key, "refund", REFUND)
    waiting = result["structuredContent"]

    assert "waiting for approval" in result["content"][0]["text"]
    assert (result["isError"], shop.received) == (False, [])
    assert facts(key, "refund", REFUND) == waiting
    asked = {"call_id": waiting["call_id"]}
    assert facts(key, "get_call_status", asked | {"wait_seconds": 0}) == waiting
    with ThreadPoolExecutor() as pool:
        status = pool.submit(facts, key, "get_call_status", asked)
        ok(team.approve(card_of(team, waiting)))
    assert status.result()["result"] == {"refund_id": "R-7"}
    assert len(shop.received) == 1


def test_a_rejection_is_an_error_with_its_reason(team, key):
    team.add_refund()
    waiting = facts(key, "refund", REFUND)
    ok(team.reject(card_of(team, waiting), "Too late."))

    result = call(key, "get_call_status", {"call_id": waiting["call_id"]})

    assert (result["isError"], result["structuredContent"]["reason"]) == (True, "Too late.")


def test_the_status_follows_a_write_that_staff_send_again(team, key, shop):
    team.add_refund(mode="immediate")
    shop.on("POST", "/refunds", DROP)
    lost = facts(key, "refund", REFUND)
    assert lost["status"] == "unknown"
    shop.on("POST", "/refunds", {"refund_id": "R-8"})

    again = ok(team.post(f"/calls/{lost['call_id']}/settle", {"verdict": "send_again"}))
    if again["status"] == "waiting":
        ok(team.approve(again["approval"]))

    status = facts(key, "get_call_status", {"call_id": lost["call_id"]})
    assert (status["call_id"], status["result"]) == (again["id"], {"refund_id": "R-8"})


def test_the_status_of_someone_elses_call_is_missing(team):
    team.add_stock()
    key = team.new_key("call", "identify")
    asked = {"call_id": facts(key, "check_stock", {"code": "A"}, customer={"id": "7"})["call_id"]}

    assert facts(key, "get_call_status", asked, customer={"id": "7"})["status"] == "succeeded"
    assert facts(key, "get_call_status", asked, customer={"id": "8"})["code"] == "not_found"
    assert facts(team, "get_call_status", asked)["code"] == "not_found"
    assert facts(key, "get_call_status", {"call_id": "nonsense"})["code"] == "not_found"


def test_no_tool_shadows_the_status_tool(team, key):
    saved = team.add_stock(name="get_call_status")

    assert list(listed_tools(key)) == [saved["wire_name"], "get_call_status"]
    assert facts(key, "get_call_status", {"code": "A"})["code"] == "unknown_parameter"
    assert facts(key, saved["wire_name"], {"code": "A"})["status"] == "succeeded"


def test_the_customer_comes_from_the_key_or_a_trusted_meta(team, key, shop):
    team.add_stock(parameters=[parameter("code", source="customer.id")])
    trusted, fixed = team.new_key("call", "identify"), team.new_key("call", customer={"id": "5"})

    assert facts(key, "check_stock", customer={"id": "7"})["code"] == "missing_scope"
    assert facts(fixed, "check_stock", {"code": "8"})["code"] == "unknown_parameter"
    assert facts(trusted, "check_stock", customer="7")["code"] == "invalid"
    call(trusted, "check_stock", customer={"id": "7"})
    call(fixed, "check_stock")
    assert [request.path for request in shop.received] == ["/stock/7", "/stock/5"]


def test_idempotency_keys_tell_writes_apart(team, key, shop):
    team.add_refund(mode="immediate")

    ids = [facts(key, "refund", REFUND, idempotency_key=each)["call_id"] for each in "aab"]

    assert (ids[0] == ids[1] != ids[2], len(shop.received)) == (True, 2)


def test_hanging_up_does_not_cut_a_write_off(team, key, shop):
    team.add_refund(mode="immediate")
    released = threading.Event()
    shop.on("POST", "/refunds", lambda _: {"released": released.wait(20)})
    listed_tools(key)

    with pytest.raises(httpx.ReadTimeout):
        post(key, "tools/call", {"name": "refund", "arguments": REFUND}, timeout=0.3)
    [sent] = eventually(lambda: team.all("/calls"))
    released.set()

    assert ok(team.get(f"/calls/{sent['id']}", headers=WAIT))["result"] == {"released": True}


@pytest.mark.parametrize("method", ["initialize", "ping", "tools/list", "tools/call"])
def test_every_message_needs_a_key_that_may_call(team, key, shop, method):
    team.add_stock()
    listed_tools(key)
    params = {"name": "check_stock", "arguments": {"code": "A"}}

    stranger = post(key, method, params, {"X-API-Key": ""})

    assert (stranger.status_code, stranger.headers["www-authenticate"]) == (401, "Bearer")
    assert post(key, method, {"name": 7}, {"X-API-Key": "knk_wrong"}).status_code == 401
    assert post(team.new_key("read"), method, params).status_code == 403
    assert shop.received == []


def test_other_sites_and_odd_requests_are_refused(team, key):
    def raw(body):
        headers = HEADERS | {"Content-Type": "application/json"}
        return key.http.post(address(key), content=body, headers=headers).status_code

    assert post(key, "ping", headers={"Origin": team.url}).status_code == 200
    assert post(key, "ping", headers={"Origin": "https://other.example"}).status_code == 403
    assert post(key, "ping", headers={"Host": "other.example"}).status_code == 421
    assert post(key, "ping", {"padding": "x" * 1024 * 1024}).status_code == 413
    assert [raw(body) for body in (b"{", b"[]", b"{}", b'{"a":' * 70 + b"1" + b"}" * 70)] == [
        400
    ] * 4
    assert key.http.get(address(key)).status_code == 405


def test_a_request_for_a_stream_of_news_is_turned_down(key):
    revision, method = "2026-07-28", "subscriptions/listen"
    meta = {
        "io.modelcontextprotocol/protocolVersion": revision,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    headers = {"MCP-Protocol-Version": revision, "Mcp-Method": method}

    answer = post(key, method, {"_meta": meta, "notifications": {}}, headers)

    assert ok(answer, 404)["error"]["code"] == -32601


def test_starting_does_not_import_the_sdk():
    script = (
        "import sys, konektor.asgi, konektor.urls;"
        "sys.exit(bool({'mcp', 'mcp_types'} & set(sys.modules)))"
    )

    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
