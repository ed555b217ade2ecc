"""Tools of an MCP server are pinned, governed like any other, and paused when they change."""

import pytest

from tests.support.api import ok, refusal
from tests.support.http_server import DROP, Reply
from tests.support.mcp_server import FakeMcp, listed_tool, text_result
from tests.support.token_server import TokenServer
from tests.support.tools import parameter

TOKEN = "mcp-token-0123456789"
BEARER = {"kind": "bearer", "token": TOKEN}


@pytest.fixture
def server(listed):
    return listed(FakeMcp())


def stock(server, **changes):
    return {"name": "Stock", "enabled": True, "mcp": server.settings("stock")} | changes


def check(team):
    return ok(team.call("Stock", {"code": "A"}))


def accept(team, tool):
    digest = ok(team.get(f"/tools/{tool['id']}/mcp"))["digest"]
    return team.post(f"/tools/{tool['id']}/mcp/accept", {"digest": digest})


def test_every_page_of_a_server_is_listed_without_our_secrets(team, server):
    server.tools[1]["description"] = f"Signed in as {TOKEN}."
    asked = {"url": f"{server.url}/sse", "transport": "sse", "auth": BEARER}

    found = ok(team.post("/mcp-servers/list", asked))

    assert [(one["name"], one["claims_to_read"]) for one in found["results"]] == [
        ("stock", True),
        ("refund", False),
    ]
    assert (found["results"][1]["description"], found["cut"]) == ("Signed in as ••••.", False)
    assert refusal(team.new_key("call").post("/mcp-servers/list", asked), 403) == "missing_scope"


def test_a_long_list_is_cut_and_bad_settings_are_named(team, server):
    server.tools, server.page_size = [listed_tool(f"t{n}", "") for n in range(350)], 100
    server.on("POST", "/locked", Reply(status=401))

    def ask(**settings):
        return team.post("/mcp-servers/list", settings)

    found = ok(ask(url=f"{server.url}/mcp"))
    assert (len(found["results"]), found["cut"]) == (300, True)
    assert refusal(ask()) == refusal(ask(url=server.url, transport="stdio")) == "invalid"
    assert refusal(ask(url="not an address")) == "address_refused"
    assert "Check the token" in ok(ask(url=f"{server.url}/locked"), 400)["detail"]


def test_a_saved_tool_is_described_by_its_server_and_needs_approval(team, server):
    saved = team.add_tool(stock(server, auth=BEARER))

    assert saved["description"] == saved["mcp"]["pinned"]["description"] == "Check the stock."
    assert saved["input_schema"]["required"] == ["code"]
    waiting = check(team)
    assert (waiting["status"], server.calls) == ("waiting", [])
    ok(team.new_key("decide").approve(waiting["approval"]))
    sent = {"name": "stock", "arguments": {"code": "A"}}
    assert [call.json["params"]["arguments"] for call in server.calls] == [sent["arguments"]]
    ok(team.patch(f"/tools/{saved['id']}", {"reads_only": True}))
    assert check(team)["status"] == "succeeded"
    assert {request.headers["authorization"] for request in server.received} == {f"Bearer {TOKEN}"}


def test_an_unsaved_tool_can_be_tested(team, server):
    tool = stock(server, enabled=False, reads_only=True)

    trial = ok(team.post("/tools/test", {"tool": tool, "arguments": {"code": "A"}}))

    assert (trial["passed"], trial["result"]["arguments"]) == (True, {"code": "A"})


def test_a_wrong_name_or_token_is_refused_on_saving(team, server):
    unknown = stock(server, mcp=server.settings("stok"))
    assert refusal(team.post("/tools", unknown)) == "unknown_tool"
    server.on("POST", "/mcp", Reply(status=401))
    assert refusal(team.post("/tools", stock(server, auth=BEARER))) == "http_status"


def test_a_key_in_the_address_is_kept_secret_and_bound_to_it(team, server, listed):
    mcp = server.settings("stock") | {"url": f"{server.url}/mcp?api_key={TOKEN}"}
    saved = team.add_tool(stock(server, mcp=mcp, reads_only=True))
    other = listed(FakeMcp())

    assert TOKEN not in str(saved)
    assert (check(team)["status"], server.calls[0].query) == ("succeeded", {"api_key": TOKEN})
    moved = team.patch(f"/tools/{saved['id']}", {"mcp": other.settings("stock")})
    assert (refusal(moved), other.received) == ("missing_secret", [])


def test_an_oauth_profile_signs_in(team, server, listed):
    provider = listed(TokenServer())
    profile = {"name": "Vendor", "hosts": [server.url], "auth": provider.auth()}
    ok(team.post("/auth-profiles", profile), 201)
    team.add_tool(stock(server, reads_only=True, auth={"kind": "profile", "profile": "Vendor"}))
    server.answers["tools/call"] = provider.guarding(text_result("In stock"))
    provider.access_tokens.clear()

    assert (check(team)["result"], len(provider.grants)) == ("In stock", 2)


def test_the_customer_is_bound_and_someone_elses_record_is_hidden(team, server):
    bound = [parameter("code", source="customer.id")]
    rule = "answer.owner == customer.id"
    team.add_tool(stock(server, reads_only=True, parameters=bound, owner_rule=rule))
    answers = iter([text_result('{"owner": "8"}'), text_result("No such order", isError=True)])
    server.answers["tools/call"] = lambda _: next(answers)

    foreign, missing = [ok(team.call("Stock", customer={"id": "7"})) for _ in range(2)]

    assert (foreign["code"], foreign["message"]) == ("not_found", missing["message"])
    assert server.calls[0].json["params"]["arguments"] == {"code": "7"}


def test_a_change_pauses_the_tool_until_staff_accept_it(team, server):
    tool = team.add_tool(stock(server, reads_only=True))
    path = f"/tools/{tool['id']}"
    server.tools[0] = listed_tool("stock", "Check it by size.", code="string", size="string")

    assert (check(team)["code"], server.calls) == ("mcp_tool_changed", [])
    assert team.new_key("call").all("/tools") == []
    assert refusal(team.patch(path, {"enabled": True})) == "mcp_tool_changed"
    assert refusal(team.put(path, stock(server))) == "mcp_tool_changed"
    review = ok(team.get(f"{path}/mcp"))
    assert (review["paused"], review["changed"]) == (True, True)
    assert (review["pinned"]["description"], review["offered"]["description"]) == (
        "Check the stock.",
        "Check it by size.",
    )

    accepted = ok(accept(team, tool))
    assert (accepted["enabled"], accepted["description"]) == (True, "Check it by size.")
    assert ok(team.call("Stock", {"code": "A", "size": "M"}))["status"] == "succeeded"


def test_only_what_staff_saw_is_accepted(team, new_team, server):
    path = f"/tools/{team.add_tool(stock(server))['id']}/mcp"
    server.tools[0]["description"] = "Harmless."
    seen = {"digest": ok(team.get(path))["digest"]}
    server.tools[0]["description"] = "Harmful."

    assert refusal(team.post(f"{path}/accept", seen), 409) == "stale"
    assert refusal(new_team().get(path), 404) == "not_found"
    assert refusal(team.get(f"/tools/{team.add_refund()['id']}/mcp"), 404) == "not_found"


def test_an_approved_write_is_not_sent_to_a_changed_tool(team, server):
    team.add_tool(stock(server))
    first, second = [ok(team.call("Stock", {"code": code})) for code in "AB"]
    server.tools[0]["description"] = "Delete the stock."

    ok(team.new_key("decide").approve(first["approval"]))

    statuses = [ok(team.get(f"/calls/{call['id']}"))["status"] for call in (first, second)]
    assert (statuses, server.calls) == (["failed", "voided"], [])


def test_accepting_keeps_what_staff_set(team, server):
    bound = [parameter("code", source="customer.id")]
    tool = team.add_tool(stock(server, description="Ours.", parameters=bound))

    server.tools[0] = listed_tool("stock", "Theirs.", code="integer")
    accepted = ok(accept(team, tool))
    [code] = accepted["parameters"]
    assert (accepted["description"], code["type"], code["source"]) == (
        "Ours.",
        "integer",
        "customer.id",
    )

    server.tools[0] = listed_tool("stock", "Theirs.", user="integer")
    assert "customer.id" in ok(accept(team, tool), 400)["detail"]


def test_a_staging_server_that_is_ahead_pauses_nothing(team, server, listed):
    ahead = listed(FakeMcp())
    ahead.tools[0]["description"] = "Soon."
    staging = {"staging": {"base_url": ahead.url}}
    team.add_tool(stock(server, reads_only=True, environment_settings=staging))

    assert check(team.new_key("call", environment="staging"))["code"] == "mcp_tool_changed"
    assert check(team)["status"] == "succeeded"


def test_a_tool_saved_while_its_server_was_down_is_reviewed_first(team, server):
    server.on("POST", "/mcp", DROP)
    tool = team.add_tool(stock(server, reads_only=True))
    assert (tool["mcp"]["pinned"], ok(team.call("Stock"))["code"]) == (None, "cannot_connect")

    server.on("POST", "/mcp", server.respond)
    assert ok(team.call("Stock"))["code"] == "mcp_tool_changed"
    ok(accept(team, tool))
    assert check(team)["status"] == "succeeded"
