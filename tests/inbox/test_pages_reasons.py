"""What a card says of its rule, and of the code that asked for it."""

import pytest

from apps.workspaces.models import Membership
from tests.support.api import ok
from tests.support.fake_model import use
from tests.support.http_server import DROP
from tests.support.inbox import Page, address_of
from tests.support.tools import parameter
from tests.support.waiting import eventually


@pytest.mark.parametrize(
    ("when", "words"),
    [
        ("args.amount > 50", "Amount is over $50.00 (rule 1)."),
        (
            'today.total.amount >= 79.5 && args.order.startsWith("10")',
            "The total of Amount for this customer in 24 hours is at least $79.50, "
            "and Order starts with 10 (rule 1).",
        ),
        ("!(has(customer.email))", "The customer's e-mail is not given (rule 1)."),
        ("args.amount > 500 || args.amount < 90", None),
        ("args.amount > 500\n|| args.amount < 90", None),
    ],
)
def test_a_simple_rule_is_put_in_plain_words(team, when, words):
    parameters = [parameter("order"), parameter("amount", "money", currency="USD")]
    team.add_refund(parameters=parameters, rules=[{"when": when, "then": "approve"}])
    team.ask_refund(customer={"id": "7"})

    [card] = Page(team.signed_in()).cards

    assert (words or f"Rule 1 applies: {' '.join(when.split())}") in card


@pytest.mark.parametrize("mode", ["approval", "immediate"])
def test_code_that_waits_shows_one_card_and_goes_on_once_it_is_settled(team, model, shop, mode):
    team.add_refund(**({"mode": mode} if mode == "immediate" else {}))
    shop.on("POST", "/refunds", DROP)
    code = "def run():\n    call_tool('Refund', order='1', amount=5)\n    return 'the end'"
    team.add_tool({"name": "Script", "enabled": True, "code": code})
    model.will(use("script"))
    client, waiting = team.signed_in(), team.say("Go")["approvals"]

    assert Page(client).count("approval") == str(len(waiting))
    assert len(Page(client).cards) == len(waiting) == (mode != "immediate")
    assert len(Page(client, address_of(team)).cards) == 1
    for card in waiting:
        ok(team.approve(card))
    [unknown] = eventually(lambda: team.all("/calls", status="unknown"))
    assert Page(client).cards == []
    assert len(Page(client, view="unknown").cards) == 1

    assert client.post(f"/inbox/calls/{unknown['id']}/happened").status_code == 204

    eventually(lambda: "the end" in team.texts()[-1])
    assert (len(Page(client, address_of(team)).cards), len(shop.received)) == (1, 1)


@pytest.mark.parametrize("headers", [{"X-Inbox-Live": "1"}, {"Accept": "image/webp,*/*"}])
def test_what_the_inbox_fetches_moves_no_other_tab(team, new_team, headers):
    other = new_team()
    Membership.objects.create(workspace=other.workspace, user=team.owner)
    client = team.signed_in()
    client.get("/inbox/", params={"workspace": team.slug})

    client.get("/inbox/", params={"workspace": other.slug}, headers=headers)

    assert Page(client).root.get("data-workspace") == team.slug
