"""The main job, from an empty workspace to one order in the shop, all in browsers."""

from playwright.sync_api import expect

from tests.support.fake_model import use
from tests.support.inbox import button, open_inbox
from tests.support.tool_form import TOOLS, Form


def add_tool(page, name, fields):
    form = Form(page)
    page.goto(TOOLS)
    page.get_by_role("link", name="Add tool").click()
    form.press("Add parameter")
    form.fill({"Tool name": name, "Description for the AI": name, "Name": "product_code"} | fields)
    return form


def save_and_switch_on(page, form, name):
    form.save()
    with page.expect_response("**/switch/**"):
        page.get_by_role("switch", name=name).click()


def test_a_customer_asks_the_agent_checks_and_a_teammate_approves(team, model, shop, browsers):
    shop.on("GET", "/stock/KS-BLK-M", {"data": {"name": "Black shirt", "stock": 7}})
    shop.on("POST", "/orders", {"order_id": "A-1001"})
    page = browsers.open(team.owner)
    stock = {"URL": shop.url + "/stock/{product_code}", "Sample value for product_code": "KS-BLK-M"}
    form = add_tool(page, "Check stock", stock)
    form.passes()
    save_and_switch_on(page, form, "Check stock")
    form = add_tool(page, "Create order", {"Method": "POST", "URL": f"{shop.url}/orders"})
    save_and_switch_on(page, form, "Create order")
    inboxes = [open_inbox(browsers, team.new_member()) for _ in range(2)]
    shirt = {"product_code": "KS-BLK-M"}
    model.will(
        use("check_stock", shirt),
        lambda request: f"In stock: {request['messages'][-1]['content']}",
        use("create_order", shirt),
        lambda request: f"Ordered: {request['messages'][-1]['content']}",
    )

    open_chat(page)
    say(page, "Is the black shirt in M still available?")
    expect(
        page.get_by_text('In stock: {"data":{"name":"Black shirt","stock":7}}').first
    ).to_be_visible()
    say(page, "Then I will order one.")

    for inbox in inboxes:
        expect(inbox.locator(".i-card")).to_contain_text("Assistant wants to run Create order")
        expect(inbox.locator(".i-card")).to_contain_text("KS-BLK-M")
    assert shop.requests("POST") == []
    button(inboxes[0], "Approve").click()

    for inbox in inboxes:
        expect(button(inbox, "Approve")).to_have_count(0)
    expect(page.get_by_text('Ordered: {"order_id":"A-1001"}').first).to_be_visible()
    assert [request.json for request in shop.requests("POST")] == [shirt]


def open_chat(page):
    page.goto("/inbox/try/")
    expect(page.locator("#connection")).to_have_text("Live")


def say(page, text):
    page.get_by_role("textbox", name="Your message").fill(text)
    button(page, "Send message").click()
