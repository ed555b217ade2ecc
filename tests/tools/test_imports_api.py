import json
import socket

import pytest
from aiohttp.abc import AbstractResolver

from apps.tools import importing_sources
from apps.workspaces.runtime.process import egress, run_on_loop
from konektor.services.net.client import Network
from tests.support.api import ok, refusal
from tests.support.http_server import FakeServer, Reply
from tests.support.imports import SCHEMA, openapi_file, wsdl_file

TOKEN = "pasted-token-0123456789"


def read(team, format, **source):
    return team.post("/imports", {"format": format, **source})


def test_an_imported_tool_can_be_previewed_tested_and_saved_as_it_is(team, shop):
    shop.on("POST", "/refunds", {"id": "R-1"})
    command = f"""curl {shop.url}/refunds --json '{{"order":"1002","amount":5}}'"""
    (tool,) = ok(read(team, "curl", text=command))["tools"]
    assert team.all("/tools") == shop.received == []

    trial = {"tool": tool, "arguments": {"order": "7", "amount": 2}, "confirm": True}
    assert ok(team.post("/tools/preview", trial))["url"] == f"{shop.url}/refunds"
    assert ok(team.post("/tools/test", trial))["passed"]
    assert shop.received[0].json == {"order": "7", "amount": 2}
    assert team.add_tool(tool)["enabled"] is False


@pytest.mark.parametrize(
    "credentials",
    [
        f"-H 'Authorization: Bearer {TOKEN}'",
        f"-H 'X-API-Key: {TOKEN}' -b 'session={TOKEN}'",
        f"-u ana:{TOKEN}",
        f"-u {TOKEN}:",
        f"-G -d api_key={TOKEN}",
    ],
)
def test_pasted_credentials_do_not_come_back(team, credentials):
    answer = read(team, "curl", text=f"curl https://api.shop.example/orders {credentials}")
    assert TOKEN not in answer.text
    assert "left blank" in ok(answer)["operations"][0]["notes"][-1]
    assert refusal(team.post("/tools", ok(answer)["tools"][0])) == "missing_secret"


def test_choices_say_who_fills_in_each_value(team):
    command = "curl 'https://api.shop.example/orders?email=a@shop.example&limit=5&sort=new&q=x'"
    (operation,) = ok(read(team, "curl", text=command))["operations"]
    assert [each["name"] for each in operation["inputs"]] == ["email", "limit", "sort", "q"]
    choices = {
        "email": {"filled_by": "customer", "source": "customer.email"},
        "limit": {"filled_by": "fixed", "value": "3"},
        "sort": {"filled_by": "omitted"},
    }
    answer = ok(read(team, "curl", text=command, choices={operation["operation"]: choices}))
    (tool,) = answer["tools"]
    assert [(each["name"], each["source"]) for each in tool["parameters"]] == [
        ("email", "customer.email"),
        ("q", ""),
    ]
    assert [pair["value"] for pair in tool["query"]] == ["{email}", "3", "{q}"]


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"format": "pdf"}, "invalid"),
        ({"text": " "}, "invalid"),
        ({"text": ["curl"]}, "invalid"),
        ({"url": "https://api.shop.example"}, "invalid"),
        ({"choices": {"GET /other": {}}}, "invalid_choice"),
        ({"choices": {"GET /orders": {"nope": {"filled_by": "agent"}}}}, "invalid_choice"),
        ({"choices": {"GET /orders": {"q": {"filled_by": "magic"}}}}, "invalid"),
    ],
)
def test_bad_requests_are_refused(team, changes, code):
    body = {"format": "curl", "text": "curl https://api.shop.example/orders?q=1"} | changes
    assert refusal(team.post("/imports", body)) == code


def test_only_admins_import_and_up_to_20_megabytes(team):
    padded = openapi_file("https://api.shop.example") + " " * 2_000_000
    answer = ok(read(team, "openapi", text=padded))
    assert [each["operation"] for each in answer["skipped"]] == ["OPTIONS /refunds"]
    assert refusal(read(team, "openapi", text=" " * 21_000_000), 413) == "body_too_large"
    assert read(team.new_key("call"), "curl", text="curl x").status_code == 403


def test_a_file_is_fetched_through_redirects(team, shop):
    shop.on("GET", "/latest", Reply(status=302, headers={"Location": "/docs/openapi.json"}))
    shop.on("GET", "/docs/openapi.json", json.loads(openapi_file("/v1")))
    tools = ok(read(team, "openapi", url=f" {shop.url}/latest "))["tools"]
    assert tools[0]["url"] == f"{shop.url}/v1/orders/{{id}}"


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (Reply(status=302, headers={"Location": "/file"}), "too_many_redirects"),
        (Reply(status=302, headers={"Location": "http://["}), "address_refused"),
        (Reply(status=401), "http_status"),
        (Reply(b" " * 21_000_000), "import_too_large"),
    ],
    ids=["loop", "nonsense", "locked", "large"],
)
def test_a_file_that_cannot_be_had_says_why(team, shop, answer, code):
    shop.on("GET", "/file", answer)
    assert refusal(read(team, "openapi", url=f"{shop.url}/file")) == code


def test_a_server_that_is_not_listed_is_never_asked(team, shop):
    with FakeServer() as unlisted:
        shop.on("GET", "/file", Reply(status=302, headers={"Location": unlisted.url}))
        for url in (unlisted.url, f"{shop.url}/file"):
            assert refusal(read(team, "openapi", url=url)) == "address_refused"
        assert unlisted.received == []


def test_a_name_that_leads_to_a_private_address_gets_no_socket(team, monkeypatch):
    class Private(AbstractResolver):
        async def resolve(self, host, port=0, family=socket.AF_INET):
            found = {"hostname": host, "host": "10.0.0.7", "port": port}
            return [found | {"family": socket.AF_INET, "proto": 0, "flags": 0}]

        async def close(self):
            pass

    def never_connects(*_):
        raise OSError

    network = Network(egress, resolver=Private(), make_socket=never_connects)
    monkeypatch.setattr(importing_sources, "network", network)
    assert refusal(read(team, "openapi", url="docs.shop.example/api.json")) == "address_refused"
    run_on_loop(network.close())


def test_a_wsdl_brings_the_files_of_its_own_site_only(team, shop, listed):
    other = listed(FakeServer())
    for server in (shop, other):
        server.on("GET", "/types.xsd", SCHEMA)
    shop.on("GET", "/near", wsdl_file(shop.url, "types.xsd"))
    shop.on("GET", "/far", wsdl_file(shop.url, f"{other.url}/types.xsd"))
    shop.on("GET", "/moved", wsdl_file(shop.url, "moved.xsd"))
    shop.on("GET", "/moved.xsd", Reply(status=302, headers={"Location": f"{other.url}/types.xsd"}))

    (tool,) = ok(read(team, "wsdl", url=f"{shop.url}/near"))["tools"]
    assert [each["name"] for each in team.add_tool(tool)["parameters"]] == ["code"]
    assert "types.xsd" in ok(read(team, "wsdl", url=f"{shop.url}/far"), 400)["detail"]
    assert refusal(read(team, "wsdl", url=f"{shop.url}/moved")) == "address_refused"
    assert other.received == []


def test_a_pasted_wsdl_fetches_nothing_but_takes_documents(team, shop):
    location = f"{shop.url}/types.xsd"
    text = wsdl_file(shop.url, location)
    assert refusal(read(team, "wsdl", text=text)) == "import_unreadable"
    assert len(ok(read(team, "wsdl", text=text, documents={location: SCHEMA}))["tools"]) == 1
    assert shop.received == []


def test_an_operation_with_too_many_headers_is_offered_with_advice(team):
    headers = [{"name": f"X-{letter}", "in": "header", "required": True} for letter in "ABCDEF"]
    text = json.dumps({"openapi": "3.0.3", "paths": {"/a": {"get": {"parameters": headers}}}})

    (operation,) = ok(read(team, "openapi", text=text))["operations"]

    assert "drop 1 of the API's own, such as X-F" in operation["notes"][-1]
