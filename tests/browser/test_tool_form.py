import base64
import json

import pytest
from playwright.sync_api import expect

from apps.tools.importers import read_import
from konektor.services.limits import Limits
from tests.support.api import ok
from tests.support.http_server import Reply
from tests.support.odd_tools import ENVELOPE, SECRET, WSDL, odd_tools
from tests.support.tool_form import TOOLS, Form
from tests.support.tools import parameter


@pytest.fixture
def page(team, browsers):
    return browsers.open(team.owner)


@pytest.fixture
def form(page):
    return Form(page)


def test_a_tool_is_added_tested_saved_and_switched_on(team, shop, page, form):
    shop.on("GET", "/stock/*", {"data": {"name": "Black shirt", "stock": 7, "cost": 3}})
    page.goto(TOOLS)
    expect(page.get_by_text("0 of 10 tools")).to_be_visible()
    page.get_by_role("link", name="Add tool").click()
    form.press("Add parameter")
    form.fill(
        {
            "Tool name": "Check stock",
            "Description for the AI": "Tells how many are left.",
            "URL": f"{shop.url}/stock/{{product_code}}",
            "Name": "product_code",
            "Explanation for the AI": "Like KS-BLK-M",
            "Authentication": "Bearer token",
            "Token": SECRET,
            "Sample value for product_code": "KS-BLK-M",
        }
    )
    form.passes()
    for text in ("Status 200", "Start of the answer", "/stock/KS-BLK-M", "Bearer ••••"):
        expect(page.locator("#test-result")).to_contain_text(text)
    page.get_by_role("button", name="data.name").click()
    page.get_by_role("button", name="data.stock").click()
    expect(page.locator("#receives")).to_have_text('{"data":{"name":"Black shirt","stock":7}}')
    assert [request.headers["authorization"] for request in shop.received] == [f"Bearer {SECRET}"]

    form.save()
    expect(page.get_by_text("1 of 10 tools")).to_be_visible()
    with page.expect_response("**/switch/**"):
        page.get_by_role("switch", name="Check stock").click()
    call = ok(team.call("Check stock", {"product_code": "A"}))
    assert call["result"] == {"data": {"name": "Black shirt", "stock": 7}}


def test_a_curl_command_fills_the_request_and_keeps_what_was_typed(team, shop, page, form):
    shop.on("GET", "/stock", {"stock": 7})
    command = f"curl {shop.url}/stock?code=A1 -H 'Authorization: Bearer {SECRET}' -H 'Host: x'"
    form.open()
    form.fill({"Tool name": "Check stock", "Parts of the answer for the AI": "stock"})
    form.unfold("Import from cURL")
    for wrong, words in [("stock", "starts with `curl`"), (f"{command}\n{command}", "one command")]:
        form.fill({"cURL command": wrong})
        form.press("Fill in the form")
        expect(page.locator("[data-problem]")).to_contain_text(words)

    form.fill({"cURL command": command})
    form.press("Fill in the form")
    expect(page.get_by_text("Left out, as they describe")).to_be_visible()
    assert SECRET not in page.content()
    form.save()
    page.get_by_role("link", name="Check stock").click()
    page.get_by_role("link", name="Test", exact=True).click()
    expect(form.field("Sample value for code")).to_be_in_viewport()
    form.passes()

    (sent,), (tool,) = shop.received, team.all("/tools")
    assert (sent.query, sent.headers["authorization"]) == ({"code": "A1"}, f"Bearer {SECRET}")
    assert (tool["response_parts"], tool["headers"]) == (["stock"], [])


def test_a_switch_that_is_refused_goes_back_and_says_why(team, page):
    team.add_refund(enabled=False)
    team.set_limits(parameters=1)
    page.goto(TOOLS)
    page.get_by_role("switch").click()
    expect(page.get_by_role("alert")).to_contain_text("“Refund” stays off")
    expect(page.get_by_role("switch")).not_to_be_checked()


def test_a_refusal_shows_in_place_and_keeps_what_was_typed(team, page, form):
    form.open()
    form.fill({"Tool name": "Orders", "URL": "https://api.shop.example/orders"})
    form.fill({"Authentication": "Basic", "Username": "me", "Password": SECRET})
    for name in ("first", "2nd"):
        form.press("Add parameter")
        form.fill({"Name": name})
    page.get_by_role("button", name="Remove this parameter").first.click()
    form.press("Add parameter")
    form.unfold("Advanced settings")
    form.fill({"Retries": "many"})
    form.unfold("Advanced settings")

    form.press("Save")
    expect(page.locator("#summary")).to_contain_text("Retries: Give a whole number.")
    form.fill({"Retries": "1"})
    form.press("Save")
    expect(page.locator("[aria-invalid]")).to_have_value("2nd")
    expect(form.field("Password")).to_have_value(SECRET)
    assert SECRET not in page.content()

    page.locator("[aria-invalid]").fill("second")
    form.save()
    (tool,) = team.all("/tools")
    assert [one["name"] for one in tool["parameters"]] == ["second"]
    assert (tool["auth"]["password"], tool["retries"]) == ("••••wxyz", 1)


def test_a_form_outlives_its_session(team, page, form):
    form.open()
    form.fill({"Tool name": "Orders", "URL": "https://api.shop.example/orders"})
    cookies = page.context.cookies()
    page.context.clear_cookies(name="sessionid")
    form.press("Save")
    expect(page.locator("#summary")).to_contain_text("Sign in again in another tab")
    page.context.add_cookies(cookies)
    form.save()
    assert [tool["name"] for tool in team.all("/tools")] == ["Orders"]


def test_a_write_is_tested_only_once_confirmed(team, shop, page, form):
    examples = [parameter("order", example="1002"), parameter("amount", "number", example=8.5)]
    form.open(team.add_refund(parameters=examples))
    form.fill({"Body": "JSON", "Body template": '{"refund": {"of": "{order}", "sum": "{amount}"}}'})
    form.press("Run test")
    expect(page.locator("#confirmation")).to_contain_text('"sum":8.5')
    form.fill({"Sample value for amount": "9"})
    expect(page.locator("#confirmation")).to_have_count(0)
    form.field("Sample value for amount").press("Enter")
    expect(page.locator("#confirmation")).to_contain_text('"sum":9')
    assert shop.received == []
    page.get_by_role("button", name="Send the real request").dblclick()
    expect(page.locator("#test-result")).to_contain_text("Passed")
    assert [request.json for request in shop.received] == [{"refund": {"of": "1002", "sum": 9}}]


def test_each_kind_of_authentication_shows_its_own_fields(team, shop, page, form):
    shop.on("GET", "/ping", {"ok": True})
    shop.on("POST", "/token", {"access_token": "bought", "token_type": "Bearer"})
    basic = base64.b64encode(f"me:{SECRET}".encode()).decode()
    oauth = {"Token URL": f"{shop.url}/token", "Client ID": "me", "Client secret": SECRET}
    form.open()
    form.fill({"Tool name": "Ping", "URL": f"{shop.url}/ping"})
    for kind, texts, place, sent in [
        ("header", {"Header name": "X-Shop", "Header value": SECRET}, "x-shop", SECRET),
        ("query", {"Name in the query": "k", "Key": SECRET}, "k", SECRET),
        ("basic", {"Username": "me", "Password": SECRET}, "authorization", f"Basic {basic}"),
        ("oauth2", oauth, "authorization", "Bearer bought"),
    ]:
        form.fill({"Authentication": kind, **texts})
        expect(page.locator("[type=password]:visible")).to_have_count(1)
        form.passes()
        received = shop.received[-1].headers | shop.received[-1].query
        assert {
            key: received[key] for key in received.keys() & {"x-shop", "k", "authorization"}
        } == {place: sent}


def test_graphql_variables_are_parsed_into_parameters(team, shop, page, form):
    shop.on("POST", "/graphql", {"data": {"stock": 7}})
    form.open()
    form.fill({"Tool name": "Stock", "Protocol": "GraphQL", "URL": f"{shop.url}/graphql"})
    expect(page.get_by_label("Method")).to_be_hidden()
    form.fill({"GraphQL document": "query ($sku: String!) { stock(sku: $sku) }"})
    form.press("Parse")
    form.fill({"Sample value for sku": "A1"})
    form.passes()
    assert shop.received[0].json["variables"] == {"sku": "A1"}


def test_an_envelope_is_written_by_hand(team, shop, page, form):
    answer = ENVELOPE.replace("{sku}", "A1").strip()
    shop.on("POST", "/soap", Reply(answer, headers={"content-type": "text/xml"}))
    form.open()
    form.fill({"Tool name": "Stock", "Protocol": "SOAP", "URL": f"{shop.url}/soap"})
    form.fill({"SOAP request": "envelope", "Envelope": ENVELOPE})
    form.fill({"Authentication": "wsse", "Username": "me", "Password": SECRET})
    page.get_by_label("This only reads data").check()
    form.press("Parse")
    form.fill({"Sample value for sku": "A&1"})
    form.passes()
    assert b"<sku>A&amp;1</sku>" in shop.received[0].body
    assert SECRET.encode() in shop.received[0].body
    assert SECRET not in page.content()


def test_an_operation_of_an_uploaded_wsdl_gives_typed_parameters(team, page, form):
    offered = [one.tool for one in read_import("wsdl", WSDL.read_text(), Limits()).candidates]
    form.open()
    form.fill({"Protocol": "SOAP"})
    form.fill({"Authentication": "Bearer token", "Token": SECRET})
    form.field("Or choose its file").set_input_files(WSDL)
    for place in (0, 1):
        page.get_by_label("This only reads data").check()
        form.fill({"Operation": str(place)})
        expect(form.field("Tool name")).to_have_value(offered[place]["name"])
    form.save()
    (tool,) = team.all("/tools")
    typed = [[(p["name"], p["type"]) for p in one["parameters"]] for one in (tool, offered[1])]
    assert typed[0] == typed[1] != []
    assert not tool["reads_only"]
    assert (tool["url"], tool["auth"]["token"]) == ("https://shop.example/soap12", "••••wxyz")


def test_a_browser_saves_any_tool_unchanged(team, page, form):
    team.set_limits(tools=20)
    for tool in map(team.add_tool, odd_tools()):
        form.open(tool)
        has_advanced = tool["output_schema"] is not None
        expect(page.get_by_label("Timeout (ms)")).to_be_visible(visible=has_advanced)
        form.save()
        assert json.dumps(ok(team.get(f"/tools/{tool['id']}"))) == json.dumps(tool)
