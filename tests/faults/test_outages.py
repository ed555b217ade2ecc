"""Parts of a cluster stop, and come back."""

import itertools
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from apps.workspaces.runtime.database import CHECK_AFTER_IDLE_SECONDS
from tests.support.api import ok, refusal
from tests.support.fake_model import use
from tests.support.sockets import OpenInbox, inbox_socket, waiting_cards
from tests.support.tools import refund_tool, stock_tool
from tests.support.waiting import eventually


def ask_refund(cluster, conversation):
    ok(cluster.one.post("/tools", refund_tool(cluster.shop)), 201)
    cluster.model.will(use("refund", {"order": conversation, "amount": 80}))
    return cluster.one.say("A refund, please", conversation)["approvals"][0]


def start_held_write(cluster, conversation):
    """The shop answers when the event that this gives is set."""
    card, answer = ask_refund(cluster, conversation), threading.Event()
    cluster.shop.on("POST", "/refunds", lambda _: answer.wait(60) and {"refund_id": "R-7"})
    ok(cluster.one.post(f"/approvals/{card}/approve"))
    eventually(lambda: cluster.shop.received)
    return answer


def assert_refunded_once(cluster, conversation):
    eventually(lambda: "R-7" in cluster.two.texts(conversation)[-1], seconds=30)
    statuses = [call["status"] for call in cluster.two.all("/calls", conversation=conversation)]
    assert (statuses, len(cluster.shop.received)) == (["succeeded"], 1)


def test_an_approval_waits_for_a_worker_and_outlasts_the_queue(cluster):
    card = ask_refund(cluster, "no-worker")
    cluster.worker.stop()

    assert ok(cluster.one.post(f"/approvals/{card}/approve"))["call_status"] == "approved"
    ok(cluster.two.post("/messages", {"conversation": "queued", "text": "Hello"}), 202)
    cluster.redis.stop()
    cluster.redis.start()
    assert cluster.shop.received == []
    cluster.worker.start()

    assert_refunded_once(cluster, "no-worker")
    eventually(lambda: cluster.one.texts("queued") == ["Hello", "Done: Hello"])


def test_without_redis_work_is_accepted_and_inboxes_catch_up(cluster):
    card = ask_refund(cluster, "no-redis")
    with OpenInbox(cluster.servers[1].url, cluster.two.key) as inbox:
        eventually(lambda: inbox.cards)
        cluster.redis.stop()
        try:
            ok(cluster.one.post(f"/approvals/{card}/approve"))
            ok(cluster.one.post("/messages", {"conversation": "cut-off", "text": "Hello"}), 202)
        finally:
            cluster.redis.start()

        eventually(lambda: inbox.cards == waiting_cards(cluster.one))
        assert "approval.closed" not in inbox.heard
        assert_refunded_once(cluster, "no-redis")
        eventually(lambda: cluster.one.texts("cut-off") == ["Hello", "Done: Hello"])
        orders = itertools.count()

        def hears_cards_again():
            """Each process finds its own way back to Redis, so the first ones may be missed."""
            cluster.model.will(use("refund", {"order": f"later-{next(orders)}", "amount": 1}))
            cluster.one.say("Another, please", "no-redis")
            return "approval.created" in inbox.heard

        eventually(hears_cards_again, seconds=30)


def test_an_outcome_that_comes_while_postgresql_is_down_is_kept(cluster):
    answer = start_held_write(cluster, "no-database")
    cluster.postgres.stop()
    try:
        answer.set()
        refused = cluster.two.post("/messages", {"conversation": "refused", "text": "Hello"})
        assert (refusal(refused, 503), refused.headers["Retry-After"]) == ("unavailable", "5")
        with pytest.raises(InvalidStatus), inbox_socket(cluster.servers[1].url, cluster.two.key):
            pass
    finally:
        cluster.postgres.start()

    time.sleep(CHECK_AFTER_IDLE_SECONDS)  # From then on, no thread trusts its old connection.
    ok(cluster.two.get("/conversations/refused"), 404)
    assert_refunded_once(cluster, "no-database")


def test_sigterm_drains_a_worker_and_sockets_hear_that_it_is_gone(cluster):
    answer = start_held_write(cluster, "draining")
    with OpenInbox(cluster.servers[0].url, cluster.one.key) as inbox:
        cluster.worker.process.send_signal(signal.SIGTERM)
        eventually(lambda: "Stopping" in cluster.worker.said())
        answer.set()

        assert cluster.worker.process.wait(30) == 0
        [call] = cluster.one.all("/calls", conversation="draining")
        assert call["status"] == "succeeded"
        inbox.heard.clear()
        eventually(lambda: "resync" in inbox.heard)
    cluster.worker.start()
    assert_refunded_once(cluster, "draining")


def test_sigterm_answers_a_servers_long_polls_and_lets_its_calls_finish(cluster):
    server, answer = cluster.servers[0], threading.Event()
    ok(cluster.one.post("/tools", stock_tool(cluster.shop, timeout_ms=60_000)), 201)
    cluster.shop.on("GET", "/stock/*", lambda _: answer.wait(60) and {"stock": 7})
    cluster.model.will(lambda _: answer.wait(60) and "At last")

    with ThreadPoolExecutor() as pool, inbox_socket(server.url, cluster.one.key) as socket:
        calling = pool.submit(cluster.one.call, "Check stock", {"code": "A"})
        message = {"conversation": "polling", "text": "Hello"}
        saying = pool.submit(cluster.one.post, "/messages", message, headers={"Prefer": "wait=60"})
        eventually(lambda: cluster.shop.received and cluster.model.received)
        server.process.send_signal(signal.SIGTERM)

        call, turn = ok(calling.result(), 202), ok(saying.result(), 202)
        with pytest.raises(ConnectionClosed) as closing:
            while True:
                socket.recv(15)
    answer.set()
    server.process.wait(30)

    assert (turn["status"], closing.value.rcvd.code) == ("working", 1012)
    assert ok(cluster.two.get(f"/calls/{call['id']}"))["result"] == {"stock": 7}
    eventually(lambda: cluster.two.texts("polling") == ["Hello", "At last"])
