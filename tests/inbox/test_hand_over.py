"""The team and the agent take turns."""

import threading

from tests.support.api import ok, refusal
from tests.support.fake_model import completion, use
from tests.support.http_server import Reply
from tests.support.waiting import eventually


def test_a_teammates_reply_silences_the_agent_even_while_it_thinks(team, model, shop):
    team.add_refund(mode="immediate")
    release = threading.Event()
    model.will(lambda _: release.wait(10) and use("refund", {"order": "1", "amount": 5}))
    team.post("/messages", {"conversation": "c1", "text": "Help"})
    eventually(lambda: model.asked)

    ok(team.post("/conversations/c1/replies", {"text": "I am on it."}), 201)
    release.set()
    eventually(lambda: ok(team.get("/usage"))["model_calls"] == 1)

    assert team.say("Thanks") == {"status": "handed_over", "replies": [], "approvals": []}
    assert team.texts() == ["Help", "I am on it.", "Thanks"]
    assert (len(model.asked), shop.received) == (1, [])

    ok(team.post("/conversations/c1/hand-back"))
    eventually(lambda: team.texts()[-1] == "Done: Thanks")
    assert "I am on it." in model.asked[-1]["messages"][-2]["content"]


def test_after_a_hand_over_and_closing_a_new_question_is_answered(team, model):
    model.will(Reply({"error": {"message": "bad"}}, 400))
    told = team.say("Hello")["replies"]
    assert team.say("Anyone?")["replies"] == []

    ok(team.post("/conversations/c1/close"))
    model.will("We have 7.")

    assert team.say("Stock?")["replies"] == [{"text": "We have 7."}]
    assert team.texts() == ["Hello", told[0]["text"], "Anyone?", "Stock?", "We have 7."]


def test_a_card_can_be_decided_after_a_take_over_and_the_agent_stays_silent(team, model, shop):
    team.add_refund()
    card = team.ask_refund()
    ok(team.post("/conversations/c1/take-over"))

    assert ok(team.approve(card))["call_status"] == "succeeded"

    assert (len(shop.received), len(model.asked)) == (1, 1)
    assert team.thread()["status"] == "handed_over"


def test_closing_voids_waiting_cards(team, model, shop):
    team.add_refund()
    card = team.ask_refund()

    assert ok(team.post("/conversations/c1/close"))["status"] == "closed"

    assert ok(team.get(f"/approvals/{card}"))["status"] == "voided"
    assert refusal(team.approve(card), 409) == "approval_closed"
    assert (shop.received, len(model.asked)) == ([], 1)


def test_auto_reply_can_be_turned_on_again(team):
    ok(team.patch("/agents/default", {"auto_reply": False}))
    assert team.say("One")["status"] == "handed_over"
    ok(team.patch("/agents/default", {"auto_reply": True}))

    assert team.say("Two")["replies"] == [{"text": "Done: One\n\nTwo"}]


def test_nothing_runs_from_an_answer_that_was_cut_short(team, model, shop):
    team.add_stock()
    model.will(completion({"tool_calls": [use("check_stock", {"code": "A"})]}, "length"))

    assert team.say("Stock?")["status"] == "handed_over"
    assert shop.received == []
