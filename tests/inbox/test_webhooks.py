"""What webhooks are told, and how they are managed."""

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from standardwebhooks import Webhook, WebhookVerificationError

from apps.inbox import actions
from apps.inbox.models import Conversation
from apps.inbox.webhooks.models import Delivery
from apps.workspaces.access import Actor
from tests.support.api import ok, refusal
from tests.support.fake_model import use
from tests.support.http_server import FakeServer
from tests.support.tools import parameter
from tests.support.waiting import eventually
from tests.support.webhooks import Receiver

CARD = "4242 4242 4242 4242"


def test_messages_are_what_the_customer_can_see(team, model, shop):
    team.add_stock()
    hook = Receiver(team, shop, "message.created")
    model.will(use("check_stock", {"code": "A"}), "Ada 7 👕")
    team.say("Stock?", "wa/62811", customer={"id": "7", "name": "Ana"})
    conversation = Conversation.objects.get(workspace=team.workspace)
    actions.add_note(Actor.operator(team.workspace), conversation.pk, "A private note")
    actions.reply(Actor.operator(team.workspace), conversation.pk, "Anything else?")

    events = hook.events(3)

    assert [(e["data"]["role"], e["data"]["text"], e["data"]["position"]) for e in events] == [
        (m["role"], m["text"], m["position"]) for m in team.thread("wa/62811")["messages"]
    ]
    assert (set(events[0]), len(hook.log())) == ({"type", "timestamp", "data"}, 3)
    assert events[1]["data"] == {
        "conversation": "wa/62811",
        "conversation_id": str(conversation.pk),
        "channel": "api",
        "customer": {"id": "7", "name": "Ana"},
        "role": "agent",
        "text": "Ada 7 👕",
        "position": 3,
        "attachments": [],
    }


def test_cards_calls_and_hand_overs_are_told_and_name_whom_they_are_about(team, shop):
    team.add_refund()
    types = ["conversation.handed_over", "approval.created", "approval.closed", "call.finished"]
    hook = Receiver(team, shop, *types)
    card = team.ask_refund()
    approval = ok(team.approve(card))
    ok(team.post("/conversations/c1/take-over"))

    data = {event["type"]: event["data"] for event in hook.events(4)}

    assert (data["approval.created"]["id"], data["approval.created"]["status"]) == (card, "pending")
    assert data["approval.closed"]["status"] == "approved"
    assert data["call.finished"]["result"] == {"refund_id": "R-7"}
    assert data["conversation.handed_over"]["conversation"] == "c1"
    assert {each["conversation_id"] for each in hook.log()} == {approval["conversation_id"]}
    assert [each["call"] for each in hook.log()] == [approval["call"]] * 3 + [None]


def test_masked_values_stay_masked_and_a_reply_can_still_be_delivered(team, model, shop):
    team.add_refund(parameters=[parameter("pin", sensitive=True), parameter("note")])
    shop.on("POST", "/refunds", lambda request: request.json)
    hook = Receiver(team, shop)
    phone = "4915112345674"  # Passes for a Visa number.
    model.will(use("refund", {"pin": "tiger-lily", "note": CARD}), "Gift card 5555555555554444")
    [card] = team.say(f"Use {CARD}", phone, customer={"id": phone, "note": CARD})["approvals"]
    ok(team.approve(card))

    events = hook.events(6)

    assert "tiger-lily" not in str(events) and CARD not in str(events)
    messages = [event["data"] for event in events if event["type"] == "message.created"]
    assert (messages[0]["text"], messages[-1]["text"]) == (
        "Use ••••4242",
        "Gift card 5555555555554444",
    )
    assert messages[-1]["conversation"] == messages[-1]["customer"]["id"] == phone


def test_an_event_that_is_rolled_back_leaves_no_delivery(team, shop):
    team.say("Hello")
    Receiver(team, shop, "message.created")
    conversation = Conversation.objects.get(workspace=team.workspace)
    deliveries = Delivery.objects.filter(workspace=team.workspace)

    with transaction.atomic():
        actions.reply(Actor.operator(team.workspace), conversation.pk, "Never mind")
        assert deliveries.count() == 1
        transaction.set_rollback(True)

    assert (deliveries.count(), shop.received) == (0, [])


def test_a_workspace_without_webhooks_pays_no_query(team, new_team, shop):
    neighbour = Receiver(new_team(), shop)
    team.say("Hello")
    conversation = Conversation.objects.get(workspace=team.workspace)

    with CaptureQueriesContext(connection) as captured:
        actions.reply(Actor.operator(team.workspace), conversation.pk, "Hello")
    queries = [query["sql"] for query in captured]

    tables = ("inbox_webhook", "inbox_delivery")
    assert queries and not [query for query in queries if any(t in query for t in tables)]
    assert neighbour.log() == []
    assert not Delivery.objects.filter(workspace=team.workspace).exists()


def test_the_secret_is_shown_once_and_stored_encrypted(team, shop):
    hook = Receiver(team, shop)
    with connection.cursor() as cursor:
        stored = cursor.execute("SELECT * FROM inbox_webhook").fetchall()

    shown = [team.get(path).text for path in ("/webhooks", hook.address, "/audit")]
    shown.append(team.signed_in().get(f"/admin{hook.address}/").text)

    assert all(f"{shop.url}/hook" in text for text in shown)
    assert hook.secret.removeprefix("whsec_") not in f"{shown} {stored}"


def test_another_origin_gets_a_new_secret_and_another_path_does_not(team, shop, listed):
    hook = Receiver(team, shop, "message.created")
    assert "secret" not in ok(team.patch(hook.address, {"url": f" {shop.url}/other\n"}))
    old, hook.server = hook.secret, listed(FakeServer())
    hook.answers({})

    moved = ok(team.patch(hook.address, {"url": f"{hook.server.url}/hook"}))
    hook.secret = moved["secret"]
    team.say("Hello")

    assert (len(hook.events(2)), moved["events"]) == (2, ["message.created"])
    with pytest.raises(WebhookVerificationError):
        Webhook(old).verify(hook.requests[0].body, hook.requests[0].headers)


def test_a_new_secret_signs_from_then_on(team, shop):
    hook = Receiver(team, shop)
    old, hook.secret = hook.secret, ok(team.post(f"{hook.address}/secret"))["secret"]
    team.say("Hello")
    assert hook.secret != old and len(hook.events(2)) == 2


def test_deleting_takes_the_log_along_and_ends_the_events(team, shop):
    hook = Receiver(team, shop)
    team.say("Hello")
    eventually(lambda: len(hook.log(status="delivered")) == 2)

    ok(team.delete(hook.address), 204)
    team.say("Hello again")

    assert not Delivery.objects.filter(workspace=team.workspace).exists()
    assert team.all("/webhooks") == []


@pytest.mark.parametrize(
    ("body", "code", "field"),
    [
        ({}, "invalid", "url"),
        ({"url": ["a"]}, "invalid", "url"),
        ({"url": "http://shop.example/"}, "address_refused", "url"),
        ({"url": "https://db.internal/"}, "address_refused", "url"),
        ({"url": "https://[broken"}, "address_refused", "url"),
        ({"url": "shop.example", "events": []}, "invalid", "events"),
        ({"url": "shop.example", "events": ["nothing"]}, "invalid", "events.0"),
    ],
)
def test_bad_input_is_refused_by_field(team, body, code, field):
    error = ok(team.post("/webhooks", body), 400)
    assert (error["code"], list(error["fields"])) == (code, [field])


def test_there_is_a_limit(team, shop):
    for _ in range(10):
        Receiver(team, shop)
    assert refusal(team.post("/webhooks", {"url": shop.url})) == "webhook_limit"


def test_only_this_workspaces_admins_reach_a_webhook(team, new_team, shop):
    hook = Receiver(team, shop)
    team.say("Hello")
    delivery = eventually(lambda: hook.log(status="delivered"))[0]["id"]
    outsider, bridge = new_team(), team.new_key("converse", "read")
    theirs = Receiver(outsider, shop, path="/theirs")

    for api, status in ((outsider, 404), (bridge, 403)):
        answers = [
            api.get(hook.address),
            api.patch(hook.address, {"url": shop.url}),
            api.delete(hook.address),
            api.post(f"{hook.address}/secret"),
            api.get(f"{hook.address}/deliveries"),
            api.post(f"{hook.address}/deliveries/{delivery}/resend"),
            api.post(f"{theirs.address}/deliveries/{delivery}/resend"),
        ]
        assert {answer.status_code for answer in answers} == {status}
    for client, status in ((outsider.signed_in(), 404), (team.signed_in(team.new_member()), 403)):
        pages = [f"/admin{hook.address}/{end}" for end in ("", "change/", "secret/", "delete/")]
        answers = [send(page) for page in pages for send in (client.get, client.post)]
        assert {answer.status_code for answer in answers} == {status}
