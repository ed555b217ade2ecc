import json

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.imports import SCHEMA, openapi_file, wsdl_file

TOKEN = "pasted-token-0123456789"


@pytest.fixture
def page(team, browsers):
    opened = browsers.open(team.owner)
    opened.goto("/admin/tools/import/")
    return opened


def press(page, name):
    page.get_by_role("button", name=name).click()


def paste(page, text):
    page.get_by_label("Paste it").fill(text)
    press(page, "Preview")


def file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def tick(page, *names):
    for name in names:
        page.get_by_role("checkbox", name=name).check()


def save(page, team):
    press(page, "Save")
    page.wait_for_url("**/tools/tool/")
    return {tool["name"]: tool for tool in team.all("/tools")}


def passes(team, tool, **arguments):
    return ok(team.post("/tools/test", {"tool": tool, "arguments": arguments}))["passed"]


def test_a_curl_command_becomes_a_tool_with_its_credentials(team, shop, page):
    shop.on("GET", "/orders", [])
    paste(page, "curl")
    expect(page.get_by_role("alert")).to_be_visible()
    address = f"{shop.url}/orders?email=a@shop.example&limit=5&q=shirt"
    with page.expect_response("**/import/") as preview:
        paste(page, f"curl '{address}' -H 'Authorization: Bearer {TOKEN}' -b 'id={TOKEN}'")
    page.get_by_label("Who fills in query: email").select_option("customer")
    page.get_by_label("Who fills in query: limit").select_option("fixed")
    page.get_by_label("Fixed value of query: limit").fill("3")
    expect(page.get_by_text("2 of 8 parameters")).to_be_visible()
    page.get_by_label("Name of the tool").fill("Find orders")
    page.get_by_label("When should the agent use it?").fill("To list a customer's orders.")
    assert TOKEN not in preview.value.text() + page.content()
    assert team.all("/tools") == []

    tool = save(page, team)["Find orders"]
    assert (tool["enabled"], tool["parameters"][0]["source"]) == (False, "customer.email")
    assert tool["description"] == "To list a customer's orders."
    assert passes(team, tool, email="b@shop.example", q="hat")
    (sent,) = shop.received
    assert sent.query == {"email": "b@shop.example", "limit": "3", "q": "hat"}
    assert (sent.headers["authorization"], sent.headers["cookie"]) == (
        f"Bearer {TOKEN}",
        f"id={TOKEN}",
    )


def test_pasted_credentials_do_not_follow_to_another_host(team, shop, page):
    paste(page, f"curl https://api.shop.example/orders -H 'Authorization: Bearer {TOKEN}'")
    page.get_by_label("Address of your API").fill(shop.url)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("enter the credentials again")
    page.get_by_label("How to sign in").select_option("bearer")
    page.get_by_label("Token", exact=True).fill("another-token-0123")
    assert save(page, team)["Get orders"]["url"] == f"{shop.url}/orders"


def test_a_browsers_command_saves_without_its_noise(team, shop, page):
    noise = [
        "Host",
        "Connection",
        "Origin",
        "Referer",
        "DNT",
        "Pragma",
        "Sec-Fetch-Mode",
        "Priority",
        "Postman-Token",
        "Proxy-Authorization",
    ]
    headers = " ".join(f"-H '{name}: x'" for name in [*noise, "X-Store"])
    paste(page, f"curl {shop.url}/orders {headers}")
    page.get_by_text("Optional values").click()
    page.get_by_label("Who fills in header: Origin").select_option("fixed")
    saved = save(page, team)["Get orders"]
    assert [header["name"] for header in saved["headers"]] == ["Origin", "X-Store"]


def test_tool_json_shows_how_it_will_run_and_an_mcp_server_can_be_moved(team, shop, page):
    mcp = {"url": "https://mcp.shop.example/mcp"}
    paste(page, json.dumps({"name": "Refund", "mcp": mcp, "mode": "immediate"}))
    expect(page.get_by_text("Writes without approval")).to_be_visible()
    page.get_by_label("Address of your API").fill(shop.url)
    assert save(page, team)["Refund"]["mcp"]["url"] == f"{shop.url}/mcp"


def test_a_file_that_is_not_utf_8_is_not_misread(page):
    upload = file("order.txt", "") | {"buffer": "curl a.example -d city=Málaga".encode("cp1252")}
    page.get_by_label("Or upload it").set_input_files(upload)
    press(page, "Preview")
    expect(page.get_by_role("alert")).to_contain_text("“order.txt” is not UTF-8 text")


def test_one_command_can_be_reviewed_in_the_form(team, shop, page):
    paste(page, f"curl {shop.url}/orders -H 'Authorization: Bearer {TOKEN}'")
    press(page, "Review in the form")
    page.wait_for_url("**/tools/tool/add/?draft=*")
    expect(page.locator("[name=url]")).to_have_value(f"{shop.url}/orders")
    assert TOKEN not in page.content()
    assert team.all("/tools") == []


def test_operations_are_searched_ticked_and_saved_together(team, shop, page):
    team.add_refund()
    shop.on("GET", "/v2/orders/7", {})
    text = openapi_file("https://api.shop.example/v1", reports=300)
    page.get_by_label("Or upload it").set_input_files(file("shop.json", text))
    press(page, "Preview")
    page.get_by_text("1 operation cannot be used").click()
    expect(page.get_by_text("cannot send OPTIONS")).to_be_visible()
    tick(page, "Get order")
    page.get_by_label("Search operations").fill("REFUND post")
    expect(page.get_by_role("checkbox")).to_have_count(1)
    tick(page, "Refund")
    refund = page.get_by_role("region", name="POST /refunds")
    expect(refund.get_by_text("This amount is optional")).to_be_visible()
    refund.get_by_label("Who fills in body: amount").select_option("agent")
    expect(page.get_by_label("Address of your API")).to_have_value("https://api.shop.example/v1")
    page.get_by_label("Address of your API").fill(f"{shop.url}/v2/")
    page.get_by_label("Key", exact=True).fill(TOKEN)

    press(page, "Save 2 tools")
    expect(page.get_by_role("alert")).to_contain_text("already called “Refund”")
    assert len(team.all("/tools")) == 1
    refund.get_by_label("Name of the tool").fill("Refund an order")
    tools = save(page, team)
    assert [each["name"] for each in tools["Refund an order"]["parameters"]] == ["order", "amount"]
    assert passes(team, tools["Get order"], id="7")
    assert shop.received[0].headers["x-shop-key"] == TOKEN


def test_limits_are_explained_before_they_bite(team, shop, page):
    team.set_limits(tools=1, parameters=2)
    shop.on("GET", "/openapi.json", openapi_file("/v1"))
    page.reload()
    page.get_by_label("Or give its address").fill(f"{shop.url}/openapi.json")
    press(page, "Preview")
    tick(page, "Get order", "Refund")
    expect(page.get_by_text("2 ticked, but there is room for 1")).to_be_visible()
    page.get_by_role("checkbox", name="Get order").uncheck()
    page.get_by_text("Optional values").click()
    for name in ("amount", "note0"):
        page.get_by_label(f"Who fills in body: {name}").select_option("agent")
    expect(page.get_by_text("3 of 2 parameters")).to_be_visible()
    expect(page.get_by_role("button", name="Save")).to_be_disabled()


def test_a_wsdl_is_uploaded_with_its_schema_and_uses_a_profile(team, shop, page):
    auth = {"kind": "wsse", "username": "shop", "password": TOKEN}
    ok(team.post("/auth-profiles", {"name": "ERP", "hosts": [shop.url], "auth": auth}), 201)
    page.reload()
    wsdl = wsdl_file(shop.url, "schemas/types.xsd")
    page.get_by_label("Or upload it").set_input_files(file("shop.wsdl", wsdl))
    expect(page.get_by_label("WSDL file")).to_be_checked()
    page.get_by_label("Other files").set_input_files(file("types.xsd", SCHEMA))
    press(page, "Preview")
    page.get_by_label("How to sign in").select_option("profile")
    page.get_by_label("Auth profile", exact=True).select_option("ERP")
    tool = save(page, team)["Get stock"]
    assert (tool["url"], tool["auth"]["profile"]) == (f"{shop.url}/soap", "ERP")
