"""Retries, the circuit breaker and a tool's rate limit, from a call to the shop and back."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from apps.activity.models import Call
from apps.tools.models import Circuit
from tests.support.api import ok
from tests.support.http_server import Reply
from tests.support.waiting import eventually

DOWN = Reply({"error": "down"}, 503)


def check(team):
    call = ok(team.call("Check stock", {"code": "A"}))
    return call["code"] or call["status"]


def circuit(team, tool):
    return ok(team.get(f"/tools/{tool['id']}"))["circuit"]


def opened(team):
    tool = team.add_stock(circuit_breaker={"failure_threshold": 2})
    team.shop.on("GET", "/stock/*", DOWN)
    assert [check(team), circuit(team, tool)] == ["http_status", "closed"]
    assert [check(team), circuit(team, tool)] == ["http_status", "open"]
    assert [check(team), len(team.shop.received)] == ["circuit_open", 2]
    return tool


def end_the_rest(tool):
    Circuit.objects.filter(tool=tool["id"]).update(open_until=timezone.now())


def test_a_read_is_retried_as_often_as_its_tool_says(team, shop):
    team.add_stock(retries=2, retry_delay_ms=1)
    shop.on("GET", "/stock/*", DOWN)
    assert [check(team), len(shop.received)] == ["http_status", 3]
    answers = iter([DOWN, {"stock": 7}])
    shop.on("GET", "/stock/*", lambda _: next(answers))
    assert check(team) == "succeeded"


def test_a_write_is_retried_under_one_key(team, shop):
    team.add_refund(retries=1, retry_delay_ms=1, idempotency_header="Idempotency-Key")
    answers = iter([DOWN, {"refund_id": "R-7"}])
    shop.on("POST", "/refunds", lambda _: next(answers))
    ok(team.approve(team.ask_refund()))
    first, second = (request.headers["idempotency-key"] for request in shop.received)
    assert (first, team.all("/calls")[0]["status"]) == (second, "succeeded")


def test_an_open_breaker_lets_one_probe_through(team, shop):
    tool, release = opened(team), threading.Event()
    end_the_rest(tool)
    assert circuit(team, tool) == "half_open"
    shop.on("GET", "/stock/*", lambda _: {"stock": release.wait(30)})
    with ThreadPoolExecutor() as pool:
        probe = pool.submit(check, team)
        eventually(lambda: len(shop.received) == 3)
        assert check(team) == "circuit_open"
        release.set()
    assert [probe.result(), circuit(team, tool)] == ["succeeded", "closed"]


def test_a_failed_probe_opens_it_again_until_staff_reset_it(team):
    tool = opened(team)
    end_the_rest(tool)
    assert [check(team), check(team)] == ["http_status", "circuit_open"]
    assert ok(team.post(f"/tools/{tool['id']}/reset"))["circuit"] == "closed"
    assert check(team) == "http_status"


def test_a_missing_record_is_no_sign_of_ill_health(team, shop):
    tool = team.add_stock(circuit_breaker={"failure_threshold": 1})
    shop.on("GET", "/stock/*", Reply({}, 404))
    assert [check(team), circuit(team, tool)] == ["http_status", "closed"]


def test_a_tools_rate_limit_holds_for_a_minute(team, shop):
    team.add_stock(rate_limit_per_minute=2)
    with ThreadPoolExecutor(5) as pool:
        answers = list(pool.map(lambda _: team.call("Check stock", {"code": "A"}), range(5)))
    assert [answer.json()["code"] for answer in answers].count("rate_limited") == 3
    assert len(shop.received) == 2
    earlier = F("created_at") - timedelta(minutes=1)
    Call.objects.filter(workspace=team.workspace).update(created_at=earlier)
    assert check(team) == "succeeded"
