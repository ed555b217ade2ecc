import json
import re
from pathlib import Path

import pytest

from apps.tools.importers import read_import
from apps.tools.importers.exports import FORMATS, export_tool
from konektor.services.errors import Refusal
from konektor.services.executor.parsing import parse_definition
from konektor.services.limits import Limits
from tests.support.api import ok, refusal
from tests.support.mcp_server import FakeMcp
from tests.support.odd_tools import LONG, SECRET, odd_tools
from tests.support.tool_form import TOOLS

ORKEIA = {
    "id": "tool_parcels_v2",
    "name": "Parcel finder",
    "description": "Finds a parcel.",
    "code": "to be written",
    "entryFunctionName": "find",
    "sectors": ["logistics", "support"],
    "publisher": "Warehouse team",
    "enabled": True,
    "environments": ["staging", "prod"],
    "mcp": {"url": "https://mcp.shop.example/parcels", "transport": "streamable-http"},
}
KERNEL = {
    "name": "crm.deals.find",
    "description": "Finds a deal.",
    "input_schema": {
        "type": "object",
        "properties": {
            "deal": {"type": "integer", "description": "Its number", "maximum": LONG},
            "stage": {"type": "string", "enum": ["open", "won"]},
            "tags": {"type": "array", "items": {"type": "string"}},
            "note": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
        },
        "required": ["deal"],
    },
    "output_schema": {"type": "object", "properties": {"title": {"type": "string"}}},
}


def read(data):
    return read_import("json", json.dumps(data), Limits())


def imported(team, data):
    return ok(team.post("/imports", {"format": "json", "text": json.dumps(data)}))


def exported(team, tool, format):
    return ok(team.get(f"/tools/{tool['id']}/export?format={format}"))


def test_a_tool_with_code_and_a_server_keeps_both_and_says_what_it_lacks(team):
    answer = imported(team, ORKEIA)

    (tool,), notes = answer["tools"], " ".join(answer["operations"][0]["notes"])
    assert (tool["external_id"], tool["entry_function"]) == ("tool_parcels_v2", "find")
    assert (tool["enabled"], tool["code"], tool["runs"]) == (True, "to be written", None)
    for lack in ("Choose which one runs", "lacks runnable code", "name of the server's tool"):
        assert lack in notes
    chosen = {"runs": "mcp", "enabled": False}
    assert exported(team, team.add_tool(tool | chosen), "orkeia") == ORKEIA | chosen


def test_a_connector_lacks_its_address_and_exports_as_it_came(team):
    answer = imported(team, KERNEL)

    [note] = answer["operations"][0]["notes"]
    assert "lacks an address" in note
    address = {"url": "https://crm.shop.example/deals/{deal}"}
    assert exported(team, team.add_tool(answer["tools"][0] | address), "kernel") == KERNEL | address


@pytest.mark.parametrize("wrap", [list, lambda t: {"tools": t}, lambda t: {"results": t}])
def test_a_list_is_read_past_a_tool_that_is_wrong(wrap):
    found = read(wrap([KERNEL, 7, {"name": "Odd", "environments": ["moon"]}, ORKEIA, KERNEL]))

    names = [one.operation for one in found.candidates]
    assert names == ["crm.deals.find", "Parcel finder", "crm.deals.find #2"]
    assert [one.operation for one in found.skipped] == ["Tool 2", "Odd"]
    assert "'dev', 'staging' or 'prod'" in found.skipped[1].reason


def test_json_copied_with_its_fence_is_read():
    (one,) = read_import("json", f"```json\n{json.dumps(KERNEL)}\n```\n", Limits()).candidates

    assert one.tool == read(KERNEL).candidates[0].tool


def test_a_schema_is_exported_as_it_came_and_what_is_lost_is_named():
    schema = KERNEL["input_schema"] | {"title": "Deal", "dependentRequired": {}}
    (one,) = read(KERNEL | {"colour": "red", "input_schema": schema}).candidates

    assert [note.rpartition(": ")[2] for note in one.notes[1:]] == ["colour.", "dependentRequired."]
    assert export_tool(parse_definition(one.tool), "kernel")["input_schema"] == schema


@pytest.mark.parametrize(
    ("text", "words"),
    [('{\n"name": “A”}', "line 2"), ("[]", "no tools"), ("7", "no tools"), ("[" * 99, "not JSON")],
)
def test_other_text_is_refused(text, words):
    with pytest.raises(Refusal, match=words):
        read_import("json", text, Limits())


def test_every_format_gives_back_every_tool_and_no_secret(team):
    team.set_limits(tools=20)
    for tool in odd_tools():
        team.add_tool(tool)
    ours = ok(team.get("/exports"))

    for format in FORMATS:
        data = ok(team.get(f"/exports?format={format}"))
        assert SECRET not in json.dumps(data) and "••••" not in json.dumps(data, ensure_ascii=False)
        assert imported(team, data)["tools"] == ours["tools"]
    listed = imported(team, ok(team.get("/tools")))
    assert sorted(listed["tools"], key=lambda tool: tool["name"].casefold()) == ours["tools"]
    assert "lacks its token" in json.dumps(listed["operations"])


def test_exports_are_for_the_workspaces_admins(team, new_team):
    tool, other = team.add_stock(), new_team()

    assert refusal(team.get("/exports?format=xml")) == "invalid"
    assert team.new_key("call").get("/exports").status_code == 403
    assert other.get(f"/tools/{tool['id']}/export").status_code == 404
    assert other.signed_in().get(f"{TOOLS}{tool['id']}/export/").status_code == 404
    assert ok(other.get("/exports")) == other.signed_in().get(f"{TOOLS}export/").json()
    assert ok(other.get("/exports")) == {"tools": []}


def test_a_foreign_code_tool_is_posted_as_it_is_and_takes_its_functions_arguments(team):
    code = "def find(parcel, days: int | None = None, *, late=False): return [parcel, days, late]"
    given = ORKEIA | {"code": code, "mcp": None, "sectors": [], "execution_mode": "immediate"}

    tool = team.add_tool(given)

    assert (tool["external_id"], tool["mode"]) == ("tool_parcels_v2", "immediate")
    assert [(one["name"], one["type"], one["required"]) for one in tool["parameters"]] == [
        ("parcel", "string", True),
        ("days", "integer", False),
        ("late", "boolean", False),
    ]
    assert imported(team, given)["tools"][0]["parameters"] == tool["parameters"]
    assert ok(team.call(tool["name"], {"parcel": "P1", "days": 2}))["result"] == ["P1", 2, False]
    assert ok(team.put(f"/tools/{tool['id']}", given | {"id": tool["id"]}))["external_id"] == ""


def test_a_foreign_mcp_tool_is_its_servers_only_one_and_stays_pinned(team, listed):
    server = listed(FakeMcp())
    given = ORKEIA | {"mcp": {"url": f"{server.url}/mcp", "transport": "streamable-http"}}
    assert refusal(team.post("/tools", given)) == "unknown_tool"
    del server.tools[1]
    both = team.post("/tools", given | {"code": "def find(): return 1"})
    assert list(ok(both, 400)["fields"]) == ["runs"]

    tool = team.add_tool(given)
    server.tools[0]["description"] = "Something else."
    again = ok(team.put(f"/tools/{tool['id']}", given))

    assert (tool["runs"], tool["mcp"]["tool"]) == ("mcp", "stock")
    assert [one["name"] for one in tool["parameters"]] == ["code"]
    assert again["mcp"] == tool["mcp"]


def test_the_manuals_foreign_tool_runs_for_its_sector(team):
    page = (Path(__file__).parents[3] / "docs/imports.md").read_text()
    team.add_tool(json.loads(re.search(r'```json\n(\{"id".*?)```', page, re.S)[1]))

    call = ok(team.new_key("call", sector="support").call("Greeter", {"name": "Ana"}))

    assert call["result"] == "Hello, Ana"
    assert team.call("Greeter", {"name": "Ana"}).status_code == 404
