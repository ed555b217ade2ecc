"""The shop's own site, in a real browser."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.inbox import button


def inbox_of(browsers, demo, email):
    page = browsers.open()
    page.goto(f"{demo.printed['Open']}/admin/login/?next=/inbox/")
    page.fill("[name=username]", email)
    page.fill("[name=password]", demo.printed["Password"])
    page.press("[name=password]", "Enter")
    return page


def ask(page, text):
    page.get_by_role("textbox").fill(text)
    page.keyboard.press("Enter")
    return page.get_by_role("log")


def test_a_signed_in_customer_gets_a_large_refund_from_two_members(demo, browsers):
    page = browsers.open()
    page.goto(demo.printed["Site"])
    expect(page.get_by_role("main")).to_contain_text("not a real model")
    button(page, "Chat").click()
    expect(ask(page, "Where is order 1004?")).to_contain_text("Which e-mail address")

    page.get_by_role("link", name="Ben Sample").click()
    button(page, "Chat").click()
    expect(ask(page, "Refund $51.25 on order 1004")).to_contain_text("needs to confirm")
    for email in (demo.printed["Sign in"], demo.printed["Teammate"].split()[0]):
        inbox = inbox_of(browsers, demo, email)
        # Another card of this customer's may list it among their other changes.
        own_amount = inbox.locator(".i-card-values", has_text="$51.25")
        card = inbox.get_by_role("article").filter(has=own_amount)
        button(card, "Approve").click()

    expect(page.get_by_role("log")).to_contain_text("We have refunded $51.25 on order 1004")
    assert Axe().run(page).response["violations"] == []
