"""Rules, identity, code, MCP and Tool JSON, as staff set them up."""

import json
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.browsers import PHONE, WIDE
from tests.support.mcp_server import FakeMcp
from tests.support.odd_tools import odd_tools
from tests.support.tool_form import TOOLS, Form
from tests.support.tools import parameter


@pytest.fixture
def page(team, browsers):
    return browsers.open(team.owner)


@pytest.fixture
def form(page):
    return Form(page)


def stored(team, tool):
    return ok(team.get(f"/tools/{tool['id']}"))


def test_rules_are_picked_tried_reordered_and_reopened(team, shop, page, form):
    tool = team.add_refund()
    for amount in (5, 80, 600):
        team.call("Refund", {"order": "1", "amount": amount})
    form.open(tool)
    expect(form.field("Approval")).to_have_count(0)
    form.fill({"Type": "Money", "Currency": "usd", "Your API takes 19.99 as": "1999, in cents"})
    form.unfold("Approval and rules")
    for comparison, amount, then in [
        ("is less than", "20", "Run without approval"),
        ("is more than", "$500", "Two people approve"),
    ]:
        form.press("Add rule")
        form.fill({"If": "amount (USD)", "Comparison": comparison})
        form.fill({"Amount in USD": amount, "Then": then})
    form.press("Try on recent calls")
    expect(page.locator("#replayed .k-badge")).to_have_text(
        ["Two people approve", "One person approves", "Run without approval"]
    )
    page.get_by_role("button", name="Move this rule up").last.press("Enter")
    expect(page.locator("#replayed")).to_be_empty()
    form.save()

    assert stored(team, tool)["rules"] == [
        {"when": "args.amount > 500", "then": "two_people"},
        {"when": "args.amount < 20", "then": "allow"},
    ]
    team.call("Refund", {"order": "2", "amount": 19.99})
    assert [request.json["amount"] for request in shop.received] == [1999]

    form.open(tool)
    expect(form.field("Amount in USD")).to_have_value("20")
    form.field("And another condition").check()
    form.fill({"And if": "today.total.amount", "Comparison": "is at most", "Amount in USD": "50"})
    form.fill({"Name": "sum", "Written": "As CEL"})  # The rules follow the parameter's new name.
    expect(form.field("Condition")).to_have_value("args.sum < 20 && today.total.sum <= 50")
    form.save()
    assert stored(team, tool)["rules"][0]["when"] == "args.sum > 500"


def test_a_look_up_and_an_ownership_rule_guard_a_refund(team, shop, page, form):
    read, refund = team.add_stock(response_parts=[]), team.add_refund()
    shop.on("GET", "/stock/*", {"customer_id": 7, "total": 80, "cost": 3, "street": "Elm"})
    form.open(refund)
    form.unfold("The customer's own records")
    form.fill({"Whose records it may show or change": "Only this customer's own"})
    form.fill({"Part that names the owner": "customer_id", "Look-up": "Check stock"})
    form.press("Save")
    expect(page.locator("#summary")).to_contain_text("Say which of this tool's parameters")
    form.fill({"The look-up's “code” is": "order"})
    form.save()

    assert stored(team, refund)["lookup"] == {"tool": "Check stock", "arguments": {"code": "order"}}
    asked = {"order": "1", "amount": 5}
    calls = [ok(team.call("Refund", asked, customer={"id": who})) for who in "78"]
    assert [call["status"] for call in calls] == ["waiting", "failed"]
    form.open(refund)
    expect(form.field("The look-up's “code” is")).to_have_value("order")

    form.open(read)
    form.unfold("The customer's own records")
    form.unfold("Environment and sample customer")
    form.fill({"Whose records it may show or change": "picked"})
    form.fill({"Part that names the owner": "customer_id", "Sample value for code": "A"})
    form.fill({"Customer's id": "8"})
    form.press("Run test")
    expect(page.locator("#test-result")).to_contain_text("No such record")
    form.fill({"Customer's id": "7"})
    form.passes()
    for choice, part in (("it must not see", "cost"), ("are sensitive", "street")):
        page.get_by_label(choice).check()
        page.get_by_role("button", name=part).click()
        expect(page.locator(".t-part[aria-pressed=true]")).to_contain_text([part])
    expect(page.locator("#receives")).to_have_text('{"customer_id":7,"total":80,"street":"Elm"}')
    form.save()
    saved = stored(team, read)
    assert (saved["hidden_parts"], saved["sensitive_parts"]) == (["cost"], ["street"])


def test_code_is_written_and_its_errors_point_at_their_line(team, page, form):
    form.open()
    form.fill({"Tool name": "Shipping", "Protocol": "Code (Python)"})
    code, marked = form.field("Python code"), page.locator(".k-gutter .is-bad")
    code.press_sequentially("def run(grams):\nprint('weighing')\nreturn 9000 / (grams")
    form.press("Add parameter")
    form.fill({"Name": "grams", "Type": "Number", "Sample value for grams": "0"})
    form.press("Save")
    expect(marked).to_have_text("3")
    page.locator("#summary").get_by_role("button").click()
    page.keyboard.type(")")
    expect(marked).to_have_count(0)

    form.press("Run test")
    expect(page.locator("#test-result")).to_contain_text("Line 3: ZeroDivisionError")
    form.press("Go to the line")
    expect(code).to_be_focused()
    form.fill({"Sample value for grams": "1000"})
    form.passes()
    expect(page.locator("#printed")).to_have_text("weighing")
    form.field("On: the agent may use it").check()
    form.save()
    assert ok(team.call("Shipping", {"grams": 4500}))["result"] == 2


def test_an_mcp_tool_is_added_and_its_change_accepted(team, page, form, listed):
    server = listed(FakeMcp())
    form.open()
    form.fill({"Tool name": "Stock", "Protocol": "MCP"})
    form.fill({"Address of the MCP server": f"{server.url}/mcp", "The server's tool": "stock"})
    form.press("Fetch its parameters")
    form.fill({"Sample value for code": "A"})
    page.get_by_label("This only reads data").check()
    form.passes()
    form.field("On: the agent may use it").check()
    form.save()

    (tool,) = team.all("/tools")
    for place in (TOOLS, f"{TOOLS}{tool['id']}/change/"):
        server.tools[0]["description"] = f"Changed for {place}"
        assert ok(team.call("Stock", {"code": "A"}))["status"] == "failed"
        page.goto(place)
        form.unfold("Paused")
        expect(page.locator("ins")).to_have_text(f"Changed for {place}")
        form.press("Accept and switch on")
        expect(page.get_by_text("is up to date")).to_be_visible()
        assert ok(team.call("Stock", {"code": "A"}))["status"] == "succeeded"


def test_tool_json_is_imported_finished_and_downloaded(team, page, form):
    given = {"id": "t1", "name": "Both", "enabled": True, "code": "def run(): return 1"}
    given["mcp"] = {"url": "https://mcp.shop.example/mcp", "transport": "sse"}
    page.goto("/admin/tools/import/")
    file = {"name": "t.json", "mimeType": "application/json", "buffer": json.dumps(given).encode()}
    page.get_by_label("Or upload it").set_input_files(file)
    expect(page.get_by_label("Tool JSON")).to_be_checked()
    form.press("Preview")
    expect(page.get_by_text("Choose which one runs")).to_be_visible()
    form.press("Review in the form")
    form.fill({"Which one runs": "The code"})
    form.save()

    form.unfold("Export")
    with page.expect_download() as download:
        page.get_by_role("link", name="In Orkeia's format").click()
    (tool,) = json.loads(Path(download.value.path()).read_text())["tools"]
    assert tool.items() >= (given | {"enabled": False, "runs": "code"}).items()


@pytest.mark.parametrize(("viewport", "scheme"), [(WIDE, "light"), (PHONE, "dark")])
def test_axe_finds_nothing_serious(team, browsers, viewport, scheme):
    team.add_stock()
    odd = {tool["name"]: tool for tool in odd_tools()}
    guarded = {"lookup": {"tool": "Check stock"}, "owner_rule": "answer.owner == customer.id"}
    odd["policy"]["parameters"].append(parameter("code"))
    tools = [team.add_tool(odd["policy"] | guarded), team.add_tool(odd["both"])]
    page = browsers.open(team.owner, viewport, color_scheme=scheme)
    for url in (TOOLS, *(f"{TOOLS}{tool['id']}/change/" for tool in tools)):
        page.goto(url)
        page.locator("#content details").evaluate_all("all => all.forEach(one => one.open = true)")
        found = Axe().run(page, context="#content").response["violations"]
        assert [one for one in found if one["impact"] in ("serious", "critical")] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
