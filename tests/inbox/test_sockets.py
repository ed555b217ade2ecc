"""/ws/inbox: who may listen, and what they hear."""

import json
from contextlib import ExitStack

import pytest
from django.db import transaction
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from apps.inbox.sockets import rooms
from apps.workspaces import outbox
from apps.workspaces.models import Membership
from tests.support.api import ok


def listen(team, headers=None, *, origin=None, query=""):
    address = f"{team.url.replace('http', 'ws')}/ws/inbox{query}"
    return connect(address, origin=origin, additional_headers=headers, proxy=None)


def with_key(team, api):
    return listen(team, {"X-API-Key": api.key})


def cookie_of(team, user=None):
    return {"Cookie": f"sessionid={team.signed_in(user).cookies['sessionid']}"}


def as_member(team, user=None):
    return listen(team, cookie_of(team, user), origin=team.url, query=f"?workspace={team.slug}")


def heard_until(socket, kind):
    heard = [json.loads(socket.recv(15))]
    while heard[-1]["type"] != kind:
        heard.append(json.loads(socket.recv(15)))
    return heard


def assert_refused(opening):
    with pytest.raises(InvalidStatus) as refusal, opening():
        pass
    assert refusal.value.response.status_code == 403


def test_a_member_hears_a_card_open_and_close(team):
    team.add_refund()
    with as_member(team, team.new_member()) as socket:
        card = team.ask_refund()
        created = heard_until(socket, "approval.created")[-1]["approval"]
        ok(team.reject(card, "Already shipped"))
        closed = heard_until(socket, "approval.closed")[-1]["approval"]

    assert (created["id"], created["status"], created["tool"]) == (card, "pending", "Refund")
    assert (closed["id"], closed["status"], closed["reason"]) == (
        card,
        "rejected",
        "Already shipped",
    )


def test_a_key_hears_cards_but_not_conversations(team):
    team.add_refund()
    with with_key(team, team.new_key("decide")) as socket:
        team.ask_refund()

        assert len(heard_until(socket, "approval.created")) == 1


def test_a_key_needs_the_scope_decide(team):
    assert_refused(lambda: with_key(team, team.new_key("converse", "read")))
    assert_refused(lambda: listen(team, {"X-API-Key": "no-such-key"}))


@pytest.mark.parametrize("origin", [None, "null", "https://elsewhere.example"])
def test_a_session_counts_only_from_our_own_pages(team, origin):
    cookie = cookie_of(team)

    assert_refused(lambda: listen(team, cookie, origin=origin))
    with listen(team, cookie, origin=team.url) as socket:
        socket.send("ping")
        assert json.loads(socket.recv(15)) == {"type": "pong"}


def test_nobody_listens_without_signing_in(team):
    assert_refused(lambda: listen(team, origin=team.url))


def test_workspaces_are_sealed(team, new_team):
    other = new_team()
    team.add_refund()
    other.add_refund()
    theirs = f"?workspace={other.slug}"

    assert_refused(lambda: listen(team, cookie_of(team), origin=team.url, query=theirs))
    with as_member(team) as socket:
        other.ask_refund()
        card = team.ask_refund()
        *before, created = heard_until(socket, "approval.created")

    assert created["approval"]["id"] == card
    assert {notice["id"] for notice in before} <= {created["approval"]["conversation_id"]}


def test_a_member_hears_only_of_their_sectors(team):
    team.add_refund()
    billing, sales = (team.new_key("call", sector=sector) for sector in ("billing", "sales"))
    with as_member(team, team.new_member(sectors=["sales"])) as socket:
        ok(team.approve(ok(billing.call("Refund", {"order": "1", "amount": 1}))["approval"]))
        card = ok(sales.call("Refund", {"order": "2", "amount": 2}))["approval"]

        [notice] = heard_until(socket, "approval.created")

    assert notice["approval"]["id"] == card


def test_a_member_whose_sectors_change_is_told_to_load_again(team):
    user = team.new_member()
    with as_member(team, user) as socket:
        member = Membership.objects.get(user=user)
        member.sectors = ["sales"]
        member.save()
        transaction.atomic(outbox.rights_changed.emit)(team.workspace)

        assert json.loads(socket.recv(15)) == {"type": "rights.changed"}


def test_a_removed_members_socket_closes(team):
    user = team.new_member()
    with as_member(team, user) as socket:
        Membership.objects.get(user=user).delete()
        transaction.atomic(outbox.rights_changed.emit)(team.workspace)

        with pytest.raises(ConnectionClosed) as closing:
            socket.recv(15)
    assert closing.value.rcvd.code == 4003


def test_a_deleted_keys_socket_closes(team):
    key = team.new_key("decide")
    with with_key(team, key) as socket:
        ok(team.delete(f"/keys/{key.id}"), 204)

        with pytest.raises(ConnectionClosed) as closing:
            socket.recv(15)
    assert closing.value.rcvd.code == 4003


def as_page(team, user=None):
    query = f"?page=1&workspace={team.slug}"
    return listen(team, cookie_of(team, user), origin=team.url, query=query)


def test_a_page_gets_each_state_of_a_card_drawn_and_then_its_turn_to_load(team):
    team.add_refund()
    with as_page(team) as page:
        card = team.ask_refund()
        waiting = heard_until(page, "approval.created")[-1]["html"]
        ok(team.approve(card))
        ended = heard_until(page, "call.finished")[-1]["html"]
        rest = heard_until(page, "resync")

    assert "Assistant wants to run Refund" in waiting and f"/cards/{card}/approve" in waiting
    assert "Succeeded" in ended and "/approve" not in ended
    assert "conversation.updated" not in [notice["type"] for notice in rest]


def test_a_drawn_card_shows_each_member_only_their_sectors(team):
    team.add_refund()
    billing, sales = (team.new_key("call", "identify", sector=s) for s in ("billing", "sales"))
    customer = {"id": "7"}
    ok(billing.call("Refund", {"order": "of-billing", "amount": 1}, customer=customer))
    with as_page(team) as owner, as_page(team, team.new_member(sectors=["sales"])) as seller:
        ok(billing.call("Refund", {"order": "of-billing", "amount": 2}, customer=customer))
        heard_until(owner, "approval.created")
        ok(sales.call("Refund", {"order": "of-sales", "amount": 3}, customer=customer))

        assert "of-billing" in heard_until(owner, "approval.created")[-1]["html"]
        heard = json.dumps(heard_until(seller, "approval.created"))

    assert "of-sales" in heard and "of-billing" not in heard


def test_a_page_goes_on_hearing_after_a_card_that_cannot_be_drawn(team, monkeypatch):
    team.add_refund()
    logged = []
    with as_page(team) as page:
        with monkeypatch.context() as patch:
            patch.setattr(rooms, "drawn_card", lambda *_: 1 / 0)
            patch.setattr(rooms.log, "exception", logged.append)
            team.ask_refund(1, "c1")
            assert "html" not in heard_until(page, "approval.created")[-1]
        team.ask_refund(2, "c2")

        assert "html" in heard_until(page, "approval.created")[-1]
    assert len(logged) == 1


def test_a_page_whose_sectors_change_is_sent_no_more_and_must_connect_again(team):
    team.add_refund()
    user, billing = team.new_member(), team.new_key("call", sector="billing")
    with as_page(team, user) as page:
        Membership.objects.filter(user=user).update(sectors=["sales"])
        transaction.atomic(outbox.rights_changed.emit)(team.workspace)
        ok(billing.call("Refund", {"order": "1", "amount": 1}))

        with pytest.raises(ConnectionClosed) as closing:
            heard_until(page, "approval.created")
    assert closing.value.rcvd.code == 1013


def test_a_key_gets_no_drawn_cards(team):
    key = {"X-API-Key": team.new_key("decide").key}

    assert_refused(lambda: listen(team, key, query="?page=1"))


def test_every_page_of_a_team_gets_its_turn_to_load(team):
    with ExitStack() as stack:
        pages = [stack.enter_context(as_page(team)) for _ in range(4)]
        team.say("Hello")

        assert [json.loads(page.recv(15)) for page in pages] == [{"type": "resync"}] * 4
