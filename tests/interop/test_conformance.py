"""The scenarios of the MCP conformance suite for what we offer: tools, with text and JSON."""

import re
import subprocess
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.support.http_server import FakeServer, Reply

BOTH = ["tools-list", "tools-call-simple-text", "tools-call-error", "dns-rebinding-protection"]
SCENARIOS = {
    "2025-11-25": ["server-initialize", "ping", *BOTH],
    "2026-07-28": ["server-stateless", "http-header-validation", "caching", *BOTH],
}
# Checks that need prompts, resources, logging, or tools that ask the client for something.
NOT_OFFERED = {
    "caching": {
        "PromptsListCachingHints",
        "ResourcesListCachingHints",
        "ResourcesTemplatesListCachingHints",
    },
    "server-stateless": {
        "ServerRejectsUndeclaredCapability",
        "MissingCapabilityHttp400",
        "HttpServerNoIndependentRequestsOnStream",
        "ServerNoLogWithoutLogLevel",
    },
}


@pytest.fixture
def address(team, shop):
    """The suite cannot send a key, so a proxy adds one. It expects tools of these names."""
    shop.on("GET", "/text", Reply("This is a simple text response for testing."))
    for name, path in {"test_simple_text": "/text", "test_error_handling": "/missing"}.items():
        team.add_tool({"name": name, "description": name, "enabled": True, "url": shop.url + path})
    key = {"x-api-key": team.new_key("call").key}

    def forward(request):
        # Unlike httpx, this passes the suite's odd header values on as they are.
        with closing(HTTPConnection(team.url.removeprefix("http://"), timeout=30)) as konektor:
            konektor.request(request.method, "/mcp", request.body, request.headers | key)
            answer = konektor.getresponse()
            return Reply(answer.read(), answer.status, dict(answer.headers))

    with FakeServer() as proxy:
        for method in ("GET", "POST", "DELETE"):
            proxy.on(method, "/mcp", forward)
        yield f"{proxy.url}/mcp"


@pytest.mark.parametrize(
    ("revision", "scenario"), [(key, name) for key, names in SCENARIOS.items() for name in names]
)
def test_scenario(program, address, tmp_path, revision, scenario):
    options = ["--url", address, "--scenario", scenario, "--spec-version", revision]
    command = [*program("conformance"), "server", *options]

    run = subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True, timeout=60)

    report = run.stdout + run.stderr
    excused = NOT_OFFERED.get(scenario, set())
    assert set(re.findall(r"- (\w+): .*\n +Error: ", report)) == excused, report
    assert re.search(rf"Passed: [1-9]\d*/\d+, {len(excused)} failed", report), report
