"""Deciding cards in a real browser."""

import re

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.browsers import PHONE
from tests.support.fake_model import use
from tests.support.http_server import DROP
from tests.support.inbox import button, open_inbox
from tests.support.tools import parameter

LONG = 2**63 + 1


def sent(shop):
    return [request.json for request in shop.requests("POST")]


def test_a_card_arrives_in_two_browsers_and_closes_in_both(team, shop, browsers):
    team.add_refund()
    pages = [open_inbox(browsers, user) for user in (team.owner, team.new_member())]

    team.ask_refund()

    for page in pages:
        expect(page.get_by_role("article", name="Assistant wants to run Refund")).to_be_visible()
        expect(page.get_by_role("timer")).to_have_text(re.compile(r"Expires in (29|30):\d\d"))
        expect(page).to_have_title(re.compile(r"^\(1\) "))
    button(pages[0], "Approve").click()
    for page in pages:
        expect(page.get_by_role("article")).to_contain_text("Succeeded")
        expect(page.get_by_role("article")).to_contain_text(f"Approved by {team.owner.email}")
        expect(button(page, "Approve")).to_have_count(0)
        expect(page).to_have_title(re.compile(r"^Inbox"))
    assert sent(shop) == [{"order": "1002", "amount": 80}]


def test_a_two_person_card_waits_for_a_second_member(team, shop, browsers):
    team.add_refund(rules=[{"when": "args.amount > 50", "then": "two_people"}])
    team.ask_refund()
    first, second = (open_inbox(browsers, user) for user in (team.owner, team.new_member()))

    button(first, "Approve").click()

    expect(button(first, "Approve")).to_be_disabled()
    expect(second.get_by_role("article")).to_contain_text("1 of 2 approvals")
    assert sent(shop) == []
    button(second, "Approve").click()
    expect(first.get_by_role("article")).to_contain_text("Succeeded")
    assert len(sent(shop)) == 1


def test_an_edit_is_checked_and_changes_only_what_was_typed(team, model, shop, browsers):
    proposed = {"order": LONG, "amount": 80, "note": '\n27" screen\r\nC:\\new ', "gift": False}
    kinds = {"order": "integer", "amount": "number", "note": "string", "gift": "boolean"}
    team.add_refund(parameters=[parameter(name, kind) for name, kind in kinds.items()])
    model.will(use("refund", proposed))
    team.say("A refund, please")
    page = open_inbox(browsers, team.owner)
    amount = page.get_by_label("Amount")

    button(page, "Edit").click()
    expect(button(page, "Approve")).to_be_hidden()
    amount.fill("fifty")
    button(page, "Save and approve").click()
    expect(page.get_by_role("alert")).to_contain_text("amount")
    team.say("Hurry up")
    expect(page.get_by_role("article")).to_contain_text("Hurry up")
    expect(amount).to_have_value("fifty")
    amount.fill("50")
    button(page, "Save and approve").click()

    expect(page.get_by_role("article")).to_contain_text("Succeeded")
    expect(amount).to_have_count(0)
    assert sent(shop) == [proposed | {"amount": 50}]


def test_a_draft_is_edited_and_then_sent(team, model, shop, browsers):
    team.add_refund(mode="draft_only")
    model.will(use("refund", {"order": "1002", "amount": 80}))
    team.say("A refund, please")
    page = open_inbox(browsers, team.owner)

    page.get_by_role("link", name="Drafts").click()
    expect(button(page, "Discard")).to_be_visible()
    button(page, "Edit").click()
    page.get_by_label("Amount").fill("20")
    page.get_by_label("Amount").press("Enter")
    expect(page.get_by_role("article")).to_contain_text("edited the values")
    assert sent(shop) == []
    button(page, "Send").click()

    expect(page.get_by_role("article")).to_contain_text("Succeeded")
    assert sent(shop) == [{"order": "1002", "amount": 20}]


def test_unknown_writes_are_settled_or_sent_again(team, shop, browsers):
    team.add_refund()
    shop.on("POST", "/refunds", DROP)
    page = open_inbox(browsers, team.owner, "/inbox/?view=unknown")
    for amount in (1, 2):
        ok(team.approve(team.ask_refund(amount, f"c{amount}")))
    shop.on("POST", "/refunds", {"refund_id": "R-8"})

    button(page, "It happened").first.click()
    expect(page.get_by_role("article").first).to_contain_text("found that it happened")
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Send it again").click()

    expect(page.locator(".i-bubble").last).to_contain_text("R-8")
    assert [body["amount"] for body in sent(shop)] == [1, 2, 2]


def test_cards_are_decided_on_a_phone(team, shop, browsers):
    team.add_refund()
    page = open_inbox(browsers, team.new_member(), viewport=PHONE, has_touch=True, is_mobile=True)
    team.ask_refund(1, "c1")
    rejected = team.ask_refund(2, "c2")

    expect(button(page, "Approve").first).to_be_in_viewport()
    button(page, "Approve").first.tap()
    expect(page.get_by_role("article").first).to_contain_text("Succeeded")
    page.get_by_role("link", name="c2", exact=True).tap()
    expect(page.get_by_role("navigation", name="Views")).to_be_hidden()
    page.get_by_label("Reason").fill("Already shipped")
    button(page, "Reject").tap()

    expect(page.get_by_role("article")).to_contain_text("Reason: Already shipped")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert ok(team.get(f"/approvals/{rejected}"))["reason"] == "Already shipped"
    assert [body["amount"] for body in sent(shop)] == [1]


def test_one_person_plays_the_customer_and_decides_the_card(team, model, shop, browsers):
    team.add_refund(parameters=[parameter("order"), parameter("buyer", source="customer.id")])
    page = open_inbox(browsers, team.owner, "/inbox/try/?customer.id=42&say=Refund+1002")
    chat = page.get_by_role("log", name="What the customer sees")
    model.will("Hello!", use("refund", {"order": "1002"}), "It is on its way.")

    page.get_by_label("Your message").fill("Hi")
    page.keyboard.press("Enter")
    expect(chat).to_contain_text("Hello!")
    button(page, "Refund 1002").click()
    button(page, "Approve").click()

    expect(chat).to_contain_text("It is on its way.")
    expect(chat).not_to_contain_text("wants to run")
    assert sent(shop) == [{"order": "1002", "buyer": "42"}]
    button(page, "Start again").click()
    expect(page.get_by_label("Customer id")).to_have_value("42")
