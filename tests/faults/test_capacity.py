"""Past capacity new work is turned away, what was accepted is done, and others are served."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.db import connection

from apps.workspaces.runtime.database import POSTGRES_THREADS
from tests.support.api import ok, refusal
from tests.support.tools import stock_tool
from tests.support.waiting import eventually


@pytest.fixture
def relief():
    event = threading.Event()
    yield event
    event.set()


def burst(apis, name, **more):
    def send(api, number):
        return api.post("/messages", {"conversation": f"{name}-{number}", "text": "Hello", **more})

    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(send, apis, range(len(apis))))


def megabytes_held(cluster):
    pages = [Path(f"/proc/{node.process.pid}/statm").read_text().split() for node in cluster.nodes]
    return sum(int(counts[1]) for counts in pages) * 4096 / 2**20


@pytest.mark.skipif(not Path("/proc").exists(), reason="It reads memory from /proc.")
def test_a_burst_fills_half_a_cluster_at_most(cluster, relief):
    other, _ = cluster.new_workspace()
    limit = cluster.capacity // 2

    def answer(body):
        is_other = body["messages"][-1]["content"] == "From another workspace"
        return "Quick" if is_other else relief.wait(90) and "Slow"

    cluster.model.will(*[answer] * 50)
    statuses = Counter(answer.status_code for answer in burst(cluster.in_turn(100), "burst"))
    before = megabytes_held(cluster)
    refused = burst(cluster.in_turn(200), "flood", padding="x" * 500_000)  # 100 MB in all.

    # Each of the two servers has four database threads, whose admissions can race.
    assert set(statuses) == {202, 429} and limit <= statuses[202] < limit + 10
    assert {refusal(each, 429) for each in refused} == {"workspace_busy"}
    assert {each.headers["Retry-After"] for each in refused} == {"5"}
    assert megabytes_held(cluster) - before < 50
    assert other.say("From another workspace")["replies"] == [{"text": "Quick"}]
    relief.set()
    eventually(lambda: not cluster.one.all("/conversations", status="working"))
    answered = cluster.one.all("/conversations", status="answered")
    assert sum(each["conversation"].startswith("burst") for each in answered) == statuses[202]
    assert cluster.one.say("Hello", "afterwards")["status"] == "answered"


def test_a_slow_api_holds_up_no_other(cluster, relief):
    ok(cluster.one.post("/tools", stock_tool(cluster.shop)), 201)
    slow = {"name": "Slow", "url": f"{cluster.shop.url}/slow/{{code}}", "timeout_ms": 60_000}
    ok(cluster.one.post("/tools", stock_tool(cluster.shop, **slow)), 201)
    cluster.shop.on("GET", "/slow/*", lambda _: relief.wait(60) and {})
    for api in cluster.in_turn(10):
        ok(api.call("Slow", {"code": "A"}, {"Prefer": "wait=0"}), 202)
    eventually(lambda: len(cluster.shop.received) == 10)

    assert ok(cluster.two.call("Check stock", {"code": "A"}))["status"] == "succeeded"
    assert cluster.one.say("Hello", "beside-slow")["status"] == "answered"
    assert len(cluster.one.all("/calls", status="sending")) == 10
    relief.set()
    eventually(lambda: not cluster.one.all("/calls", status="sending"))


def test_one_process_counts_a_burst(team, model, settings, relief):
    settings.KONEKTOR_CAPACITY = 40
    model.will(*[lambda _: relief.wait(60) and "Slow"] * 100)

    statuses = Counter(answer.status_code for answer in burst([team] * 100, "burst"))

    # On PostgreSQL, each other thread may hold a message that is admitted but not yet committed.
    unseen = 0 if connection.vendor == "sqlite" else 2 * POSTGRES_THREADS
    assert 20 <= statuses[202] <= 20 + unseen
    relief.set()
    eventually(lambda: len(team.all("/conversations", status="answered")) == statuses[202])


def test_a_full_process_refuses_work_but_takes_decisions(new_team, model, settings, relief):
    busy, late = new_team(), new_team()
    late.add_refund()
    card = late.ask_refund()
    model.will(*[lambda _: relief.wait(60) and "Slow"] * 4)
    burst([busy] * 4, "busy")
    settings.KONEKTOR_CAPACITY = 2

    refused = late.post("/messages", {"conversation": "late", "text": "Hello"})

    assert (refusal(refused, 503), refused.headers["Retry-After"]) == ("overloaded", "5")
    assert ok(late.post(f"/approvals/{card}/approve"))["status"] == "approved"
    relief.set()
    eventually(lambda: late.thread()["status"] == "answered")


def test_long_polls_past_capacity_end_at_once_and_turn_nobody_away(new_team, settings):
    polling, other = new_team(), new_team()
    polling.add_refund()
    call = ok(polling.new_key("call").call("Refund", {"order": "1", "amount": 1}))
    settings.KONEKTOR_CAPACITY = 4

    with ThreadPoolExecutor(10) as pool:
        wait = {"Prefer": "wait=25"}
        polls = [pool.submit(polling.get, f"/calls/{call['id']}", headers=wait) for _ in range(10)]
        eventually(lambda: sum(poll.done() for poll in polls) == 2)
        assert other.post("/messages", {"conversation": "c1", "text": "Hello"}).status_code == 202
        ok(polling.reject(call["approval"]))

    assert Counter(ok(poll.result())["status"] for poll in polls) == {"waiting": 2, "rejected": 8}
