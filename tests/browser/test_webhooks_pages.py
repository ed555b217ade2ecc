"""An admin sets up a webhook and notifications, by the pages alone."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.support.browsers import PHONE
from tests.support.http_server import Reply
from tests.support.waiting import eventually


def check_page(page):
    found = Axe().run(page, context="#content").response["violations"]
    assert [each["id"] for each in found if each["impact"] in ("serious", "critical")] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_webhook_is_added_read_resent_and_deleted(team, shop, browsers):
    shop.on("POST", "/hook", Reply("<img src=x> is broken", 500))
    page = browsers.open(team.owner, PHONE)
    page.goto("/admin/webhooks/")
    page.get_by_role("link", name="New webhook").click()
    page.get_by_label("Address").fill("http://shop.example/hook")
    page.get_by_role("button", name="Add the webhook").click()
    expect(page.get_by_role("alert")).to_contain_text("it is not encrypted")
    expect(page.get_by_label("Address")).to_have_value("http://shop.example/hook")
    check_page(page)

    page.get_by_label("Address").fill(f"{shop.url}/hook")
    page.get_by_role("button", name="Add the webhook").click()
    secret = page.locator("#secret").inner_text()
    team.say("Hello")
    log = f"/webhooks/{team.all('/webhooks')[0]['id']}/deliveries"
    eventually(lambda: team.all(log)[-1]["answer"])
    page.get_by_role("link", name="Done").click()
    expect(page.locator(".k-error")).to_have_text("<img src=x> is broken")
    check_page(page)

    shop.on("POST", "/hook", {})
    page.get_by_role("button", name="Resend").click()
    eventually(lambda: len(team.all(log, status="delivered")) == 2)
    last = shop.received[-1]
    assert Webhook(secret).verify(last.body, last.headers)["data"]["role"] == "agent"

    page.get_by_role("link", name="Delete").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("There are no webhooks yet.")).to_be_visible()


def test_notifications_are_chosen_and_slack_is_tested(team, shop, browsers):
    shop.on("POST", "/services/*", Reply("ok"))
    page = browsers.open(team.owner, PHONE)
    page.goto("/admin/notifications/")
    page.get_by_label("E-mail me about waiting cards").check()
    page.get_by_role("button", name="Save my choice").click()
    expect(page.get_by_text("You will get an e-mail")).to_be_visible()
    expect(page.get_by_label("E-mail me about waiting cards")).to_be_checked()

    page.get_by_label("Incoming webhook address").fill(f" {shop.url}/services/T0/B0/abcdefwxyz ")
    page.get_by_role("button", name="Save the address").click()
    page.get_by_role("button", name="Send a test").click()

    expect(page.get_by_text("The test was sent.")).to_be_visible()
    assert "This is a test" in shop.received[0].json["text"]
    check_page(page)
