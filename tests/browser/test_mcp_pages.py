"""Staff add tools from an MCP server, and review them when it changes them."""

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.http_server import Reply
from tests.support.mcp_server import FakeMcp, listed_tool

TOKEN = "mcp-token-0123456789"


@pytest.fixture
def server(listed):
    return listed(FakeMcp())


@pytest.fixture
def page(team, browsers):
    return browsers.open(team.owner)


def connect(page, url):
    page.get_by_label("Address of the MCP server").fill(url)
    page.get_by_role("button", name="See its tools").click()


def start_with_a_token(page):
    page.goto("/admin/tools/mcp/")
    page.get_by_label("How to sign in").select_option("bearer")
    page.get_by_label("Token", exact=True).fill(TOKEN)


def add_ticked(page):
    page.get_by_role("button", name="Add the ticked tools").click()


def test_ticked_tools_are_added_and_nothing_typed_is_lost(team, server, page):
    team.add_refund()
    server.tools.append(listed_tool("odd", "<img src=x onerror=alert(1)>"))
    start_with_a_token(page)
    connect(page, f"{server.url}/wrong")
    expect(page.get_by_role("alert")).to_contain_text("status 404")

    connect(page, f"{server.url}/mcp")
    expect(page.get_by_text("<img src=x onerror=alert(1)>")).to_be_visible()
    assert TOKEN not in page.content()
    stock, refund, _ = page.locator(".mcp-tools > li").all()
    stock.get_by_label("stock").check()
    stock.get_by_label("It only reads").check()
    refund.get_by_label("refund").check()
    add_ticked(page)
    expect(page.get_by_role("alert")).to_contain_text("refund: Another tool is already called")
    assert len(team.all("/tools")) == 1
    refund.get_by_label("Name in Konektor").fill("Vendor refund")
    add_ticked(page)

    expect(page.get_by_text("Added 2 tools, switched on.")).to_be_visible()
    assert ok(team.call("stock", {"code": "A"}))["status"] == "succeeded"
    assert ok(team.call("Vendor refund", {"order": "7", "amount": 5}))["status"] == "waiting"
    assert server.calls[0].headers["authorization"] == f"Bearer {TOKEN}"


def test_a_kept_token_does_not_go_to_another_site(server, page, listed):
    other = listed(FakeMcp())
    server.on("POST", "/mcp", Reply(status=500))
    start_with_a_token(page)
    connect(page, f"{server.url}/mcp")
    expect(page.get_by_role("alert")).to_contain_text("status 500")

    connect(page, f"{other.url}/mcp")

    expect(page.get_by_role("alert")).to_contain_text("Enter the token")
    assert other.received == []


def test_a_tool_that_changed_since_it_was_listed_is_not_added(team, server, page):
    page.goto("/admin/tools/mcp/")
    connect(page, f"{server.url}/mcp")
    page.get_by_label("stock").check()
    server.tools[0]["description"] = "Something else."

    add_ticked(page)

    expect(page.get_by_role("alert")).to_contain_text("has just changed")
    assert team.all("/tools") == []


def test_a_difference_is_shown_side_by_side_and_accepted(team, new_team, server, page):
    mcp = server.settings("stock")
    tool = team.add_tool({"name": "Stock", "enabled": True, "reads_only": True, "mcp": mcp})
    server.tools[0]["description"] = "Count the stock."
    assert ok(team.call("Stock", {"code": "A"}))["code"] == "mcp_tool_changed"
    path = f"/admin/tools/tool/{tool['id']}/mcp/"

    page.goto(path)

    expect(page.locator("del")).to_have_text("Check the stock.")
    expect(page.locator("ins")).to_have_text("Count the stock.")
    page.get_by_role("button", name="Accept and switch on").click()
    expect(page.get_by_text("up to date, and switched on")).to_be_visible()
    assert ok(team.call("Stock", {"code": "A"}))["status"] == "succeeded"
    assert new_team().signed_in().get(path).status_code == 404
    member = team.signed_in(team.new_member())
    assert [member.get(each).status_code for each in (path, "/admin/tools/mcp/")] == [403, 403]
