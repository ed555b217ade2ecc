"""Playing the customer."""

from apps.inbox.models import Conversation
from tests.support.api import ok, refusal
from tests.support.inbox import Page
from tests.support.waiting import eventually

TRY_IT = "/inbox/try/"


def say(client, text="Hello", **more):
    return client.post(TRY_IT + "say", data={"text": text, **more})


def conversations(team):
    return list(Conversation.objects.filter(workspace=team.workspace).order_by("pk"))


def test_a_chat_goes_on_until_it_is_started_again(team):
    client = team.signed_in(team.new_member())

    ok(say(client), 204)
    eventually(lambda: "Done: Hello" in Page(client, TRY_IT).texts("i-bubble"))
    ok(say(client, "More"), 204)
    assert [each.channel for each in conversations(team)] == ["try_it"]
    assert Page(team.signed_in(), TRY_IT).texts("i-bubble") == []

    ok(client.post(TRY_IT + "again"), 204)
    assert Page(client, TRY_IT).texts("i-bubble") == []
    ok(say(client), 204)
    assert len(conversations(team)) == 2


def test_only_owners_and_admins_say_who_the_customer_is(team):
    member, admin = (team.signed_in(team.new_member(role)) for role in ("member", "admin"))
    customer = {"customer.id": " 42 ", "customer.tier": "gold", "customer.email": ""}

    assert Page(member, TRY_IT, **customer).root.xpath("//input[@name='customer.id']") == []
    assert refusal(say(member, **customer), 403) == "missing_scope"
    ok(say(admin, **customer), 204)

    assert [each.customer for each in conversations(team)] == [{"id": "42", "tier": "gold"}]


def test_the_address_fills_the_page_in_and_sends_nothing(team):
    query = {"customer.id": "42", "customer.tier": "gold", "say": ["In stock?", "<b>Refund</b>"]}

    root = Page(team.signed_in(), TRY_IT, **query).root

    assert root.xpath("//input[@form='say' and @value!='']/@value") == ["42", "gold"]
    assert root.xpath("//button[@data-say]/text()") == query["say"]
    assert conversations(team) == []


def test_the_agent_can_be_chosen(team):
    ok(team.post("/agents", {"slug": "billing", "name": "Bill"}), 201)

    ok(say(team.signed_in(), agent="billing"), 204)

    assert conversations(team)[0].agent.name == "Bill"


def test_bad_input_starts_no_chat(team):
    client = team.signed_in()

    assert refusal(say(client, " ")) == "invalid"
    assert refusal(say(client, "x" * 16_001)) == "invalid"
    assert refusal(say(client, agent="nobody")) == "unknown_agent"
    assert refusal(say(client, **{"customer.name": "x" * 256})) == "invalid"
    assert conversations(team) == []
