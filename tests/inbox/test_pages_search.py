"""Finding a conversation."""

from apps.inbox.models import Conversation, SearchEntry
from apps.inbox.search import QUIET_FOR
from tests.support.api import ok
from tests.support.inbox import Page, address_of
from tests.support.waiting import eventually

JOSE = {"id": "C-77", "name": "José Müller", "email": "jose.m@post.example"}


def test_names_ids_addresses_messages_and_notes_are_found(team):
    team.say("Where is parcel INV/26#4? 我的订单在哪里", "wa-5511", customer=JOSE)
    team.say("Where is my shirt?", "other")
    client = team.signed_in()
    ok(client.post(address_of(team, "wa-5511") + "note", data={"text": "Regular buyer"}), 204)

    for query in (
        *("jose muller", "  MÜLLER ", "c-77", "jose.m@post.example", "wa-5511", "INV/26#4"),
        *("parc", "josé parcel", "订单", "regular", '"parcel" (where* -'),
    ):
        assert Page(client, q=query).names == ["José Müller"], query
    for query in ("jose shirt", "parcel OR shirt", "'\"*:&|!", team.workspace.pk.hex):
        assert Page(client, q=query).names == [], query


def test_old_and_new_words_are_found_with_the_latest_conversation_first(team):
    client = team.signed_in()
    team.say("A blue shirt", "first")
    team.say("A blue hat", "second")
    assert Page(client, q="blue").names == ["second", "first"]

    team.say("And socks", "first")

    assert Page(client, q="blue").names == ["first", "second"]
    assert Page(client, q="shirt socks").names == ["first"]


def test_results_are_paged(team):
    ok(team.patch("/agents/default", {"auto_reply": False}))
    for number in range(35):
        team.say("Blue", f"c{number}")
    client = team.signed_in()

    first = Page(client, q="blue")
    second = Page(client, f"/inbox/{first.link('next-page')}")

    assert first.names + second.names == [f"c{number}" for number in reversed(range(35))]


def test_our_own_ids_are_found_in_our_workspace_alone(team, new_team):
    team.add_refund()
    card = ok(team.get(f"/approvals/{team.ask_refund()}"))
    client, outsider = team.signed_in(), new_team().signed_in()

    for query in (card["id"], card["call"], card["conversation_id"], "refund"):
        assert Page(client, q=query).names == ["c1"]
        assert Page(outsider, q=query).names == []


def test_a_quiet_conversation_is_indexed_unasked_and_a_deleted_one_is_forgotten(team):
    team.say("A blue shirt")
    ours = Conversation.objects.filter(workspace=team.workspace)

    ours.update(updated_at=team.workspace.created_at - QUIET_FOR)
    eventually(SearchEntry.objects.filter(conversation__in=ours).exists)
    ours.delete()

    assert Page(team.signed_in(), q="blue").names == []
