"""Exporting and erasing one customer's data."""

import secrets
import threading

import pytest

from apps.activity.models import Call
from apps.inbox import search
from apps.inbox.models import Conversation
from apps.inbox.privacy import holdings
from apps.inbox.webhooks.models import Delivery, EventType
from apps.tools.models import Approval, CodeRun
from tests.support.api import ok, refusal
from tests.support.databases import stored_text
from tests.support.fake_model import use
from tests.support.http_server import Reply
from tests.support.tools import parameter
from tests.support.waiting import eventually

PAGE = "/admin/customer-data/"
ANA = {"id": "42", "email": "Ana@Example.com", "phone": "+62 812-3456-7890"}


def export(team, **whose):
    return ok(team.post("/customer-data/export", whose))


def erase(team, **whose):
    return team.post("/customer-data/erase", whose)


def names(team, **whose):
    return [each["conversation"] for each in export(team, **whose)["conversations"]]


def is_stored(mark):
    """Whole, and without its start, which a search index shares among its words."""
    stored = stored_text().lower()
    return mark in stored, mark[8:] in stored


def test_erasing_leaves_nothing_of_the_customer_and_all_of_the_others(team, model, shop):
    mark = f"m{secrets.token_hex(12)}"
    customer = {"id": f"id-{mark}", "email": f"{mark}@example.com", "name": mark}
    shop.on("POST", "/hook", lambda request: request.json)
    ok(team.post("/webhooks", {"url": f"{shop.url}/hook", "events": EventType.values}), 201)
    team.add_stock()
    team.add_refund()
    code = "def run(order):\n    return call_tool('Refund', {'order': order, 'amount': 1})"
    team.add_tool(
        {"name": "Script", "enabled": True, "code": code, "parameters": [parameter("order")]}
    )
    model.will(use("check_stock", {"code": mark}), use("refund", {"order": mark, "amount": 5}))
    team.say(f"I am {mark}", f"chat-{mark}", customer=customer)
    team.say("Me again", "later", customer={"id": customer["id"]})
    ok(team.call("Script", {"order": mark}, customer=customer))
    team.ask_refund(conversation="other", customer=ANA)
    assert search.find(team.workspace, mark, limit=5)
    assert is_stored(mark) == (True, True)
    copy, asked = export(team, id=customer["id"]), len(model.asked)

    assert ok(erase(team, email=customer["email"])) == {"conversations": 2, "calls": 4}

    assert is_stored(mark) == (False, False)
    gone = [call["id"] for call in copy["calls"]]
    assert copy["deliveries"]
    assert not Delivery.objects.filter(call_id__in=gone).exists()
    assert not Delivery.objects.filter(pk__in=[each["id"] for each in copy["deliveries"]]).exists()
    assert not Approval.objects.filter(call__in=gone).exists()
    assert not CodeRun.objects.filter(call__in=gone).exists()
    assert [card["conversation"] for card in team.all("/approvals")] == ["other"]
    assert len(search.find(team.workspace, "refund", limit=5)) == 1
    assert len(model.asked) == asked
    assert [each for each in shop.received if each.path == "/refunds"] == []
    assert team.all("/audit")[0]["action"] == "erased customer data in"
    assert ok(erase(team, email=customer["email"])) == {"conversations": 0, "calls": 0}


@pytest.mark.parametrize(
    "whose",
    [
        {"id": 42},
        {"email": " ana@example.COM "},
        {"phone": "6281234567890"},
        {"phone": "0812 3456 7890"},
    ],
)
def test_a_customer_is_found_as_people_type_them(team, new_team, whose):
    team.say("Hi", "first", customer=ANA)
    team.say("Hi", "second", customer={"id": "42"})
    other = {"id": "142", "email": "hana@example.com", "phone": "+62 813-3456-7890"}
    team.say("Hi", "other", customer=other)
    new_team().say("Hi", "foreign", customer=ANA)

    assert names(team, **whose) == ["first", "second"]


def test_one_conversation_is_erased_alone(team):
    team.say("Hi", "first", customer=ANA)
    team.say("Hi", "second", customer=ANA)

    assert ok(erase(team, conversation="first")) == {"conversations": 1, "calls": 0}

    assert names(team, id="42") == ["second"]
    assert team.say("Back again", "first")["status"] == "answered"


def test_many_conversations_go_in_batches_and_other_workspaces_keep_theirs(
    team, new_team, monkeypatch
):
    monkeypatch.setattr(holdings, "CONVERSATIONS_AT_ONCE", 2)
    monkeypatch.setattr(holdings, "CALLS_AT_ONCE", 2)
    neighbour = new_team()
    for each in (team, neighbour):
        each.add_stock()
        for n in range(3):
            each.say("Hi", f"c{n}", customer=ANA)
            ok(each.call("Check stock", {"code": "A"}, customer=ANA))

    assert ok(erase(team, id="42")) == {"conversations": 3, "calls": 3}

    for model in (Conversation, Call):
        left = [model.objects.filter(workspace=t.workspace).count() for t in (team, neighbour)]
        assert left == [0, 3]


def test_nothing_is_erased_while_a_write_is_being_sent_or_unknown(team, shop):
    team.add_refund()
    release = threading.Event()
    shop.on("POST", "/refunds", lambda _: release.wait(20) and Reply(status=503))
    waiting = team.ask_refund(conversation="waits", customer=ANA)
    sent = ok(team.post(f"/approvals/{team.ask_refund(customer=ANA)}/approve"))["call"]
    eventually(lambda: shop.received)

    assert refusal(erase(team, id="42"), 409) == "being_sent"
    release.set()
    eventually(lambda: ok(team.get(f"/calls/{sent}"))["status"] == "unknown")
    assert refusal(erase(team, id="42"), 409) == "outcome_unknown"
    assert ok(team.get(f"/approvals/{waiting}"))["status"] == "pending"

    ok(team.post(f"/calls/{sent}/settle", {"verdict": "happened"}))
    eventually(lambda: erase(team, id="42").status_code == 200)
    assert team.approve(waiting).status_code == 404


def test_the_export_keeps_the_masks(team, model):
    team.add_refund(parameters=[parameter("pin", sensitive=True)])
    model.will(use("refund", {"pin": "hush-hush"}))
    team.say("My card is 4242 4242 4242 4242", customer=ANA)

    copy = export(team, id="42")

    assert copy["conversations"][0]["customer"] == ANA
    assert copy["conversations"][0]["messages"][0]["text"].startswith("My card is ")
    assert [card["call"] for card in copy["cards"]] == [call["id"] for call in copy["calls"]] != []
    assert "hush-hush" not in str(copy)
    assert "4242 4242" not in str(copy)
    assert team.all("/audit")[0]["action"] == "exported customer data of"


@pytest.mark.parametrize(
    "whose", [{}, {"id": "1", "email": "a@b.c"}, {"id": "0"}, {"email": ""}, {"id": ["1"]}]
)
def test_a_request_must_name_one_customer(team, whose):
    assert refusal(erase(team, **whose)) == "invalid"


def test_only_those_who_configure_every_sector_may(team):
    assert refusal(erase(team.new_key("read", "converse"), id="42"), 403) == "missing_scope"
    assert refusal(erase(team.new_key("configure", sector="a"), id="42"), 403)
    assert team.signed_in(team.new_member()).get(PAGE).status_code == 403


def test_the_page_erases_only_once_it_is_confirmed(team):
    team.say("Hi", customer=ANA)
    client, form = team.signed_in(), {"by": "id", "value": "42", "do": "erase"}

    assert "Tick the box" in client.post(PAGE, data=form).text
    assert names(team, id="42") == ["c1"]
    done = client.post(PAGE, data=form | {"confirm": "on"}, follow_redirects=True)

    assert "Erased 1 conversation and 0 calls." in done.text
    assert names(team, id="42") == []
