"""A customer asks, and the agent reads and answers."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.api import WAIT, ok, refusal
from tests.support.fake_model import use
from tests.support.tools import parameter
from tests.support.waiting import eventually


def test_the_agent_checks_the_shop_and_replies(team, model, shop):
    team.add_stock(response_parts=["data.stock"])
    model.will(use("check_stock", {"code": "KS-BLK-M"}), "We have 7.")

    turn = team.say("Is the black shirt in M available?")

    assert turn == {"status": "answered", "replies": [{"text": "We have 7."}], "approvals": []}
    assert [request.path for request in shop.received] == ["/stock/KS-BLK-M"]
    assert [json.loads(result) for result in model.results()] == [{"data": {"stock": 7}}]
    [call] = team.all("/calls")
    assert (call["tool"], call["status"], call["conversation"]) == (
        "Check stock",
        "succeeded",
        "c1",
    )
    assert (call["arguments"], call["result"]) == ({"code": "KS-BLK-M"}, {"data": {"stock": 7}})
    assert [message["role"] for message in team.thread()["messages"]] == ["customer", "agent"]


def test_tokens_and_cost_are_recorded(team, model):
    team.add_stock()
    model.will(use("check_stock", {"code": "A"}))
    team.say("Stock of A?")

    usage = ok(team.get("/usage"))
    assert usage == {"model_calls": 2, "prompt_tokens": 200, "completion_tokens": 20, "cost": 0.002}


def test_only_switched_on_tools_are_offered_or_run(team, model, shop):
    team.add_stock(enabled=False)
    team.add_refund()
    model.will(use("check_stock", {"code": "A"}))

    team.say("Stock of A?")

    assert model.offered() == ["refund"]
    assert "tool_unavailable" in model.results()[0]
    assert shop.received == []


def test_reads_of_one_step_run_in_parallel(team, model, shop):
    team.add_stock()
    both_arrived = threading.Barrier(2, timeout=5)
    shop.on("GET", "/stock/*", lambda request: {"place": both_arrived.wait()})
    model.will([use("check_stock", {"code": "A"}), use("check_stock", {"code": "B"})])

    team.say("A and B?")

    assert sorted(json.loads(result)["place"] for result in model.results()) == [0, 1]


def test_bad_arguments_go_back_to_the_model(team, model, shop):
    team.add_stock(parameters=[parameter("code", "integer")])
    model.will(
        [
            use("check_stock", "{not json"),
            use("check_stock", ""),
            use("check_stock", {"code": "x"}),
        ],
        use("check_stock", {"code": 5}),
    )

    assert team.say("Stock?")["status"] == "answered"

    codes = [json.loads(result).get("code") for result in model.results()]
    assert codes == ["invalid_arguments", "missing_parameter", "wrong_type", None]
    assert [request.path for request in shop.received] == ["/stock/5"]


def test_when_the_steps_run_out_the_team_takes_over(team, model, shop):
    team.add_stock()
    ok(team.patch("/agents/default", {"handover_message": "Tim kami akan membalas."}))
    model.will(*(use("check_stock", {"code": str(n)}) for n in range(9)))

    turn = team.say("Check everything")

    assert (turn["status"], turn["replies"]) == (
        "handed_over",
        [{"text": "Tim kami akan membalas."}],
    )
    assert [request.get("tool_choice") for request in model.asked] == [None, None, None, "none"]
    assert len(shop.received) == 3


def test_a_message_sent_twice_is_handled_once(team, model):
    with ThreadPoolExecutor(6) as pool:
        turns = list(pool.map(lambda _: team.say("Hello", id="m1"), range(6)))
    team.say("Something else", id="m2")

    assert turns == [team.say("Hello", id="m1")] * 6
    assert team.texts() == ["Hello", "Done: Hello", "Something else", "Done: Something else"]
    assert team.say("Hello", "another", id="m1")["replies"] == [{"text": "Done: Hello"}]


def test_messages_that_arrive_meanwhile_are_answered_next_together(team, model):
    release = threading.Event()
    model.will(lambda _: release.wait(10) and "First answer", "Second answer")

    first = team.post("/messages", {"conversation": "c1", "text": "One"})
    eventually(lambda: model.asked)
    team.post("/messages", {"conversation": "c1", "text": "Two"})
    team.post("/messages", {"conversation": "c1", "text": "Three", "id": "3"})
    release.set()

    assert ok(first, 202) == {"status": "working", "replies": [], "approvals": []}
    assert team.say("Three", id="3")["replies"] == [{"text": "Second answer"}]
    assert [(m["role"], m["content"]) for m in model.asked[-1]["messages"][1:]] == [
        ("user", "One"),
        ("assistant", "First answer"),
        ("user", "Two\n\nThree"),
    ]


def test_a_long_conversation_keeps_a_bounded_history_with_a_stable_start(team, model):
    for number in range(45):
        team.say(f"Question {number}")

    starts = [request["messages"][1]["content"] for request in model.asked]
    assert max(len(request["messages"]) for request in model.asked) <= 61
    assert len(set(starts)) <= 3


def test_a_conversation_keeps_its_customer(team):
    team.say("Hi", customer={"id": 7, "email": "first@example.com"})
    team.say("Again")

    other = team.post("/messages", {"conversation": "c1", "text": "Hi", "customer": {"id": "8"}})

    assert refusal(other, 409) == "customer_mismatch"
    assert team.thread()["customer"] == {"id": "7", "email": "first@example.com"}
    assert len(team.texts()) == 4


def test_a_conversation_id_may_hold_any_text(team):
    team.say("Halo 👋", "wa/+62 812?x#1")

    assert team.texts("wa%2F%2B62%20812%3Fx%231") == ["Halo 👋", "Done: Halo 👋"]


def test_a_suggestion_uses_only_reads_and_sends_nothing(team, model, shop):
    team.add_stock()
    team.add_refund(mode="immediate")
    ok(team.patch("/agents/default", {"auto_reply": False}))
    assert team.say("Refund me if A is gone")["status"] == "handed_over"
    assert model.asked == []
    model.will(
        [use("check_stock", {"code": "A"}), use("refund", {"order": "1", "amount": 5})], "Try this"
    )

    assert ok(team.post("/conversations/c1/suggestion", headers=WAIT)) == {"text": "Try this"}

    assert model.offered() == ["check_stock"]
    assert [request.method for request in shop.received] == ["GET"]
    assert team.texts() == ["Refund me if A is gone"]


def test_a_suggestion_can_follow_the_agents_own_reply(team, model):
    team.say("Hello")
    model.will("Anything else?")

    assert ok(team.post("/conversations/c1/suggestion")) == {"text": "Anything else?"}


def test_the_hourly_limit_holds_under_concurrency(team, model, shop):
    team.add_stock()
    team.set_limits(calls_per_hour=10)

    with ThreadPoolExecutor(12) as pool:
        calls = list(pool.map(lambda n: ok(team.call("Check stock", {"code": str(n)})), range(30)))
    model.will(use("check_stock", {"code": "A"}))
    team.say("Stock?")

    assert sorted(call["code"] or "" for call in calls) == [""] * 10 + ["rate_limited"] * 20
    assert "calls_per_hour" in model.results()[0]
    assert len(shop.received) == 10
