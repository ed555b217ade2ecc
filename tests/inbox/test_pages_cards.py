"""What a card shows, and its buttons, over HTTP."""

from django.utils import timezone

from apps.tools.models import Approval
from tests.support.api import ok, refusal
from tests.support.fake_model import use
from tests.support.http_server import Reply
from tests.support.inbox import Page, address_of
from tests.support.tools import parameter
from tests.support.waiting import eventually

ANA = {"id": "42", "name": "Ana"}
CARD_BUTTONS = ("approve", "reject", "edit", "reopen")
CALL_BUTTONS = ("happened", "did-not-happen", "send-again")


def press(client, card, button, **values):
    return client.post(f"/inbox/cards/{card}/{button}", data={"version": 1} | values)


def text_of(client, card):
    return Page(client, f"/inbox/cards/{card}/").cards[-1]


def state_of(team, card):
    return ok(team.get(f"/approvals/{card}"))


def test_a_card_reads_in_plain_words(team, shop):
    money = parameter("amount", "money", currency="USD", unit="minor")
    buyer = parameter("buyer_id", source="customer.id")
    team.add_refund(parameters=[parameter("order"), money, buyer])
    team.ask_refund(50, customer=ANA)
    team.say("Actually, I'll keep it")

    [card] = Page(team.signed_in(team.new_member())).cards

    for words in (
        "Assistant wants to run Refund",
        "For Ana",
        "verified by your own system",
        "Order 1002 Amount $50.00 Buyer ID 42 from the customer's identity",
        "A refund, please After this card Actually, I'll keep it",
        f"POST {shop.url}/refunds",
        '"amount":5000',
    ):
        assert words in card


def test_amounts_read_as_money_in_the_list_and_among_other_changes(team):
    team.add_refund(parameters=[parameter("order"), parameter("amount", "money", currency="USD")])
    ok(team.approve(team.ask_refund(12.5, "last-week", customer=ANA)))
    team.ask_refund(63.9, customer=ANA)

    html = team.signed_in().get("/inbox/").text

    assert "Order: 1002, Amount: $63.90" in html
    assert "Order: 1002, Amount: $12.50" in html


def test_a_card_names_its_twin_and_the_customers_other_writes(team):
    team.add_refund()
    ok(team.approve(team.ask_refund(5, "last-week", customer=ANA)))
    ok(team.approve(team.ask_refund(7, "someone-else", customer={"id": "43"})))
    ok(team.approve(team.ask_refund(80, customer=ANA)))
    team.ask_refund(80)
    ok(team.post("/conversations/c1/take-over"))

    page = Page(team.signed_in())

    assert "This may be a duplicate. An identical Refund at" in page.cards[0]
    assert "Your team has taken over" in page.cards[0]
    assert [line.split()[4] for line in page.texts("i-earlier")] == ["80", "5"]


def test_fetching_a_cards_addresses_decides_nothing(team, shop):
    team.add_refund()
    card, client = team.ask_refund(), team.signed_in()

    assert "Waiting for approval" in text_of(client, card)
    for button in CARD_BUTTONS:
        assert client.get(f"/inbox/cards/{card}/{button}?version=1").status_code == 405
        no_token = client.post(f"/inbox/cards/{card}/{button}", headers={"X-CSRFToken": ""})
        assert no_token.status_code == 403
    assert (state_of(team, card)["status"], shop.received) == ("pending", [])


def test_only_the_version_that_was_shown_is_approved(team, shop):
    team.add_refund()
    card, client = team.ask_refund(), team.signed_in(team.new_member())
    ok(press(team.signed_in(), card, "edit", **{"value.amount": "800"}), 204)

    assert refusal(press(client, card, "approve"), 409) == "card_changed"
    assert refusal(press(client, card, "approve", version="")) == "invalid"
    assert shop.received == []
    ok(press(client, card, "approve", version=2), 204)
    assert refusal(press(client, card, "approve", version=2), 409) == "approval_closed"

    assert [request.json["amount"] for request in eventually(lambda: shop.received)] == [800]


def test_closed_cards_say_who_decided_and_why(team):
    tool = team.add_refund()
    user = team.new_member()
    client = team.signed_in(user)
    approved, rejected, voided = (team.ask_refund(80, name) for name in "abc")

    ok(press(client, approved, "approve"), 204)
    assert refusal(press(client, rejected, "reject", reason="x" * 1001)) == "invalid"
    ok(press(client, rejected, "reject", reason=" Already shipped "), 204)
    eventually(lambda: "Succeeded" in text_of(client, approved))
    ok(team.patch(f"/tools/{tool['id']}", {"enabled": False}))

    assert f"Approved by {user.email} at" in text_of(client, approved)
    assert f"Rejected by {user.email} at" in text_of(client, rejected)
    assert "Reason: Already shipped" in text_of(client, rejected)
    assert "Nothing was sent. The tool was switched off." in text_of(client, voided)


def test_a_call_from_outside_has_a_card_with_no_conversation(team):
    team.add_refund()
    call = ok(team.new_key("call", name="Depot bot").call("Refund", {"order": "7", "amount": 5}))
    client = team.signed_in()

    assert Page(client).names == ["Depot bot"]
    assert "Depot bot wants to run Refund" in text_of(client, call["approval"])


def test_cards_of_other_sectors_and_workspaces_are_missing(team, new_team, shop):
    team.add_refund()
    ok(team.patch("/agents/default", {"sector": "billing"}))
    card = team.ask_refund()
    call = state_of(team, card)["call"]
    sales, billing = (team.signed_in(team.new_member(sectors=[s])) for s in ("sales", "billing"))

    assert len(Page(billing).cards) == len(Page(billing, address_of(team)).cards) == 1
    assert Page(sales, address_of(team)).cards == []
    for client in (sales, new_team().signed_in()):
        page = Page(client, keep=call, q=call)
        assert (page.cards, page.names, page.count("approval")) == ([], [], "0")
        assert client.get(f"/inbox/cards/{card}/").status_code == 404
        assert client.get(f"/inbox/calls/{call}/").status_code == 404
        for button in CARD_BUTTONS:
            assert press(client, card, button).status_code == 404
        for button in CALL_BUTTONS:
            assert client.post(f"/inbox/calls/{call}/{button}").status_code == 404
    assert shop.received == []


def test_a_sensitive_value_is_gone_from_the_page_once_its_card_is_closed(team, model):
    team.add_refund(parameters=[parameter("iban", sensitive=True)])
    model.will(use("refund", {"iban": "NL91ABNA0417164300"}))
    [card], client = team.say("Pay me")["approvals"], team.signed_in()

    assert "NL91ABNA0417164300" in text_of(client, card)
    model.will("Sorry.")
    ok(team.reject(card))

    assert "NL91ABNA0417164300" not in client.get(f"/inbox/cards/{card}/").text


def test_an_expired_card_is_reopened_once(team):
    team.add_refund()
    card, client = team.ask_refund(), team.signed_in()
    Approval.objects.filter(pk=card).update(expires_at=timezone.now())
    eventually(lambda: "Reopen as a new card" in text_of(client, card))

    old, new = Page(client, ok(press(client, card, "reopen"))["address"]).cards

    assert "Expired at" in old
    assert "Reopen" not in old
    assert "Waiting for approval" in new
    assert press(client, card, "reopen").status_code == 409


def test_an_unknown_write_that_had_no_card_is_settled_too(team, shop):
    team.add_refund(mode="immediate")
    shop.on("POST", "/refunds", Reply(status=503))
    call = ok(team.call("Refund", {"order": "7", "amount": 5}))["id"]
    client = team.signed_in(team.new_member())
    assert "cannot tell whether" in Page(client, view="unknown").cards[0]

    ok(client.post(f"/inbox/calls/{call}/did-not-happen"), 204)

    assert "found that it did not happen" in Page(client, f"/inbox/calls/{call}/").cards[0]
    assert refusal(client.post(f"/inbox/calls/{call}/happened"), 409) == "already_settled"
    assert len(shop.received) == 1
