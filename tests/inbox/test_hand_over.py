"""The team and the agent take turns."""

import threading

import pytest

from apps.agents.models import ModelConnection
from tests.support.api import ok, refusal
from tests.support.fake_model import completion, use
from tests.support.http_server import FakeServer, Reply
from tests.support.inbox import Page, address_of
from tests.support.waiting import eventually
from tests.support.webhooks import Receiver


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


def ask_for_a_person(summary="Wants a refund for order 1002."):
    return use("hand_over_to_team", {"summary": summary})


def names_offered(model):
    return [tool["function"]["name"] for tool in model.asked[-1].get("tools", [])]


def test_a_customer_who_asks_for_a_person_gets_one_and_nothing_else_runs(team, model, shop, listed):
    team.add_refund(mode="immediate")
    hook = Receiver(team, listed(FakeServer()), "conversation.handed_over")
    summary = "Paid with 4111 1111 1111 1111 <b>twice</b>"
    model.will([use("refund", {"order": "1", "amount": 5}), ask_for_a_person(summary)])

    turn = team.say("A person, please")

    assert (turn["status"], len(turn["replies"])) == ("handed_over", 1)
    assert team.say("Hello?")["replies"] == []
    assert (shop.received, team.all("/calls"), len(model.asked)) == ([], [], 1)
    assert "twice" not in str(team.thread())
    assert summary in Page(team.signed_in(), address_of(team)).text
    assert [(n["kind"], n["text"]) for n in team.all("/conversations/c1/notes")] == [
        ("summary", summary)
    ]
    [event] = hook.events(1)
    assert (event["data"]["cause"], event["data"]["summary"][-12:]) == ("asked", "<b>twice</b>")
    assert "4111 1111" not in event["data"]["summary"]


def test_after_a_hand_back_the_model_knows_that_the_team_has_had_it(team, model):
    model.will(ask_for_a_person(), "Here again.")
    team.say("A person, please")

    ok(team.post("/conversations/c1/hand-back"))

    eventually(lambda: team.texts()[-1] == "Here again.")
    assert "You passed the conversation to the team" in model.asked[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("arguments", ["{broken", "[]", {"summary": 7}])
def test_broken_arguments_on_the_last_step_still_hand_over(team, model, arguments):
    team.set_limits(steps=1)
    model.will(use("hand_over_to_team", arguments))

    assert team.say("A person")["status"] == "handed_over"
    assert "The customer asked for a person." in Page(team.signed_in(), address_of(team)).text


def test_the_hand_over_tool_is_offered_only_where_it_can_be_used(team, model):
    own = team.add_stock(name="Hand over to team")["wire_name"]
    team.say("One")
    assert names_offered(model) == [own, "hand_over_to_team"] != [own, own]

    ok(team.post("/conversations/c1/suggestion"))
    assert names_offered(model) == [own]

    ok(team.patch("/agents/default", {"hands_over": False}))
    model.will(ask_for_a_person())
    assert team.say("Two")["status"] == "answered"
    assert names_offered(model) == [own]

    ok(team.patch("/agents/default", {"hands_over": True, "tools": []}))
    connection = ModelConnection.objects.get(workspace=team.workspace)
    connection.supports_tools = False
    connection.save()
    team.say("Three", "c2")
    assert names_offered(model) == []


def test_with_auto_reply_off_the_webhook_fires_when_a_conversation_lands(team, shop):
    hook = Receiver(team, shop, "conversation.handed_over")
    ok(team.patch("/agents/default", {"auto_reply": False}))

    team.say("One")
    team.say("Two")

    assert len(hook.log()) == 1
    assert hook.events(1)[0]["data"]["cause"] == "auto_reply_off"


def test_notes_assignment_and_reopening_over_rest(team, new_team, model):
    team.say("Hello")
    [member], [stranger] = team.all("/members"), new_team().all("/members")

    ok(team.post("/conversations/c1/notes", {"text": "A regular."}), 201)
    assigned = ok(team.post("/conversations/c1/assign", {"member": member["id"]}))
    assert refusal(team.post("/conversations/c1/assign", {"member": stranger["id"]}), 404)
    team.say("Again")

    assert [note["text"] for note in team.all("/conversations/c1/notes")] == ["A regular."]
    assert "regular" not in str([team.thread(), model.asked])
    assert assigned["assignee"] == team.thread()["assignee"] == member["id"]
    assert ok(team.post("/conversations/c1/assign", {"member": None}))["assignee"] is None
    ok(team.post("/conversations/c1/close"))
    assert ok(team.post("/conversations/c1/reopen"))["status"] == "handed_over"


def test_handing_back_answers_a_question_that_came_during_an_earlier_reply(team, model):
    release = threading.Event()
    model.will(lambda _: release.wait(10) and "First answer", Reply({"error": "bad"}, 400))
    team.post("/messages", {"conversation": "c1", "text": "One"})
    eventually(lambda: model.asked)
    team.post("/messages", {"conversation": "c1", "text": "Two"})
    release.set()
    eventually(lambda: team.thread()["status"] == "handed_over")

    ok(team.post("/conversations/c1/hand-back"))

    eventually(lambda: team.texts()[-1] == "Done: Two")
