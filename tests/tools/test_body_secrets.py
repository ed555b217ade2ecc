"""Passwords and keys inside a body go to the API, and nowhere else."""

import json
from urllib.parse import parse_qs

import pytest
from lxml import etree

from konektor.services.executor.body_secrets import markers
from tests.support.api import ok
from tests.support.databases import stored_text
from tests.support.tool_form import ToolForm
from tests.support.tools import parameter

CORE = "hunter0123456789"
PASSWORD = f'{CORE} <&"é\\+=wxyz'
IN_XML = PASSWORD.replace("&", "&amp;").replace("<", "&lt;")
USED = {"password": "{{secret.password}}", "note": "{note}"}


def envelope(inside):
    return (
        '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">'
        f"<s:Body><Do>{inside}<Note>{{note}}</Note></Do></s:Body></s:Envelope>"
    )


def login_tool(shop, **changes):
    shop.on("POST", "/do", lambda request: {"echo": request.body.decode()})
    return {
        "name": "Do",
        "enabled": True,
        "method": "POST",
        "reads_only": True,
        "url": f"{shop.url}/do",
        "parameters": [parameter("note")],
        "body": {"template": {"password": PASSWORD, "note": "{note}"}},
    } | changes


def raw(content_type, template):
    return {"body": {"kind": "raw", "content_type": content_type, "template": template}}


def from_json(body):
    return json.loads(body)["password"]


def from_form(body):
    return parse_qs(body.decode())["password"][0]


def from_xml(body):
    return etree.fromstring(body).findtext(".//Password")


def from_inner_xml(body):
    return from_xml(etree.fromstring(body).findtext(".//Inner"))


def from_multipart(body):
    return body.decode().split("\r\n")[3]


FIELDS = {"password": PASSWORD, "note": "{note}"}
ELEMENT = f"<Password>{IN_XML}</Password>"


@pytest.mark.parametrize(
    ("changes", "read"),
    [
        ({}, from_json),
        ({"body": {"kind": "form", "template": FIELDS}}, from_form),
        ({"body": {"kind": "multipart", "template": FIELDS}}, from_multipart),
        (raw("application/json", json.dumps(FIELDS)), from_json),
        (raw("text/xml", f"<a><Password><![CDATA[{PASSWORD}]]></Password>{{note}}</a>"), from_xml),
        ({"body": None, "soap": {"envelope": envelope(ELEMENT)}}, from_xml),
        (
            {
                "body": None,
                "soap": {"envelope": envelope(f"<Inner><![CDATA[<a>{ELEMENT}</a>]]></Inner>")},
            },
            from_inner_xml,
        ),
    ],
)
def test_a_typed_password_reaches_the_api_and_nothing_else(team, shop, changes, read):
    tool = team.add_tool(login_tool(shop, **changes))

    assert [each["value"] for each in tool["body_secrets"]] == ["••••wxyz"]
    assert ok(team.put(f"/tools/{tool['id']}", tool)) == tool
    called = team.call("Do", {"note": "hello"})

    assert read(shop.received[0].body) == PASSWORD
    assert CORE not in called.text + json.dumps([tool, team.all("/calls")]) + stored_text()


def test_a_key_is_a_secret_only_next_to_a_password(team, shop):
    inside = f"<Key>k-123456</Key>{ELEMENT}<Meter>7</Meter><Key>colour</Key>"
    tool = team.add_tool(login_tool(shop, body=None, soap={"envelope": envelope(inside)}))

    assert [each["name"] for each in tool["body_secrets"]] == ["Key", "Password"]
    assert "<Key>colour</Key>" in tool["soap"]["envelope"]


def test_values_cannot_spell_a_marker(team, shop):
    marker = markers(["password"])["secret.password"]
    body = {"template": {"password": PASSWORD, "note": "{note}{more}"}}
    team.add_tool(login_tool(shop, body=body, parameters=[parameter("note"), parameter("more")]))

    for cut in (0, 9):
        assert "wrong_type" in team.call("Do", {"note": marker[:cut], "more": marker[cut:]}).text
    assert shop.received == []


@pytest.mark.parametrize(
    ("changes", "code", "field"),
    [
        ({"body": {"template": USED}}, "missing_secret", "body_secrets.0.value"),
        ({"body_secrets": [{"name": "spare", "value": "x"}]}, "invalid", "body_secrets.0.name"),
        (
            {"query": [{"name": "p", "value": "{{secret.p}}"}]},
            "unknown_placeholder",
            "query.0.value",
        ),
        (
            {"environment_settings": {"dev": {"base_url": "https://dev.shop.example"}}},
            "missing_secret",
            "environment_settings.dev.profile",
        ),
    ],
)
def test_a_misplaced_or_missing_secret_is_refused(team, shop, changes, code, field):
    refused = team.post("/tools", login_tool(shop, **changes))

    assert refused.status_code == 400
    assert code in refused.text and field in refused.text


def test_another_address_asks_for_it_again(team, shop):
    tool = team.add_tool(login_tool(shop))

    moved = team.patch(f"/tools/{tool['id']}", {"url": "https://other.shop.example/do"})

    assert "The address has changed" in moved.text


def test_a_card_shows_a_mask_and_outlasts_a_new_password(team, shop):
    tool = team.add_refund(body={"template": {"password": PASSWORD}})
    team.ask_refund()
    (card,) = team.all("/approvals")
    rotated = {"body_secrets": [{"name": "password", "value": "a-newer-password"}]}

    ok(team.patch(f"/tools/{tool['id']}", rotated))
    ok(team.approve(card["id"]))

    assert "••••" in str(card) and CORE not in str(card)
    assert shop.received[0].json["password"] == "a-newer-password"


def test_the_form_takes_a_secret_and_keeps_it_while_blank(team, shop):
    tool = team.add_tool(login_tool(shop))
    client = team.signed_in()

    ToolForm(client, tool).save({"body_secrets.0.value": f"{CORE}-second"})
    form = ToolForm(client, tool)
    form.save({"description": "Changed."})
    team.call("Do", {"note": "hello"})

    assert "Stored as ••••cond" in form.html and CORE not in form.html
    assert from_json(shop.received[0].body) == f"{CORE}-second"


def test_the_import_page_does_not_repeat_a_pasted_password(team, shop):
    shop.on("POST", "/do", {})
    client, page = team.signed_in(), "/admin/tools/import/"
    body = json.dumps({"Key": f"{CORE}-key", "password": CORE, "note": "hello"})
    command = f"curl {shop.url}/do --json '{body}'"

    shown = client.post(page, data={"format": "curl", "text": command})
    (operation,) = shown.json()["operations"]
    pick = {"operation": operation["operation"], "name": "Do", "description": "", "choices": {}}
    finish = {"source": shown.json()["source"], "auth_kind": "none"}
    finish["picked"] = json.dumps({"picks": [pick]})
    draft = ToolForm(client, url=client.post(page, data=finish | {"review": "1"}).json()["next"])
    draft.save({"reads_only": "on", "enabled": "on"})
    team.call("Do", {"note": "hello"})

    assert operation["secret_names"] == {"body.Key": "Key", "body.password": "password"}
    assert CORE not in shown.text + draft.html + stored_text()
    assert shop.received[0].json == json.loads(body)


def test_a_required_credential_in_an_openapi_body_is_still_to_be_entered(team):
    fields = {"api_key": {"type": "string", "example": "abc"}, "note": {"type": "string"}}
    schema = {"type": "object", "required": list(fields), "properties": fields}
    operation = {"requestBody": {"content": {"application/json": {"schema": schema}}}}
    text = json.dumps({"openapi": "3.0.0", "paths": {"/do": {"post": operation}}})

    (tool,) = ok(team.post("/imports", {"format": "openapi", "text": text}))["tools"]

    assert tool["body"]["template"] == {"api_key": "{{secret.api_key}}", "note": "{note}"}
    assert tool["body_secrets"] == [{"name": "api_key", "value": ""}]
