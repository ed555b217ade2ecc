"""Home, Activity and Customer data in a real browser."""

import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.browsers import PHONE, WIDE
from tests.support.fake_model import use


def check(page):
    found = Axe().run(page).response["violations"]
    grave = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(each["id"], node["html"]) for each in grave for node in each["nodes"]] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path().read_text("utf-8-sig")


@pytest.mark.parametrize(("viewport", "scheme"), [(WIDE, "light"), (PHONE, "dark")])
def test_from_the_home_page_to_a_call_and_its_customers_erasure(
    team, model, browsers, viewport, scheme
):
    team.add_stock()
    team.add_refund()
    model.will(use("check_stock", {"code": "A"}))
    ok(team.approve(team.ask_refund(customer={"id": "42", "email": "ana@example.com"})))
    page = browsers.open(team.owner, viewport, color_scheme=scheme)

    page.get_by_role("link", name="7 days").click()
    page.get_by_text("These figures as a table").click()
    expect(page.get_by_role("row")).to_have_count(8)
    check(page)

    page.locator("#content").get_by_role("link", name="Activity").click()
    page.get_by_label("Tool", exact=True).select_option("Refund")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    assert len(downloaded(page, "Export CSV").splitlines()) == 2
    check(page)

    page.get_by_role("link", name="Refund").click()
    expect(page.get_by_text("Refund waited for a decision")).to_be_visible()
    check(page)

    page.goto("/admin/customer-data/")
    page.get_by_label("Address, number or id").fill("ana@example.com")
    page.keyboard.press("Enter")
    assert len(json.loads(downloaded(page, "Download a copy"))["calls"]) == 2
    check(page)
    page.get_by_label("I understand").check()
    page.get_by_role("button", name="Erase for good").click()
    expect(page.get_by_text("Erased 1 conversation and 2 calls.")).to_be_visible()

    page.get_by_label("Delete after").fill("30")
    page.get_by_role("button", name="Save").click()
    check(page)
    page.get_by_role("button", name="Save and delete").click()
    expect(page.get_by_text("now kept for 30 days")).to_be_visible()
