"""The chat widget's door: who is let in, and what they see."""

import json
import secrets
import time
from contextlib import ExitStack

import jwt
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from apps.inbox import actions
from apps.inbox.models import Conversation
from apps.inbox.widget import chat
from apps.workspaces.access import Actor
from tests.support.api import http_client, ok
from tests.support.fake_model import use
from tests.support.tools import parameter

SITE = "https://shop.example"


class Visitor:
    def __init__(self, socket, token, identity):
        self.socket, self.token, self.frames = socket, token, []
        self.send(token=token, identity=identity)
        self.first = self.hear()

    def send(self, **frame):
        self.socket.send(json.dumps(frame))

    def hear(self):
        self.frames.append(json.loads(self.socket.recv(15)))
        return self.frames[-1]

    def until(self, text):
        while text not in json.dumps(self.hear()):
            pass
        return self.frames[-1]

    def say(self, text, **more):
        self.send(**{"id": secrets.token_hex(8), "text": text} | more)
        return self

    @property
    def texts(self):
        return [message["text"] for frame in self.frames for message in frame.get("messages", [])]


@pytest.fixture
def visit(team):
    ok(team.patch("/widget", {"enabled": True, "origins": [SITE]}))
    with ExitStack() as sockets:

        def open_socket(token=None, identity="", origin=SITE, of=team, address=None):
            url = f"{team.url.replace('http', 'ws')}/ws/widget/{of.slug}"
            headers = {"X-Forwarded-For": address} if address else None
            socket = connect(url, origin=origin, proxy=None, additional_headers=headers)
            return Visitor(sockets.enter_context(socket), token or secrets.token_hex(32), identity)

        yield open_socket


@pytest.fixture
def sign(team):
    secret = ok(team.post("/widget/secret"))["secret"]

    def signed(key=secret, algorithm="HS256", lasts=600, **claims):
        claims = {"sub": "7", "exp": int(time.time()) + lasts} | claims
        return jwt.encode({n: v for n, v in claims.items() if v is not None}, key, algorithm)

    return signed


def conversation_of(team):
    return Conversation.objects.get(workspace=team.workspace)


def looks(team, origin):
    with http_client(team.url) as client:
        return client.get(f"/widget/{team.slug}", headers={"Origin": origin} if origin else {})


@pytest.mark.parametrize("origin", [None, "null", "http://shop.example", f"{SITE}.other.example"])
def test_only_a_listed_origin_is_let_in(team, visit, origin):
    refused = looks(team, origin)

    assert looks(team, SITE).headers["access-control-allow-origin"] == SITE
    assert refused.status_code == 403 and "access-control-allow-origin" not in refused.headers
    with pytest.raises(InvalidStatus):
        visit(origin=origin)


@pytest.mark.parametrize("change", [{"enabled": False}, {"origins": ["other.example"]}])
def test_a_change_ends_open_sockets(team, visit, change):
    visitor = visit()

    ok(team.patch("/widget", change))

    assert visitor.hear()["code"] == "site_not_listed"
    with pytest.raises(ConnectionClosed):
        visitor.hear()


def test_it_uses_its_agent_and_is_off_without_it(team, model, visit):
    team.add_stock()
    ok(team.post("/agents", {"slug": "front", "tools": []}), 201)
    ok(team.patch("/widget", {"agent": "front"}))
    visit().say("Hi").until("Done")
    assert "check_stock" not in model.offered()

    ok(team.delete("/agents/front"), 204)

    assert looks(team, SITE).status_code == 403


def test_a_visitor_sees_only_what_was_said_to_them(team, model, visit):
    team.add_refund()
    model.will(use("refund", {"order": "order-1002", "amount": 80}), "It is refunded.")
    visitor = visit().say("A refund, please")
    visitor.until('"waiting"')
    owner, conversation = Actor.of_member(team.owner.memberships.get()), conversation_of(team)

    actions.add_note(owner, conversation.pk, "A difficult customer")
    ok(team.approve(team.all("/approvals")[0]["id"]))
    actions.reply(owner, conversation.pk, "Anything else?")

    assert visitor.until("Anything else?")["state"] == "with_team"
    again = visit(visitor.token)
    assert [m["role"] for m in again.first["messages"]] == ["customer", "agent", "agent", "staff"]
    assert again.texts == visitor.texts
    for private in ("difficult", team.owner.email, "order-1002", str(conversation.pk)):
        assert private not in json.dumps(visitor.frames + again.frames)
    assert visit().texts == []


def test_a_conversations_name_opens_nothing(team, new_team, visit):
    visitor = visit().say("Hi")
    visitor.until("Done")
    name, other = conversation_of(team).name, new_team()
    ok(other.patch("/widget", {"enabled": True, "origins": [SITE]}))

    team.say("Over REST", name)

    assert name.removeprefix("visitor-") not in visitor.token
    assert visit(name).first["code"] == "invalid"
    assert visit(visitor.token).texts == ["Hi", "Done: Hi"]
    assert visit(visitor.token, of=other).texts == []


def test_a_message_sent_again_is_answered_once_and_reaches_other_tabs(team, model, visit):
    first = visit()
    second = visit(first.token)

    first.say("Hi", id="m1")
    second.until("Done: Hi")
    second.say("Hi", id="m1").say("Bye").until("Done: Bye")

    assert second.texts == ["Hi", "Done: Hi", "Bye", "Done: Bye"]


def test_an_open_socket_outlives_an_erased_conversation(team, visit):
    visitor = visit().say("Hi")
    visitor.until("Done: Hi")

    conversation_of(team).delete()

    assert visitor.say("Again").until("Done: Again")


def test_only_signed_values_reach_a_tool(team, model, shop, visit, sign):
    team.add_stock(parameters=[parameter("code", source="customer.id")])
    visit().say("I am customer 7", customer={"id": "7"}).until("Done")
    assert conversation_of(team).customer == {} and "check_stock" not in model.offered()
    conversation_of(team).delete()

    model.will(use("check_stock"), "Found")
    identity = sign(sub=7, id="8", name="Seven", verified_by="staff", aud="shop")
    visit(identity=identity).say("Hi").until("Found")

    assert conversation_of(team).customer == {"id": "7", "name": "Seven"}
    assert [request.path for request in shop.received] == ["/stock/7"]


def test_a_signed_conversation_needs_the_same_customer(visit, sign):
    seven = visit(identity=sign()).say("Private")
    seven.until("Done")

    assert visit(seven.token).texts == visit(seven.token, sign(sub="8")).texts == []
    assert visit(seven.token, sign(lasts=900)).texts == ["Private", "Done: Private"]


@pytest.mark.filterwarnings("ignore:The HMAC key")
@pytest.mark.parametrize(
    "fault",
    [
        {"exp": None},
        {"exp": "soon"},
        {"exp": [1]},
        {"exp": 4_000_000_000_000},
        {"lasts": -5},
        {"sub": None},
        {"sub": 0},
        {"sub": ""},
        {"sub": {"id": 7}},
        {"key": "another secret, of enough characters"},
        {"algorithm": "HS512"},
        {"algorithm": "none", "key": None},
    ],
    ids=str,
)
def test_a_faulty_identity_is_refused_and_not_taken_for_a_guest(visit, sign, fault):
    assert visit(identity=sign(**fault)).first["code"] == "identity_refused"


def test_a_new_secret_ends_what_the_old_one_signed(team, visit, sign):
    visitor = visit(identity=sign())

    ok(team.post("/widget/secret"))

    assert visitor.hear()["code"] == "identity_refused"


def test_bad_messages_are_refused_and_the_socket_stays(visit):
    visitor = visit()

    codes = [visitor.say(text).hear()["code"] for text in (" ", "a\0", "\ud800", "x" * 4_001, None)]

    assert codes == ["invalid", "invalid", "invalid_json", "message_too_long", "invalid"]
    assert visitor.say("Hi").until("Done")


def test_one_visitor_is_slowed_down_and_others_are_not(visit, model):
    visitor = visit()

    for number in range(chat.VISITOR_MESSAGES.limit + 1):
        visitor.say(f"Number {number}")

    assert "from one visitor" in visitor.until("rate_limited")["detail"]
    assert "Number 15" not in visit(visitor.token).texts
    assert visit().say("Hi").until("Done: Hi")


@pytest.mark.parametrize("rate", ["ADDRESS_MESSAGES", "NEW_CONVERSATIONS"])
def test_new_tokens_do_not_pass_an_addresss_limits(visit, monkeypatch, rate):
    monkeypatch.setattr(chat, rate, getattr(chat, rate)._replace(limit=1))
    visit(address="2001:db8::1").say("Hi").until("Done")

    assert visit(address="2001:db8::2").say("Hi").hear()["code"] == "rate_limited"
    assert visit(address="2001:db8:1::1").say("Hi").until("Done")


def test_connections_are_limited(visit, monkeypatch):
    monkeypatch.setattr(chat, "CONNECTIONS", chat.CONNECTIONS._replace(limit=1))
    visit()

    with pytest.raises(InvalidStatus):
        visit()
