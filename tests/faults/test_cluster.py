"""Several processes on PostgreSQL and Redis act as one."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed

from tests.support.api import WAIT, ok, refusal
from tests.support.fake_model import use
from tests.support.http_server import Reply
from tests.support.sockets import inbox_socket
from tests.support.tools import refund_tool, stock_tool


def at_once(work, apis):
    with ThreadPoolExecutor(len(apis)) as pool:
        return list(pool.map(work, apis, range(len(apis))))


def check_stock(api, _=None):
    call = ok(api.call("Check stock", {"code": "A"}))
    return call["code"] or call["status"]


def next_card(socket):
    while "approval" not in (notice := json.loads(socket.recv(15))):
        pass
    return notice["type"], notice["approval"]["id"]


def test_a_turn_and_racing_approvals_cross_processes(cluster):
    ok(cluster.one.post("/tools", refund_tool(cluster.shop)), 201)
    cluster.model.will(use("refund", {"order": "1002", "amount": 80}))

    with inbox_socket(cluster.servers[1].url, cluster.two.key) as socket:
        [card] = cluster.one.say("A refund, please", "crossing")["approvals"]
        assert next_card(socket) == ("approval.created", card)
        answers = at_once(lambda api, _: api.approve(card).status_code, cluster.in_turn(6))
        assert next_card(socket) == ("approval.closed", card)

    assert sorted(answers) == [200] + [409] * 5
    assert [request.json for request in cluster.shop.received] == [{"order": "1002", "amount": 80}]
    assert "R-7" in cluster.two.texts("crossing")[-1]


def test_a_tool_that_is_switched_off_is_off_everywhere_at_once(cluster):
    tool = ok(cluster.one.post("/tools", stock_tool(cluster.shop)), 201)
    cluster.two.say("Hello", "switching")
    assert (check_stock(cluster.two), cluster.model.offered()) == ("succeeded", ["check_stock"])

    ok(cluster.one.patch(f"/tools/{tool['id']}", {"enabled": False}))

    assert refusal(cluster.two.call("Check stock", {"code": "A"}), 404) == "tool_unavailable"
    cluster.two.say("Hello again", "switching")
    assert cluster.model.offered() == []


def test_a_revoked_key_is_refused_everywhere_at_once(cluster):
    issued = ok(cluster.one.post("/keys", {"name": "Brief", "scopes": ["decide"]}), 201)
    _, elsewhere = cluster.apis(issued["key"])
    ok(elsewhere.get("/approvals"))

    with inbox_socket(cluster.servers[1].url, issued["key"]) as socket:
        ok(cluster.one.delete(f"/keys/{issued['id']}"), 204)

        assert refusal(elsewhere.get("/approvals"), 401) == "not_authenticated"
        with pytest.raises(ConnectionClosed) as closing:
            next_card(socket)
    assert closing.value.rcvd.code == 4003


def test_a_workspaces_limits_are_exact(cluster):
    one, two = cluster.new_workspace(calls_per_hour=5, requests_per_minute=25)
    ok(one.post("/tools", stock_tool(cluster.shop)), 201)
    reader = ok(one.post("/keys", {"name": "Reader", "scopes": ["read"]}), 201)

    calls = at_once(check_stock, [one, two] * 6)
    lists = at_once(lambda api, _: api.get("/calls").status_code, cluster.apis(reader["key"]) * 20)

    assert (Counter(calls), len(cluster.shop.received)) == ({"succeeded": 5, "rate_limited": 7}, 5)
    assert Counter(lists) == {200: 25, 429: 15}


def test_a_tools_rate_limit_is_exact(cluster):
    ok(cluster.one.post("/tools", stock_tool(cluster.shop, rate_limit_per_minute=4)), 201)

    calls = at_once(check_stock, cluster.in_turn(12))

    assert (Counter(calls), len(cluster.shop.received)) == ({"succeeded": 4, "rate_limited": 8}, 4)


def test_a_breaker_counts_the_failures_of_every_process(cluster):
    tool = stock_tool(cluster.shop, circuit_breaker={"failure_threshold": 4})
    ok(cluster.one.post("/tools", tool), 201)
    cluster.shop.on("GET", "/stock/*", Reply("", 500))

    assert [check_stock(api) for api in cluster.in_turn(4)] == ["http_status"] * 4
    assert at_once(check_stock, cluster.in_turn(6)) == ["circuit_open"] * 6
    assert len(cluster.shop.received) == 4


def test_a_rules_daily_cap_is_exact(cluster):
    rules = [{"when": "today.total.amount <= 50", "then": "allow"}]
    ok(cluster.one.post("/tools", refund_tool(cluster.shop, rules=rules)), 201)

    def refund(api, number):
        arguments = {"order": str(number), "amount": 15}
        return ok(api.call("Refund", arguments, customer={"id": "7"}))["status"]

    assert Counter(at_once(refund, cluster.in_turn(10))) == {"succeeded": 3, "waiting": 7}
    assert len(cluster.shop.received) == 3


def test_racing_first_messages_make_one_conversation(cluster):
    def send_twice_over(api, number):
        body = {"conversation": "racing", "id": str(number // 2), "text": f"<{number // 2}>"}
        return ok(api.post("/messages", body, headers=WAIT))

    at_once(send_twice_over, cluster.in_turn(10))

    messages = cluster.one.thread("racing")["messages"]
    said = [message["text"] for message in messages if message["role"] == "customer"]
    echoed = "".join(message["text"] for message in messages if message["role"] == "agent")
    assert sorted(said) == [f"<{number}>" for number in range(5)]
    assert [echoed.count(text) for text in said] == [1] * 5
