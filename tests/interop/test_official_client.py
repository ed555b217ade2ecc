"""The official Python client against /mcp, in both generations of the protocol."""

import asyncio
from types import SimpleNamespace

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from tests.support.api import ok

REFUND = {"order": "1002", "amount": 80}
OUTPUT = {
    "type": "object",
    "properties": {"refund_id": {"$ref": "#/$defs/id"}},
    "required": ["refund_id"],
    "$defs": {"id": {"type": "string"}},
}


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
async def test_a_read_and_a_full_approval(team, shop, mode, revision):
    team.add_stock()
    team.add_refund(output_schema=OUTPUT)
    headers = {"Authorization": f"Bearer {team.new_key('call', 'identify').key}"}
    ayu = {"customer": {"id": "7"}}

    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=30) as http,
        Client(streamable_http_client(f"{team.url}/mcp", http_client=http), mode=mode) as client,
    ):
        assert client.protocol_version == revision
        tools = (await client.list_tools()).tools
        assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
            "check_stock": True,
            "refund": False,
            "get_call_status": True,
        }
        stock = await client.call_tool("check_stock", {"code": "A"})
        assert stock.structured_content["result"]["data"]["stock"] == 7
        assert (await client.call_tool("check_stock", {})).is_error
        with pytest.raises(MCPError, match="No tool called"):
            await client.call_tool("nothing", {})

        waiting, again = [await client.call_tool("refund", REFUND, meta=ayu) for _ in range(2)]
        assert "waiting for approval" in waiting.content[0].text
        assert (again.structured_content, shop.requests("POST")) == (waiting.structured_content, [])
        [card] = team.all("/approvals", status="pending")
        asked = {"call_id": waiting.structured_content["call_id"]}
        done, decision = await asyncio.gather(
            client.call_tool("get_call_status", asked, meta=ayu),
            asyncio.to_thread(team.approve, card["id"]),
        )

    assert ok(decision)["status"] == "approved"
    assert done.structured_content["result"] == {"refund_id": "R-7"}
    assert [request.json for request in shop.requests("POST")] == [REFUND]


def test_our_client_speaks_to_the_official_server_of_2026(team, new_team, listed):
    """One workspace uses the tools of another, through /mcp."""
    listed(SimpleNamespace(address=team.url.removeprefix("http://"), close=lambda: None))
    team.add_stock()
    other = new_team()
    mcp = {"url": f"{team.url}/mcp", "tool": "check_stock"}
    auth = {"kind": "bearer", "token": team.new_key("call").key}
    server = {"mcp": mcp, "auth": auth, "headers": [{"name": "X-Tenant-ID", "value": team.slug}]}
    other.add_tool({"name": "Stock", "enabled": True, "reads_only": True} | server)

    call = ok(other.call("Stock", {"code": "A"}))

    assert call["result"]["result"]["data"]["stock"] == 7
