import json
import threading

import pytest
from django.contrib.sessions.backends.db import SessionStore
from django.test import RequestFactory

from apps.tools.admin.tool_form import Submission
from apps.tools.admin.tool_prefill import open_prefilled
from apps.tools.admin.tool_sections import FIELDS, ROWS
from konektor.services.executor import definition
from tests.support.api import ok
from tests.support.http_server import FakeServer, Reply
from tests.support.odd_tools import LONG, SECRET, odd_tools
from tests.support.tool_form import ToolForm
from tests.support.tools import parameter, stock_tool

SAMPLE = {"sample.code": "A1"}


@pytest.fixture
def client(team):
    return team.signed_in()


def stored(team, tool):
    return ok(team.get(f"/tools/{tool['id']}"))


def prefilled(team, client, tool):
    request = RequestFactory().get("/")
    request.user, request.session = team.owner, SessionStore(client.cookies["sessionid"])
    url = open_prefilled(request, tool).url
    request.session.save()
    assert SECRET not in str(request.session.items())
    return ToolForm(client, url=url)


def test_no_setting_of_a_tool_lacks_a_field_by_accident():
    parts = {
        **dict.fromkeys(definition.ToolDefinition.model_fields),
        "parameters": definition.Parameter,
        "query": definition.QueryPair,
        "headers": definition.Header,
        "body": definition.Body,
        "graphql": definition.GraphQL,
        "soap": definition.Soap,
        "body_secrets": definition.BodySecret,
        "auth": definition.Auth,
        "circuit_breaker": definition.CircuitBreaker,
        "rules": definition.Rule,
        "mcp": definition.Mcp,
        "lookup": definition.Lookup,
        "identifies": definition.Identification,
    }
    del parts["environment_settings"]
    for name in ("dev", "staging", "prod"):
        parts[f"environment_settings.{name}"] = definition.EnvironmentSettings
    wanted = {name for name, part in parts.items() if part is None} | {
        f"{name}.{field.alias or key}"
        for name, part in parts.items()
        if part
        for key, field in part.model_fields.items()
    }
    placed = {field.stored_at for field in FIELDS} | {
        f"{rows.name}.{field.stored_at}" for rows in ROWS for field in rows.fields
    }
    placed |= {item.also for item in (*FIELDS, *ROWS)}
    # Only a profile can have the first. The others are set by imports and by reviews.
    assert wanted - placed == {"auth.authorize_url", "given_schema", "mcp.pinned", "mcp.paused"}


def test_opening_and_saving_changes_nothing_and_shows_no_secret(team, client):
    team.set_limits(tools=20)
    for tool in map(team.add_tool, odd_tools()):
        form = ToolForm(client, tool)
        assert SECRET not in form.html
        form.save()
        assert json.dumps(stored(team, tool)) == json.dumps(tool)


def test_an_edit_changes_only_what_was_edited(team, client):
    tool = team.add_tool(odd_tools()[0])
    form = ToolForm(client, tool)
    form.texts = {name: text for name, text in form.texts.items() if "parameters.2." not in name}
    form.save({"parameters.0.choices": f"2, {LONG}", "query.0.bare": "", "query.0.value": "1"})
    del tool["parameters"][2]
    tool["parameters"][0]["choices"] = [2, LONG]
    tool["query"][0]["value"] = "1"
    ignored = {"revision": 0, "input_schema": 0}
    assert json.dumps(stored(team, tool) | ignored) == json.dumps(tool | ignored)


def test_keys_without_a_field_survive(team, client):
    texts = ToolForm(client, team.add_stock()).texts
    base = json.loads(texts["base"]) | {"later": {"n": LONG}}
    base["parameters"][0]["later"] = base["auth"]["later"] = [1]
    data = Submission(texts | {"base": json.dumps(base), "parameters.0.name": "sku"}).data
    assert data["later"] == {"n": LONG}
    assert data["parameters"][0]["later"] == data["auth"]["later"] == [1]


def test_choosing_another_kind_drops_the_fields_of_the_old_one(team, client):
    tool = team.add_tool(next(tool for tool in odd_tools() if tool["name"] == "envelope"))
    ToolForm(client, tool).save({"protocol": "rest", "method": "GET", "auth.kind": "none"})
    saved = stored(team, tool)
    assert (saved["soap"], saved["method"], saved["auth"]["username"]) == (None, "GET", "")


def test_a_blank_secret_is_kept_but_not_for_another_address(team, client, shop):
    form = ToolForm(client, team.add_stock(auth={"kind": "bearer", "token": SECRET}))
    assert "Stored as ••••wxyz" in form.html
    assert "Bearer ••••" in form.result(SAMPLE)
    assert shop.received[-1].headers["authorization"] == f"Bearer {SECRET}"
    moved = form.problems("save", {"url": "https://api.shop.example/{code}"})
    assert moved == {"auth.token": "The address has changed, so enter this secret again."}


def test_only_the_workspaces_own_profiles_are_offered(team, client, new_team, shop):
    for owner, name in ((team, "Ours"), (new_team(), "Theirs")):
        auth = {"kind": "bearer", "token": SECRET}
        ok(owner.post("/auth-profiles", {"name": name, "hosts": [shop.url], "auth": auth}), 201)
    form = ToolForm(client, team.add_stock())
    assert ('<option value="Ours">' in form.html, "Theirs" in form.html) == (True, False)
    chosen = {"auth.kind": "profile", "auth.profile": "Ours"}
    assert form.result(SAMPLE | chosen).startswith("Passed")
    assert shop.received[-1].headers["authorization"] == f"Bearer {SECRET}"
    assert list(form.problems("save", chosen | {"auth.profile": "Theirs"})) == ["auth.profile"]
    assert list(form.problems("save", {"mtls_profile": "Gone"})) == ["mtls_profile"]


def test_a_stale_save_is_refused(team, client):
    tool = team.add_stock()
    form = ToolForm(client, tool)
    team.patch(f"/tools/{tool['id']}", {"description": "Theirs"})
    assert "Someone else has changed" in form.problems("save", {"description": "Mine"})[""]
    assert stored(team, tool)["description"] == "Theirs"


def test_a_draft_keeps_its_secrets_without_showing_them(team, client, shop):
    secrets = {
        "auth": {"kind": "bearer", "token": SECRET},
        "headers": [{"name": "X-Token", "value": SECRET}, {"name": "X-Key", "value": SECRET}],
    }
    form = prefilled(team, client, stock_tool(shop, **secrets))
    assert SECRET not in form.html
    moved = form.problems("save", {"url": "https://api.shop.example/{code}"})
    assert set(moved) == {"auth.token", "headers.0.value", "headers.1.value"}

    form.save({"headers.0.value": "typed"})
    team.call("Check stock", {"code": "A"})
    sent = [shop.received[-1].headers[name] for name in ("authorization", "x-token", "x-key")]
    assert sent == [f"Bearer {SECRET}", "typed", SECRET]
    assert ToolForm(client, url=form.url).texts["name"] == ""


@pytest.mark.parametrize(
    ("action", "changes", "control", "message"),
    [
        ("test", {"sample.code": ""}, "sample.code", "“code” is required."),
        ("test", {"parameters.0.type": "number"} | SAMPLE, "sample.code", "must be a number"),
        ("save", {"url": "http://api.shop.example/{code}"}, "url", "Give a public https://"),
        ("save", {"url": "https://{code}.shop.example/"}, "url", "domain name"),
        ("save", {"url": "https://shop.example/{sku}"}, "url", "Add a parameter named “sku”"),
        ("save", {"headers.7.name": "Host"}, "headers.7.name", "Remove it, or rename it"),
        ("save", {"auth.kind": "bearer"}, "auth.token", "Enter the token"),
        ("save", {"auth.kind": "basic"}, "auth.password", "Enter the token"),
        ("save", {"name": " "}, "name", "cannot be empty"),
        ("save", {"name": "a\0"}, "name", "Type it again"),
        ("save", {"timeout_ms": "soon"}, "timeout_ms", "whole number"),
        ("save", {"description": "x" * 501}, "description", "description_characters"),
        ("save", {"response_parts": "a, b..c"}, "response_parts", "cannot be read"),
        ("save", {"output_schema": '{\n"a": {b}}'}, "output_schema", "mistake on line 2"),
        ("save", {"base": "[]"}, "", "Reload the page"),
        ("save", {"revision": ""}, "", "Reload the page"),
        ("save", {"name": 7}, "", "Reload the page"),
        ("sing", {}, "", "Reload the page"),
        ("operations", {"wsdl_text": " "}, "", "Paste a WSDL"),
        ("operations", {"wsdl_text": "<a"}, "", "WSDL"),
    ],
)
def test_a_refusal_shows_beside_its_field(team, client, shop, action, changes, control, message):
    tool = team.add_stock()
    assert message in ToolForm(client, tool).problems(action, changes)[control]
    assert (stored(team, tool), shop.received) == (tool, [])


def test_a_sample_called_like_a_field_gets_its_own_refusal(team, client, shop):
    tool = team.add_stock(url=f"{shop.url}/{{name}}", parameters=[parameter("name")])
    assert list(ToolForm(client, tool).problems("test", {"sample.name": ""})) == ["sample.name"]


def test_the_limit_of_tools_is_explained(team, client):
    for number in range(10):
        team.add_stock(name=f"Stock {number}")
    problems = ToolForm(client).problems("save", {"name": "More", "url": "https://shop.example/"})
    assert "limit of 10 tools" in problems[""]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"text": "x" * 70_000}, "Fill in the parts of the answer"),
        (Reply(status=302, headers={"location": "/stock/again"}), "redirects"),
        (Reply("<b>No</b>", 401), "status 401. Check the token or password. It said: <b>No</b>"),
    ],
)
def test_a_failed_test_says_why(team, client, shop, answer, message):
    form = ToolForm(client, team.add_stock())
    shop.on("GET", "/stock/*", answer)
    result = form.result(SAMPLE)
    assert result.startswith("Failed")
    assert message in result


def test_a_slow_or_stopped_system_fails_the_test(team, client, shop, listed):
    form, over = ToolForm(client, team.add_stock()), threading.Event()
    shop.on("GET", "/stock/*", lambda request: over.wait(20))
    assert "No answer came within" in form.result(SAMPLE | {"timeout_ms": "50"})
    over.set()
    stopped = listed(FakeServer())
    stopped.close()
    assert "connect" in form.result(SAMPLE | {"url": f"{stopped.url}/{{code}}"})


def test_picking_parts_gives_what_a_real_call_would(team, client, shop):
    form = ToolForm(client, team.add_stock())
    shop.on("GET", "/stock/*", [{"id": LONG, "*": 1, "a,b": "x" * 90, "n": 1}] * 60)
    kept = {"answer": form.send("test", SAMPLE).json()["answer"], "response_parts": "id, $.n"}
    effect = form.send("parts", kept | {"toggle": '["a,b"]'}).json()
    assert effect["picked"] == ["id", '["a,b"]', "n"]
    assert form.send("parts", kept | {"toggle": "n"}).json()["parts"] == "id"
    assert len(shop.received) == 1
    real = form.result(SAMPLE | {"response_parts": effect["parts"]})
    assert "of 60 items" in real
    assert real.endswith(" ".join(effect["receives"].split()))


def test_a_wrong_sample_customer_is_explained_in_words(team):
    form = ToolForm(team.signed_in(), team.add_stock())

    problems = form.problems("test", {"sample.code": "A", "sample:id": "7" * 300})

    assert "255 characters" in problems[""] and "ErrorDetail" not in problems[""]
