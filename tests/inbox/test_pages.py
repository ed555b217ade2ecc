"""The inbox's views and conversations, over HTTP."""

from uuid import uuid4

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from apps.agents.models import ModelConnection
from apps.inbox import thread
from apps.inbox.models import Conversation, Kind
from apps.workspaces.models import Membership
from tests.support.api import http_client, ok, refusal
from tests.support.fake_model import use
from tests.support.http_server import Reply
from tests.support.inbox import Page, address_of

CONVERSATION_BUTTONS = "reply note take-over hand-back close reopen assign read suggest"


def add_conversations(team, count):
    """They all share one moment, which paging must cope with."""
    moment = team.workspace.created_at
    Conversation.objects.bulk_create(
        Conversation(workspace=team.workspace, name=uuid4().hex, status="closed", updated_at=moment)
        for _ in range(count)
    )


def test_the_inbox_needs_a_sign_in_and_its_buttons_a_csrf_token(team):
    team.say("Hello")
    client = team.signed_in(team.new_member())
    close = address_of(team) + "close"

    with http_client(team.url) as stranger:
        assert stranger.get("/inbox/").headers["location"].startswith("/admin/login/")
    assert client.get(close).status_code == 405
    assert client.post(close, headers={"X-CSRFToken": ""}).status_code == 403
    assert team.thread()["status"] == "answered"
    ok(client.post(close), 204)
    assert team.thread()["status"] == "closed"


def test_another_workspaces_conversation_is_a_missing_one(team, new_team):
    team.say("Hello")
    outsider = new_team().signed_in()
    values = {"text": "Hi", "position": 1}

    for address in (
        address_of(team),
        f"/inbox/conversations/{uuid4()}/",
        "/inbox/conversations/x/",
    ):
        assert outsider.get(address).status_code == 404
        for button in CONVERSATION_BUTTONS.split():
            assert refusal(outsider.post(address + button, data=values), 404) == "not_found"
    assert outsider.get(f"/inbox/?workspace={team.slug}").status_code == 404
    assert Page(outsider, view="all").names == []


def test_each_view_holds_what_its_name_says(team, shop):
    team.add_refund()
    client = team.signed_in()
    team.ask_refund(1, "waits")
    shop.on("POST", "/refunds", Reply(status=503))
    ok(team.approve(team.ask_refund(2, "unsure")))
    for name in ("handed", "taken"):
        team.say("Hello", name)
    ok(team.post("/conversations/handed/take-over"))
    ok(client.post(address_of(team, "taken") + "take-over"), 204)

    for view, names in {
        "approval": ["waits"],
        "unknown": ["unsure"],
        "drafts": [],
        "handed-over": ["taken", "handed"],
        "mine": ["taken"],
        "all": ["taken", "handed", "unsure", "waits"],
    }.items():
        page = Page(client, view=view)
        assert (page.names, page.count(view)) == (names, str(len(names)))


def test_pages_follow_each_other_and_counts_are_bounded(team):
    add_conversations(team, 101)
    client = team.signed_in()

    pages = [Page(client, view="all")]
    while following := pages[-1].link("next-page"):
        pages.append(Page(client, f"/inbox/{following}"))

    assert [len(page.names) for page in pages] == [30, 30, 30, 11]
    assert len({name for page in pages for name in page.names}) == 101
    assert pages[0].count("all") == "99+"


@pytest.mark.parametrize("junk", ["x", "9" * 40, "\x00", "²", "1Z_x"])
def test_an_address_that_was_tampered_with_still_gives_a_page(team, junk):
    team.say("Hello")
    client = team.signed_in()

    assert Page(client, view="all", after=junk, keep=junk).count("all") == "1"
    assert Page(client, view=junk, q="hello", after=junk).names == ["c1"]
    assert "Hello" in Page(client, address_of(team), until=junk).texts("i-bubble")


def test_a_fuller_inbox_takes_no_more_queries(team, model):
    team.add_stock()
    client = Client(SERVER_NAME="localhost")
    client.force_login(team.owner, "django.contrib.auth.backends.ModelBackend")

    def queries_after(turns):
        for _ in range(turns):
            model.will(use("check_stock", {"code": "A"}))
            team.say("Stock?")
        add_conversations(team, turns * 5)
        address = address_of(team)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(address, headers={"X-Inbox-Live": "1"}).status_code == 200
        return len(queries)

    queries_after(1)  # The first request fills caches.
    assert queries_after(1) == queries_after(8) <= 16


def test_tool_calls_show_in_the_thread(team, model):
    team.add_stock(response_parts=["data.stock"])
    model.will(use("check_stock", {"code": "KS-BLK-M"}), "We have 7.")
    team.say("Any shirts?")

    page = Page(team.signed_in(), address_of(team))

    [call], [flow] = page.texts("i-call"), page.texts("i-flow")
    assert "Check stock Code: KS-BLK-M" in call
    assert " ms Succeeded" in call
    assert '{"data":{"stock":7}}' in call
    assert flow.index("Any shirts?") < flow.index(call) < flow.index("We have 7.")


def test_a_long_thread_is_paged_and_keeps_its_waiting_card_in_sight(team):
    team.add_refund()
    team.ask_refund()
    with transaction.atomic():
        conversation = Conversation.objects.get(workspace=team.workspace)
        for number in range(260):
            thread.add(conversation, Kind.NOTE, f"Note {number}")
        thread.save(conversation)
    client, address = team.signed_in(), address_of(team)

    pages = [Page(client, address)]
    while earlier := pages[0].link("earlier"):
        pages.insert(0, Page(client, address + earlier))

    said = [text for page in pages for text in page.texts("i-bubble")]
    assert said[2:] == [f"Note {number}" for number in range(260)]
    assert [len(page.cards) for page in pages] == [1, 0, 1]


def test_a_note_reaches_neither_the_customer_nor_the_model(team, model):
    team.say("Hello")
    client = team.signed_in(team.new_member())

    ok(client.post(address_of(team) + "note", data={"text": "Owes us money"}), 204)

    assert team.say("Still there?")["status"] == "answered"
    assert "Owes us money" in Page(client, address_of(team)).texts("i-bubble")
    assert "Owes us money" not in str([team.texts(), model.asked])


def test_replying_takes_over_until_it_is_handed_back(team):
    team.say("Hello")
    client, address = team.signed_in(team.new_member()), address_of(team)

    assert refusal(client.post(address + "reply", data={"text": " \n"})) == "invalid"
    ok(client.post(address + "reply", data={"text": "One\r\nmoment "}), 204)
    assert team.say("Thanks")["status"] == "handed_over"
    assert team.texts()[2:] == ["One\nmoment", "Thanks"]
    assert Page(client, view="mine").names == ["c1"]

    ok(client.post(address + "hand-back"), 204)
    assert team.say("And now?")["status"] == "answered"


def test_a_closed_conversation_reopens_with_the_team(team):
    team.say("Hello")
    client, address = team.signed_in(), address_of(team)
    ok(client.post(address + "take-over"), 204)

    ok(client.post(address + "close"), 204)
    assert Page(client, view="mine").names == []
    ok(client.post(address + "reopen"), 204)

    assert team.thread()["status"] == "handed_over"
    assert Page(client, view="mine").names == ["c1"]


def test_a_conversation_is_assigned_only_within_the_team(team, new_team):
    team.say("Hello")
    user, client, assign = team.new_member(), team.signed_in(), address_of(team) + "assign"
    teammate, outsider = (Membership.objects.get(user=u).pk for u in (user, new_team().owner))

    assert refusal(client.post(assign, data={"member": outsider}), 404) == "not_found"
    ok(client.post(assign, data={"member": teammate}), 204)
    assert team.say("Hello again")["status"] == "answered"
    assert Page(team.signed_in(user), view="mine").names == ["c1"]
    assert Page(client, view="mine").names == []

    ok(client.post(assign, data={"member": ""}), 204)
    assert Page(team.signed_in(user), view="mine").names == []


def test_only_what_was_on_screen_is_marked_as_read(team):
    for text in ("One", "Two", "Three"):
        team.say(text)
    team.say("Later", "c2")
    client, address = team.signed_in(), address_of(team)
    assert Page(client, address).texts("i-unread") == ["1 unread", "3 unread"]

    ok(client.post(address + "read", data={"position": 4}), 204)
    ok(client.post(address + "read", data={"position": 1}), 204)

    page = Page(client, view="all")
    assert (page.names, page.texts("i-unread")) == (["c2", "c1"], ["1 unread", "1 unread"])


def test_a_suggestion_sends_nothing(team, model):
    team.say("Hello")
    model.will("How can I help?")

    answer = ok(team.signed_in(team.new_member()).post(address_of(team) + "suggest"))

    assert answer == {"text": "How can I help?"}
    assert team.texts() == ["Hello", "Done: Hello"]


@pytest.mark.parametrize("address", ["/inbox/", "/inbox/try/"])
def test_the_models_notice_is_shown(team, address):
    stored = ModelConnection.objects.get(workspace=team.workspace)
    stored.notice = "A stand-in answers."
    stored.save()

    assert Page(team.signed_in(), address).texts("i-banner") == ["A stand-in answers."]
