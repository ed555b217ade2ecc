"""Modes, rules, money, edits and two-person cards."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.utils import timezone

from apps.tools.calls import deciding
from apps.tools.models import Approval
from apps.workspaces.access import Actor
from tests.support.api import WAIT, ok, refusal
from tests.support.fake_model import use
from tests.support.http_server import DROP
from tests.support.tools import parameter
from tests.support.waiting import eventually

RULES = [
    {"when": 'has(customer.country) && customer.country == "XX"', "then": "deny"},
    {"when": "args.amount > 500", "then": "two_people"},
    {"when": "args.amount < 20", "then": "allow"},
]
CUSTOMER = {"id": "7"}


def refund(team, amount, order="1002", **more):
    return ok(team.call("Refund", {"order": order, "amount": amount}, **more))


def card_of(team, call):
    return ok(team.get(f"/approvals/{call['approval']}"))


def member(team, **more):
    return Actor.of_member(team.new_member(**more).memberships.get())


def test_the_first_rule_that_holds_decides(team, shop):
    team.add_refund(rules=RULES)

    small, usual, large = (refund(team, amount) for amount in (19.99, 20, 500.01))
    denied = refund(team, 5, customer={"id": "7", "country": "XX"})

    assert [small["status"], usual["status"], large["status"]] == [
        "succeeded",
        "waiting",
        "waiting",
    ]
    assert [card_of(team, call)["needed"] for call in (usual, large)] == [1, 2]
    assert (denied["status"], denied["code"]) == ("rejected", "rule_denied")
    assert [request.json["amount"] for request in shop.received] == [19.99]


def test_the_model_is_not_told_the_rule_that_denied_it(team, model):
    team.add_refund(rules=[{"when": "args.amount > 77", "then": "deny"}])
    model.will(use("refund", {"order": "1", "amount": 80}))

    team.say("Refund")

    assert "rule_denied" in model.results()[0] and "77" not in model.results()[0]


@pytest.mark.parametrize("then", ["allow", "deny"])
@pytest.mark.parametrize(
    "when", ["args.missing < 5", "args.order < 5", "args.amount", "today.calls < 9"]
)
def test_a_rule_that_cannot_be_decided_asks_a_person(team, shop, when, then):
    team.add_refund(
        mode="immediate", rules=[{"when": when, "then": then}, {"when": "true", "then": "allow"}]
    )

    call = refund(team, 5)

    assert (call["status"], shop.received) == ("waiting", [])
    assert "could not be decided" in card_of(team, call)["why"]


def test_a_rule_that_cannot_be_read_is_refused_on_save(team):
    tool = team.add_refund()

    response = team.patch(
        f"/tools/{tool['id']}", {"rules": [{"when": "args.amount <", "then": "allow"}]}
    )

    assert list(ok(response, 400)["fields"]) == ["rules.0.when"]


def test_neither_splitting_nor_racing_passes_a_cap(team, shop):
    team.add_refund(
        rules=[{"when": "today.total.amount <= 50 && today.calls <= 9", "then": "allow"}]
    )
    refund(team, -100, customer=CUSTOMER | {"id": "8"})

    with ThreadPoolExecutor(10) as pool:
        calls = list(pool.map(lambda n: refund(team, 15, str(n), customer=CUSTOMER), range(10)))

    assert sorted(call["status"] for call in calls) == ["succeeded"] * 3 + ["waiting"] * 7
    assert refund(team, 15, customer={"id": "9"})["status"] == "succeeded"
    assert refund(team, 15, customer={"id": "8"})["status"] == "waiting"


def test_a_read_can_need_approval(team, model, shop):
    team.add_stock(mode="requires_approval")
    model.will(use("check_stock", {"code": "A"}))

    [card] = team.say("Stock?")["approvals"]
    assert shop.received == []
    ok(team.approve(card))

    assert "Shirt" in team.texts()[-1]


def test_a_draft_sends_nothing_and_the_agent_carries_on(team, model, shop):
    team.add_refund(mode="draft_only", rules=RULES)
    model.will(use("refund", {"order": "1", "amount": 5}), "I left a draft.")

    turn = team.say("Refund")

    assert turn == {"status": "answered", "replies": [{"text": "I left a draft."}], "approvals": []}
    assert (json.loads(model.results()[0])["status"], shop.received) == ("draft", [])
    [draft] = team.all("/approvals", status="pending")
    assert draft["expires_at"] is None
    assert (
        ok(team.patch(f"/approvals/{draft['id']}", {"arguments": {"amount": 6}}))["status"]
        == "pending"
    )
    ok(team.approve(draft["id"]))
    assert [request.json["amount"] for request in shop.received] == [6]
    assert refund(team, 5, customer={"country": "XX"})["code"] == "rule_denied"


def test_two_people_are_two_different_members(team, shop):
    team.add_refund(rules=RULES)
    card = team.ask_refund(600)
    first, second = member(team), member(team)

    for key in (team, team.new_key("decide")):
        assert ok(key.approve(card))["status"] == "pending"
    for _ in range(2):
        assert deciding.approve(first, card).status == "pending"
    assert shop.received == []
    deciding.approve(second, card)

    eventually(lambda: shop.received)
    assert team.all("/calls")[0]["decided_by"] == f"{first.name} and {second.name}"


def test_the_yes_of_someone_who_has_left_no_longer_counts(team):
    team.add_refund(rules=RULES)
    card = team.ask_refund(600)
    leaver = member(team)
    deciding.approve(leaver, card)

    leaver.member.delete()

    assert deciding.approve(member(team), card).status == "pending"


def test_an_edit_is_sent_and_told_and_the_old_amount_is_a_twin(team, model, shop):
    team.add_refund()
    card = team.ask_refund(80)

    assert ok(team.approve(card, arguments={"amount": 50}))["arguments"] == {
        "order": "1002",
        "amount": 50,
    }

    assert "edited" in model.results()[0] and '"amount":50' in model.results()[0]
    sent = ok(team.get(f"/approvals/{card}"))["call"]
    for amount in (80, 50):
        assert ok(team.get(f"/approvals/{team.ask_refund(amount)}"))["twin"] == sent
    assert [request.json["amount"] for request in shop.received] == [50]


def test_an_edit_is_validated_and_goes_through_the_rules_again(team, shop):
    deny = {"when": "args.amount > 900", "then": "deny"}
    parameters = [
        parameter("order"),
        parameter("amount", "number"),
        parameter("who", source="customer.id"),
    ]
    team.add_refund(rules=[deny, *RULES], parameters=parameters)
    card = team.ask_refund(80, customer=CUSTOMER)

    assert refusal(team.approve(card, arguments={"amount": "lots"})) == "wrong_type"
    assert refusal(team.approve(card, arguments={"who": "8"})) == "unknown_parameter"
    assert refusal(team.approve(card, arguments={"amount": 901})) == "rule_denied"
    raised = ok(team.approve(card, arguments={"amount": 600}))
    assert (raised["status"], raised["needed"], raised["version"]) == ("pending", 2, 2)

    deciding.approve(member(team), card)
    editor = member(team)
    edited = deciding.approve(editor, card, arguments={"amount": 700})
    assert (edited.status, [one["name"] for one in edited.approvers]) == ("pending", [editor.name])
    assert refusal(team.approve(card, version=2), 409) == "card_changed"
    assert shop.received == []


def test_a_long_integer_survives_an_edit(team, model, shop):
    long = 123456789012345678901234567
    team.add_refund(parameters=[parameter("order", "integer"), parameter("amount", "number")])
    model.will(use("refund", {"order": long, "amount": 80}))

    ok(team.approve(team.say("Refund")["approvals"][0], arguments={"amount": 50}))

    assert shop.received[0].json == {"order": long, "amount": 50}


@pytest.mark.parametrize(
    ("settings", "amount", "sent"),
    [
        ({"currency": "usd", "unit": "minor"}, 19.99, 1999),
        ({"currency": "USD", "unit": "text"}, 5, "5.00"),
        ({"currency": "JPY", "unit": "minor"}, 12, 12),
        ({"currency": "KWD", "unit": "minor"}, "1.005", 1005),
        ({"currency": "IDR"}, 15.0, 15),
    ],
)
def test_rules_use_major_units_and_the_api_gets_its_own(team, shop, settings, amount, sent):
    team.add_refund(
        rules=RULES, parameters=[parameter("order"), parameter("amount", "money", **settings)]
    )

    assert refund(team, amount)["status"] == "succeeded"
    assert shop.received[0].body.decode() == json.dumps(
        {"order": "1002", "amount": sent}, separators=(",", ":")
    )


@pytest.mark.parametrize("amount", [0.001, -5, 1e300, "1,000"])
def test_an_amount_that_cannot_be_paid_is_refused(team, amount):
    team.add_refund(parameters=[parameter("order"), parameter("amount", "money", currency="USD")])

    assert refusal(team.call("Refund", {"order": "1", "amount": amount})) == "wrong_type"


def test_the_tester_shows_what_other_rules_would_have_done(team, shop):
    tool = team.add_refund(mode="immediate")
    for amount in (10, 30, 600):
        refund(team, amount, customer=CUSTOMER)
    rules = [{"when": "today.total.amount > 600", "then": "deny"}, *RULES]

    replayed = ok(team.post(f"/tools/{tool['id']}/try-rules", {"rules": rules, "mode": None}))[
        "results"
    ]

    assert [(r["arguments"]["amount"], r["would"]) for r in replayed] == [
        (600, "deny"),
        (30, "approve"),
        (10, "allow"),
    ]
    assert len(shop.received) == 3


@pytest.mark.parametrize(
    ("verdict", "status", "posts", "told"),
    [
        ("happened", "succeeded", 1, "went through"),
        ("did_not_happen", "failed", 1, "did not arrive"),
        ("send_again", "failed", 2, "R-8"),
    ],
)
def test_a_person_settles_an_unknown_write_and_the_agent_follows_up(
    team, shop, verdict, status, posts, told
):
    team.add_refund()
    shop.on("POST", "/refunds", lambda _: DROP if len(shop.received) == 1 else {"refund_id": "R-8"})
    call = ok(team.approve(team.ask_refund()))["call"]

    settled = ok(team.post(f"/calls/{call}/settle", {"verdict": verdict}))

    eventually(lambda: told in team.texts()[-1])
    assert (ok(team.get(f"/calls/{call}"))["status"], len(shop.received)) == (status, posts)
    assert settled["follows"] == (call if verdict == "send_again" else None)
    assert (
        refusal(team.post(f"/calls/{call}/settle", {"verdict": verdict}), 409) == "already_settled"
    )


def test_repeating_an_unknown_write_needs_a_card_whatever_the_mode(team, shop):
    team.add_refund(mode="immediate")
    shop.on("POST", "/refunds", DROP)
    first = refund(team, 5)

    again = refund(team, 5)

    assert (first["status"], card_of(team, again)["twin"], len(shop.received)) == (
        "unknown",
        first["id"],
        1,
    )


def test_an_expired_card_can_be_reopened_once(team, shop):
    team.add_refund()
    card = team.ask_refund()
    Approval.objects.filter(pk=card).update(expires_at=timezone.now())
    eventually(lambda: team.thread()["status"] == "answered")

    new = ok(team.post(f"/approvals/{card}/reopen"), 201)

    assert (new["status"], team.thread()["status"]) == ("pending", "waiting_approval")
    assert refusal(team.post(f"/approvals/{card}/reopen"), 409) == "already_reopened"
    ok(team.post(f"/approvals/{new['id']}/approve", headers=WAIT))
    assert len(shop.received) == 1 and "R-7" in team.texts()[-1]


def test_sending_again_keeps_the_idempotency_key(team, shop):
    team.add_refund(mode="immediate", idempotency_header="Idempotency-Key")
    shop.on("POST", "/refunds", lambda _: DROP if len(shop.received) == 1 else {})
    first, approver = refund(team, 5, headers={"Idempotency-Key": "k"}), team.new_key("decide")

    again = ok(approver.post(f"/calls/{first['id']}/settle", {"verdict": "send_again"}))
    ok(approver.approve(again["approval"]))

    assert [request.headers["idempotency-key"] for request in shop.received] == [first["id"]] * 2
    assert refund(team, 5, headers={"Idempotency-Key": "k"})["status"] == "succeeded"


def test_a_twin_is_found_whatever_else_its_caller_varies(team, shop):
    tool = team.add_refund(mode="immediate")
    first = refund(team, 5, customer=CUSTOMER, headers={"Idempotency-Key": "k"})

    again = refund(team, 5, customer=CUSTOMER | {"name": "Seven"})
    ok(team.patch(f"/tools/{tool['id']}", {"enabled": False}))

    assert (card_of(team, again)["twin"], len(shop.received)) == (first["id"], 1)
    assert refund(team, 5, customer=CUSTOMER, headers={"Idempotency-Key": "k"}) == first


def test_neither_a_space_passes_a_rule_nor_does_its_caller_learn_it(team):
    team.add_refund(rules=[{"when": 'args.order == "1002"', "then": "deny"}])
    caller = team.new_key("call")

    call = refund(caller, 5, order=" 1002 ")

    assert (call["code"], call["reason"], caller.all("/calls")[0]["reason"]) == (
        "rule_denied",
        "",
        "",
    )
    assert "1002" in team.all("/calls")[0]["reason"]
