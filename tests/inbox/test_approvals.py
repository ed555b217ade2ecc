"""Writes wait on a card, and what was approved is sent, once."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from apps.activity.models import Call
from apps.tools.calls import upkeep
from apps.tools.models import Approval
from tests.support.api import ok, refusal
from tests.support.fake_model import use
from tests.support.http_server import DROP, Reply
from tests.support.tools import parameter
from tests.support.waiting import eventually

REFUND = {"order": "1002", "amount": 80}


def call_of(team, card):
    return ok(team.get(f"/calls/{ok(team.get(f'/approvals/{card}'))['call']}"))


def test_a_write_waits_and_the_customer_is_told(team, model, shop):
    team.add_refund(auth={"kind": "bearer", "token": "shop-token-0123456789"})
    ok(team.patch("/agents/default", {"wait_message": "Mohon tunggu."}))
    model.will(use("refund", REFUND))

    turn = team.say("Refund order 1002")

    [card] = team.all("/approvals", status="pending")
    assert turn == {
        "status": "waiting_approval",
        "replies": [{"text": "Mohon tunggu."}],
        "approvals": [card["id"]],
    }
    assert (card["tool"], card["arguments"], card["conversation"]) == ("Refund", REFUND, "c1")
    assert json.loads(card["request"]["body"]) == REFUND
    assert card["request"]["headers"]["Authorization"] == "Bearer ••••"
    lasts = datetime.fromisoformat(card["expires_at"]) - datetime.fromisoformat(card["created_at"])
    assert round(lasts.total_seconds()) == 1_800
    assert (shop.received, len(model.asked)) == ([], 1)


def test_approving_sends_the_frozen_request_and_the_model_gets_the_answer(team, model, shop):
    team.add_refund()
    card = team.ask_refund(20)
    model.will(lambda _: "Refunded.")

    assert ok(team.approve(card))["status"] == "approved"

    assert [request.json for request in shop.received] == [{"order": "1002", "amount": 20}]
    assert model.asked[-1]["messages"][-1]["role"] == "tool"
    assert "R-7" in model.results()[0]
    assert (team.thread()["status"], team.texts()[-1]) == ("answered", "Refunded.")
    call = call_of(team, card)
    assert (call["status"], call["decided_by"]) == ("succeeded", "All (API key)")


def test_racing_decisions_have_one_winner(team, shop):
    team.add_refund()
    card = team.ask_refund()

    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(lambda _: team.approve(card).status_code, range(8)))

    assert sorted(statuses) == [200] + [409] * 7
    assert len(shop.received) == 1
    assert refusal(team.reject(card), 409) == "approval_closed"


def test_rejecting_sends_nothing_and_tells_the_model_why(team, model, shop):
    team.add_refund()
    card = team.ask_refund()

    assert ok(team.reject(card, "already shipped"))["status"] == "rejected"

    assert shop.received == []
    assert "already shipped" in model.results()[0]
    call = call_of(team, card)
    assert (call["status"], call["reason"]) == ("rejected", "already shipped")
    assert call["decided_by"] and call["decided_at"]
    assert team.thread()["status"] == "answered"


def test_an_undecided_card_expires_and_the_agent_goes_on(team, model, shop):
    team.add_refund()
    card = team.ask_refund()

    Approval.objects.filter(pk=card).update(expires_at=timezone.now())

    assert refusal(team.approve(card), 409) == "approval_closed"
    eventually(lambda: team.thread()["status"] == "answered")
    assert ok(team.get(f"/approvals/{card}"))["status"] == "expired"
    assert json.loads(model.results()[0])["status"] == "expired"
    assert shop.received == []


def test_a_decision_starts_a_fresh_step_budget(team, model):
    team.add_stock()
    team.add_refund()
    reads = [use("check_stock", {"code": str(n)}) for n in range(5)]
    model.will(*reads[:2], use("refund", REFUND), *reads[2:], "All done")

    ok(team.approve(team.say("Check, then refund")["approvals"][0]))

    assert team.texts()[-1] == "All done"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda shop: {"url": f"{shop.url}/other"}, "changed"),
        (lambda shop: {"headers": [{"name": "X-Store", "value": "2"}]}, "changed"),
        (lambda shop: {"mode": "immediate"}, "changed"),
        (lambda shop: {"parameters": [parameter("order"), parameter("sum", "number")]}, "changed"),
        (lambda shop: {"enabled": False}, "switched off"),
        (None, "deleted"),
    ],
)
def test_changing_the_tool_voids_its_card(team, model, shop, change, reason):
    address = f"/tools/{team.add_refund()['id']}"
    card = team.ask_refund()

    assert (team.patch(address, change(shop)) if change else team.delete(address)).is_success

    voided = ok(team.get(f"/approvals/{card}"))
    assert voided["status"] == "voided" and reason in voided["reason"]
    assert refusal(team.approve(card), 409) == "approval_closed"
    eventually(lambda: team.thread()["status"] == "answered")
    assert shop.received == []


def test_cards_beyond_those_checked_on_saving_are_voided_soon_after(team, monkeypatch):
    monkeypatch.setattr(upkeep, "REVIEW_AT_ONCE", 2)
    monkeypatch.setattr(upkeep, "REVIEW_BATCH", 2)
    tool = team.add_refund()
    for amount in range(1, 9):
        ok(team.call("Refund", {"order": "1002", "amount": amount}))

    ok(team.patch(f"/tools/{tool['id']}", {"enabled": False}))

    eventually(lambda: len(team.all("/approvals", status="voided")) == 8)


def test_a_rotated_credential_or_a_new_description_voids_nothing(team, shop):
    tool = team.add_refund(auth={"kind": "bearer", "token": "old-token-0123456789"})
    card = team.ask_refund()

    changes = {
        "auth": {"kind": "bearer", "token": "new-token-0123456789"},
        "description": "Pay back.",
    }
    ok(team.patch(f"/tools/{tool['id']}", changes))
    ok(team.approve(card))

    assert [r.headers["authorization"] for r in shop.received] == ["Bearer new-token-0123456789"]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_read_and_two_writes_in_one_message(team, model, shop, order):
    team.add_stock()
    team.add_refund()
    refunds = [use("refund", {"order": name, "amount": 5}, id="same") for name in ("A", "B")]
    model.will([use("check_stock", {"code": "A"}, id=""), *refunds])

    turn = team.say("Check and refund both")
    ok(team.approve(turn["approvals"][order[0]]))
    assert team.thread()["status"] == "waiting_approval"
    ok(team.reject(turn["approvals"][order[1]], "no"))

    assert len(turn["replies"]) == 1
    assert [r.method for r in shop.received] == ["GET", "POST"]
    assert shop.received[1].json["order"] == "AB"[order[0]]
    results = model.results()
    assert (
        len(results) == 3 and "R-7" in results[1 + order[0]] and "rejected" in results[1 + order[1]]
    )
    assert team.thread()["status"] == "answered"


def test_the_customer_can_go_on_talking_while_a_card_waits(team, model, shop):
    team.add_refund()
    card = team.ask_refund()
    model.will(use("refund", {"amount": 80.0, "order": "1002"}), "Noted, I will tell the team.")

    turn = team.say("actually, I'll keep it")

    assert turn["replies"] == [{"text": "Noted, I will tell the team."}]
    assert (turn["status"], turn["approvals"]) == ("waiting_approval", [card])
    ok(team.approve(card))
    assert len(shop.received) == 1
    assert "R-7" in team.texts()[-1]


def test_repeating_a_recent_write_needs_a_card_that_names_it(team, model, shop):
    team.add_refund(mode="immediate")
    model.will(use("refund", REFUND))
    team.say("Refund")
    [first] = team.all("/calls")

    card = team.ask_refund()

    assert ok(team.get(f"/approvals/{card}"))["twin"] == first["id"]
    assert len(shop.received) == 1


def test_a_write_from_yesterday_or_another_conversation_is_no_twin(team, model, shop):
    team.add_refund(mode="immediate")
    for conversation in ("c1", "c2", "c1"):
        model.will(use("refund", REFUND))
        assert team.say("Refund", conversation)["approvals"] == []
        yesterday = timezone.now() - timedelta(hours=25)
        if conversation == "c2":
            Call.objects.filter(workspace=team.workspace).update(finished_at=yesterday)

    assert len(shop.received) == 3


def test_two_identical_writes_in_one_message_are_sent_once(team, model, shop):
    team.add_refund(mode="immediate")
    model.will([use("refund", REFUND), use("refund", REFUND)])

    team.say("Refund")

    assert len(shop.received) == 1
    assert ["R-7" in result for result in model.results()] == [True, True]


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (Reply(b"", 204), "succeeded"),
        (Reply(b"", 303, {"Location": "/refunds/7"}), "succeeded"),
        (Reply(b"x" * 100_000), "succeeded"),
        (Reply({"error": "too late"}, 422), "failed"),
        (Reply(b"", 503), "unknown"),
        (Reply(b"", 307, {"Location": "/refunds"}), "unknown"),
        (DROP, "unknown"),
    ],
)
def test_what_an_answer_to_a_write_means(team, model, shop, answer, status):
    team.add_refund()
    shop.on("POST", "/refunds", answer)
    card = team.ask_refund()

    ok(team.approve(card))

    assert (call_of(team, card)["status"], len(shop.received)) == (status, 1)
    assert ("fail" in model.results()[0]) == (status == "failed")


def test_an_approved_write_survives_losing_its_task(team, shop):
    team.add_refund()
    card = team.ask_refund()

    Approval.objects.filter(pk=card).update(status="approved")
    Call.objects.filter(approval_id=card).update(status="approved", lease_until=timezone.now())

    eventually(lambda: "R-7" in team.texts()[-1])
    assert len(shop.received) == 1


def test_an_approval_during_a_run_is_followed_up(team, model, shop):
    team.add_refund()
    card = team.ask_refund()
    release = threading.Event()
    model.will(lambda _: release.wait(10) and "We open at nine.")
    team.post("/messages", {"conversation": "c1", "text": "When do you open?"})
    eventually(lambda: len(model.asked) == 2)

    ok(team.post(f"/approvals/{card}/approve"))
    eventually(lambda: call_of(team, card)["status"] == "succeeded")
    release.set()

    eventually(lambda: team.thread()["status"] == "answered")
    assert team.texts()[-2] == "We open at nine." and "R-7" in team.texts()[-1]
