"""Our client against the reference server of the MCP project, on both transports."""

import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.api import ok

PRELOAD = Path(__file__).with_name("loopback.cjs")
WAYS = {"streamable-http": ("streamableHttp", "/mcp"), "sse": ("sse", "/sse")}


@pytest.fixture(params=WAYS)
def server(request, program, listed):
    argument, path = WAYS[request.param]
    command = [*program("mcp-server-everything", "--require", PRELOAD), argument]
    with subprocess.Popen(command, env={}, stdout=subprocess.PIPE, text=True) as process:
        try:
            port = next(line.split()[1] for line in process.stdout if line.startswith("port "))
            listed(SimpleNamespace(address=f"127.0.0.1:{port}", close=process.kill))
            yield {"url": f"http://127.0.0.1:{port}{path}", "transport": request.param}
        finally:
            process.kill()


def test_its_tools_are_listed_pinned_and_called(team, server):
    def add(name, **more):
        return team.add_tool({"name": name, "enabled": True, "mcp": server | {"tool": name}} | more)

    listing = ok(team.post("/mcp-servers/list", server))["results"]
    assert {"echo", "get-sum", "get-structured-content"} <= {tool["name"] for tool in listing}

    assert add("get-sum", reads_only=True)["input_schema"]["required"] == ["a", "b"]
    assert "is 5" in ok(team.call("get-sum", {"a": 2, "b": 3}))["result"]

    add("get-structured-content", reads_only=True, response_parts=["temperature"])
    weather = ok(team.call("get-structured-content", {"location": "Chicago"}))
    assert list(weather["result"]) == ["temperature"]

    add("echo")
    waiting = ok(team.call("echo", {"message": "Halo"}))
    assert waiting["status"] == "waiting"
    ok(team.new_key("decide").approve(waiting["approval"]))
    assert ok(team.get(f"/calls/{waiting['id']}"))["result"] == "Echo: Halo"

    add("trigger-long-running-operation", mode="immediate", timeout_ms=3_000)
    slow = ok(team.call("trigger-long-running-operation", {"duration": 30, "steps": 2}))
    assert (slow["status"], slow["code"]) == ("unknown", "timeout")
