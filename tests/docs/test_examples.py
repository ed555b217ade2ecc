"""The manual's requests and definitions, as they are written, against a running Konektor."""

import json
import os
import re
import secrets
import subprocess
import time
from contextlib import suppress
from types import SimpleNamespace

import jwt
import pytest
from websockets.sync.client import connect

from apps.inbox.models import Conversation
from konektor.services.executor.definition import ToolDefinition
from tests.docs.manual import PAGES, commands, examples, page, served_by
from tests.support.api import ok
from tests.support.mcp_server import FakeMcp, listed_tool
from tests.support.odd_tools import WSDL
from tests.support.services import program
from tests.support.tools import parameter
from tests.support.waiting import eventually

_KONEKTOR = re.compile(
    r"(\$KONEKTOR_URL|https://konektor\.shop\.example|http://127\.0\.0\.1:8000)/"
)


def json_examples(file):
    return [json.loads(text) for text in examples(file, "json")]


def example_with(name, field):
    return next(example for example in json_examples(page(name)) if field in example)


def requests_to_konektor():
    for file in PAGES:
        for number, line in enumerate(commands(file)):
            if line.startswith("curl") and "/api/v1/" in line:
                yield pytest.param(line, id=f"{file.stem}-{number}")


def tool_definitions():
    """Whole or in part. The recipes have tests of their own."""
    fields = {*ToolDefinition.model_fields, "input_schema"}
    for file in sorted(set(PAGES) - {page("recipes")}):
        for number, text in enumerate(examples(file, "json")):
            with suppress(ValueError):
                if json.loads(text).keys() <= fields:
                    yield pytest.param(text, id=f"{file.stem}-{number}")


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.stem)
def test_json_is_json(file):
    assert all(isinstance(example, dict | list) for example in json_examples(file))


@pytest.mark.parametrize("line", list(requests_to_konektor()))
def test_a_curl_command_succeeds(team, shop, line):
    team.add_tool(
        json.loads(served_by(shop, json.dumps(example_with("connectors", "input_schema"))))
    )
    team.say("Hello", "earlier", customer={"id": "42", "email": "ana@example.com"})
    shop.on("POST", "/*", {})
    line = served_by(shop, _KONEKTOR.sub(f"{team.url}/", line))
    assert set(re.findall(r"\w+://[^/]+", line)) <= {team.url, shop.url}
    command = line.replace("curl", f"{program('curl')} -q --silent --fail-with-body", 1)
    variables = {"PATH": os.defpath, "KEY": team.key, "WORKSPACE": team.slug}

    done = subprocess.run(command, shell=True, env=variables, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("text", list(tool_definitions()))
def test_a_tool_can_be_saved(team, shop, listed, text):
    server = listed(FakeMcp()) if '"mcp"' in text else shop
    server.tools = [listed_tool("find_order", "Find an order.", order="string")]
    text = text.replace('"<definitions ...>"', json.dumps(WSDL.read_text()))
    example = json.loads(served_by(server, text))
    for name in ("Vendor", "Shop staging"):
        profile = {
            "name": name,
            "hosts": [server.url],
            "auth": {"kind": "bearer", "token": "t" * 20},
        }
        ok(team.post("/auth-profiles", profile), 201)
    if lookup := example.get("lookup"):
        team.add_stock(name=lookup["tool"], url=shop.url, parameters=[parameter("id")])
    rest = {
        "name": "Example",
        "url": f"{shop.url}/orders",
        "method": "GET" if "identifies" in example else "POST",
        "reads_only": "owner_rule" in example and "lookup" not in example,
        "parameters": [*map(parameter, ("order", "sku", "email")), parameter("amount", "number")],
    }

    saved = team.add_tool(example if "name" in example else rest | example)

    assert example.keys() <= saved.keys()


def test_the_import_binds_a_value_to_the_customer(team):
    [tool] = ok(team.post("/imports", example_with("imports", "choices")))["tools"]

    assert [one["source"] for one in tool["parameters"]] == ["customer.email"]


def test_the_message_carries_its_attachments(team):
    example = example_with("conversations", "attachments")

    team.say("", **example)

    [stored, *_] = team.thread(example["conversation"])["messages"]
    assert [one["name"] for one in stored["attachments"]] == ["mug.jpg", "unboxing.mp4"]


def test_the_opening_hours_are_kept(team):
    hours = example_with("conversations", "monday")

    assert hours.items() <= ok(team.put("/opening-hours", hours)).items()


def test_the_agents_definition_is_applied(team):
    team.add_stock()
    team.add_refund()

    ok(team.put("/agents/default/definition", {"text": examples(page("agents"), "yaml")[0]}))

    agent = ok(team.get("/agents/default"))
    assert (agent["name"], agent["tools"]) == ("Ana", ["Check stock", "Refund"])


def test_the_widgets_token_signs_a_customer_in(team):
    site = "https://shop.example"
    ok(team.patch("/widget", {"enabled": True, "origins": [site]}))
    user = SimpleNamespace(id=7, name="Ana", email="ana@example.com")
    names = {"jwt": jwt, "time": time, "user": user, **ok(team.post("/widget/secret"))}
    exec(examples(page("widget"), "python")[0], names)

    address = f"{team.url.replace('http', 'ws')}/ws/widget/{team.slug}"
    with connect(address, origin=site, proxy=None) as socket:
        socket.send(json.dumps({"token": secrets.token_hex(32), "identity": names["token"]}))
        socket.recv(15)
        socket.send(json.dumps({"id": secrets.token_hex(8), "text": "Hello"}))
        [conversation] = eventually(lambda: Conversation.objects.filter(workspace=team.workspace))

    assert conversation.customer["id"] == "7"
