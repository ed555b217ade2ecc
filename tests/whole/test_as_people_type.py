"""A value as people type or paste it works as the clean one does, or its refusal says why."""

import re

import lxml.html
import pytest

from tests.support.api import http_client, ok
from tests.support.inbox import address_of
from tests.support.team import PASSWORD
from tests.support.tool_form import ToolForm
from tests.support.tools import parameter, stock_tool

TOKEN = "shop-token-0123456789"
ACCENTS = "Café São João, İzmir 配送 👍"
PASTED_TOKENS = [f"Bearer {TOKEN}", f" bearer  {TOKEN}\n", f"Authorization: Bearer {TOKEN}\u00a0"]
NAMES_NUL = re.compile(r"NUL|[Nn]ull character|control character")


def padded(value):
    """With the spaces that come along from a page or a spreadsheet."""
    if isinstance(value, dict):
        return {key: padded(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(padded, value))
    return f"\u00a0 {value} \t" if isinstance(value, str) else value


def without_identity(answer):
    own = ("id", "key", "hint", "prefix", "secret", "link", "revision")
    return {k: v for k, v in answer.items() if k not in own and not k.endswith("_at")}


def settings(team):
    """The method, the path, the typed values, and the chosen ones that go with them."""
    site, auth = "https://api.shop.example", {"kind": "bearer", "token": TOKEN}
    tool = {
        "name": ACCENTS,
        "description": ACCENTS,
        "method": "GET",
        "url": f"{site}/stock",
        "headers": [{"name": "X-Shop", "value": "main"}],
        "parameters": [{"name": "size", "description": ACCENTS, "choices": "S, M"}],
        "response_parts": ["data.name"],
        "sectors": ["sales"],
    }
    yield "POST", "/tools", tool, {}
    yield "POST", "/agents", {"slug": "sales", "name": ACCENTS, "sector": "sales"}, {}
    yield "POST", "/auth-profiles", {"name": ACCENTS, "hosts": [site]}, {"auth": auth}
    yield "POST", "/keys", {"name": ACCENTS, "sector": "sales"}, {"scopes": ["call"]}
    yield "POST", "/webhooks", {"url": f"{team.shop.url}/hook"}, {"events": ["call.finished"]}
    yield "POST", "/invitations", {"email": "bo@shop.example", "sectors": ["sales"]}, {}
    yield "PUT", "/model", {"base_url": f"{team.model.url}/v1", "name": "m", "api_key": TOKEN}, {}
    yield "PATCH", "/workspace", {"name": ACCENTS, "time_zone": "Asia/Jakarta"}, {}
    yield "PATCH", "/widget", {"origins": [site], "colour": "#0f766e", "agent": "default"}, {}
    yield "PUT", "/opening-hours", {"monday": ["09:00-17:00"]}, {}


def saved(team, method, path, body):
    response = team.http.request(method, path, json=body)
    if not response.is_success:
        return response.text
    answer = response.json()
    if method == "POST":
        ok(team.delete(f"{path}/{answer.get('slug') or answer['id']}"), 204)
    return without_identity(answer)


def test_stray_spaces_change_no_setting(team):
    for method, path, typed, chosen in settings(team):
        clean = saved(team, method, path, typed | chosen)

        assert isinstance(clean, dict), clean
        assert saved(team, method, path, padded(typed) | chosen) == clean


def test_a_nul_in_a_setting_is_named(team):
    unnamed = {}
    for method, path, typed, chosen in settings(team):
        for name, value in typed.items():
            if isinstance(text := value[0] if isinstance(value, list) else value, str):
                broken = f"{text[:2]}\0{text[2:]}"
                body = typed | chosen | {name: [broken] if isinstance(value, list) else broken}
                if not NAMES_NUL.search(said := str(saved(team, method, path, body))):
                    unnamed[path, name] = said
    # A span of time is refused with an example of a good one.
    assert {path for path, _ in unnamed} <= {"/opening-hours"}, unnamed


@pytest.mark.parametrize(
    ("path", "name", "typed", "clean"),
    [
        ("/auth-profiles", "hosts", ["HTTPS://API.Shop.Example/"], ["https://api.shop.example"]),
        ("/auth-profiles", "hosts", ["BÜCHER.example"], ["https://xn--bcher-kva.example"]),
        ("/widget", "origins", ["HTTPS://Bücher.Example/cart"], ["https://xn--bcher-kva.example"]),
        ("/widget", "colour", "#0F766E", "#0f766e"),
        ("/invitations", "email", "Bo@Shop.Example", "bo@shop.example"),
        ("/invitations", "sectors", ["Sales"], ["sales"]),
        ("/keys", "sector", "Sales", "sales"),
        ("/agents", "sector", "Sales", "sales"),
        ("/tools", "sectors", ["Sales"], ["sales"]),
        ("/tools", "method", "get", "GET"),
        ("/workspace", "time_zone", "asia/jakarta", "Asia/Jakarta"),
    ],
)
def test_capitals_and_accents_in_a_setting(team, path, name, typed, clean):
    method, _, body, chosen = next(one for one in settings(team) if one[1] == path)

    answer = saved(team, method, path, body | chosen | {name: typed})

    assert isinstance(answer, dict) and answer[name] == clean, answer


def test_a_host_in_capitals_is_the_same_host(team, shop):
    auth = {"kind": "bearer", "token": TOKEN}
    tool = team.add_stock(url="https://api.shop.example/{code}", auth=auth)

    moved = team.patch(f"/tools/{tool['id']}", {"url": "HTTPS://API.Shop.Example/{code}"})

    assert ok(moved)["auth"] == tool["auth"]
    team.add_tool(stock_tool(shop, name="Loud", url=f"{shop.url.upper()}/stock/{{code}}"))
    assert ok(team.call("Loud", {"code": "a"}))["status"] == "succeeded"


@pytest.mark.parametrize("pasted", PASTED_TOKENS)
def test_a_pasted_bearer_is_sent_once(team, shop, model, pasted):
    client, sent = team.signed_in(), []

    def use_stock():
        ok(team.call("Check stock", {"code": "A"}))
        sent.append(shop.received[-1].headers["authorization"])

    def use_model():
        team.say("Hello")
        sent.append(model.requests("POST")[-1].headers["authorization"])

    tool = team.add_stock(auth={"kind": "bearer", "token": pasted})
    use_stock()
    ToolForm(client, tool).save({"auth.token": pasted})
    use_stock()
    profile = {"name": "Shop", "hosts": shop.url, "auth_kind": "bearer", "auth_token": pasted}
    submit(client, "/admin/tools/authprofile/add/", profile)
    ok(team.patch(f"/tools/{tool['id']}", {"auth": {"kind": "profile", "profile": " shop "}}))
    use_stock()
    connection = {"base_url": f"{model.url.upper()}/v1/ ", "api_key": pasted, "name": "m"}
    ok(team.put("/model", connection))
    use_model()
    submit(client, "/admin/model/", connection)
    use_model()

    assert sent == [f"Bearer {TOKEN}"] * 5


@pytest.mark.parametrize(
    ("header", "written"),
    [
        ("X-API-Key", "Bearer {}"),
        ("Authorization", "bearer  {}"),
        ("Authorization", "Bearer Bearer {}"),
    ],
)
def test_our_own_key_with_a_pasted_bearer(team, header, written):
    with http_client(team.url) as client:
        ok(client.get("/api/v1/tools", headers={header: written.format(team.key)}))


def test_names_find_their_tool_agent_and_conversation(team, shop):
    team.add_stock(name="Café stock")
    team.say("Hello", "josé 1", customer={"id": "7", "email": "ana@shop.example"})

    for name in (" Café stock\n", "café STOCK", "Cafe\u0301 stock"):
        assert ok(team.call(name, {"code": "A"}))["status"] == "succeeded", name
    team.say("Again", " josé 1 ", agent=" default ", customer={"id": " 7 "})
    found = ok(team.post("/customer-data/export", {"email": " ANA@Shop.Example\n"}))

    assert [len(one["messages"]) for one in found["conversations"]] == [4]


def test_accents_arrive_as_typed(team, shop, model):
    team.add_refund(
        url=f"{shop.url}/refunds?note={{order}}",
        headers=[{"name": "X-Note", "value": "{order}"}],
        body={"template": {"order": "{order}"}},
        parameters=[parameter("order")],
    )
    team.say(ACCENTS, customer={"id": "7", "name": ACCENTS})
    card = ok(team.new_key("call").call("Refund", {"order": ACCENTS}))["approval"]
    client = team.signed_in()

    assert ACCENTS in client.get(f"/inbox/cards/{card}/").text
    ok(team.approve(card))

    [sent] = shop.received
    in_header = sent.headers["x-note"].encode("latin-1").decode()
    assert [sent.query["note"], in_header, sent.json["order"]] == [ACCENTS] * 3
    assert model.asked[0]["messages"][-1]["content"] == team.texts()[0] == ACCENTS
    for typed in (" são joão ", "SÃO JOÃO"):
        assert address_of(team) in client.get("/inbox/", params={"view": "all", "q": typed}).text


def test_a_nul_in_a_conversation_or_a_call_is_dropped_or_named(team, shop):
    team.add_stock()
    team.add_refund()
    card, client, broken = team.ask_refund(), team.signed_in(), "a\0b"
    responses = [
        team.post("/messages", {"conversation": "c2", "text": broken}),
        team.post("/messages", {"conversation": broken, "text": "Hi"}),
        team.post("/messages", {"conversation": "c3", "text": "Hi", "customer": {"id": broken}}),
        team.post("/conversations/c1/notes", {"text": broken}),
        team.call("Check stock", {"code": broken}),
        team.patch(f"/approvals/{card}", {"arguments": {"order": broken}}),
        client.post(f"{address_of(team)}note", data={"text": broken}),
        client.post(f"{address_of(team)}reply", data={"text": broken}),
        team.reject(card, broken),
    ]

    refused = [response.text for response in responses if response.is_error]
    assert [text for text in refused if not NAMES_NUL.search(text)] == []
    assert "\0" not in "".join(team.texts()) and shop.received == []


def submit(client, address, typed, status=302):
    """The page's form that has these fields, with them typed in."""
    forms = lxml.html.fromstring(client.get(address).text).forms
    form = next(form for form in forms if typed.keys() <= set(form.inputs.keys()))
    fields = {}
    for name, value in form.form_values():
        fields.setdefault(name, []).append(value)
    response = client.post(form.action or address, data=fields | typed)
    assert status is None or response.status_code == status, response.text[-3_000:]
    return response


def forms(team):
    """The page, what is typed and chosen on it, and where the API shows what it saved."""
    site = "https://api.shop.example"
    auth = {"auth_kind": "bearer", "auth_token": TOKEN}
    hook = {"url": f"{team.shop.url}/hook"}
    yield "settings/", {"name": ACCENTS}, {}, "/workspace"
    yield "keys/new/", {"name": ACCENTS, "sector": "sales"}, {"scopes": "call"}, "/keys"
    yield "members/", {"email": "bo@shop.example"}, {}, "/invitations"
    yield "agents/agent/add/", {"name": ACCENTS, "slug": "sales", "sector": "sales"}, {}, "/agents"
    yield "tools/authprofile/add/", {"name": ACCENTS, "hosts": site}, auth, "/auth-profiles"
    yield "webhooks/new/", hook, {"events": "call.finished"}, "/webhooks"
    yield "widget/", {"origins": site, "colour": "#123456"}, {}, "/widget"
    yield "model/", {"base_url": f"{team.model.url}/v1", "name": "other"}, {}, "/model"


def test_stray_spaces_in_the_forms_of_the_admin(team):
    client = team.signed_in()
    for page, typed, chosen, path in forms(team):
        submit(client, f"/admin/{page}", padded(typed) | chosen, None)

        shown = ok(team.get(path))
        stored = [{name: one[name] for name in typed} for one in shown.get("results", [shown])]
        listed = {name: [typed[name]] for name in typed.keys() & {"hosts", "origins"}}
        assert typed | listed in stored, page


def test_a_nul_in_the_forms_of_the_admin_is_named(team):
    client, unnamed = team.signed_in(), []
    for page, typed, chosen, _ in forms(team):
        for name, text in typed.items():
            broken = typed | chosen | {name: f"{text[:2]}\0{text[2:]}"}
            if not NAMES_NUL.search(submit(client, f"/admin/{page}", broken, None).text):
                unnamed.append((page, name))
    form = ToolForm(client, team.add_stock())
    for name in ("name", "description", "url", "parameters.0.name"):
        if not NAMES_NUL.search(form.problems("save", {name: "a\0b"}).get(name, "")):
            unnamed.append(("tool", name))
    assert unnamed == []


def test_stray_spaces_in_the_tool_form(team):
    tool = team.add_stock(description=ACCENTS, response_parts=["data.stock"])
    form = ToolForm(team.signed_in(), tool)
    typed = ("name", "description", "url", "parameters.0.name", "response_parts", "timeout_ms")

    form.save(padded({name: form.texts[name] for name in typed}))

    assert without_identity(ok(team.get(f"/tools/{tool['id']}"))) == without_identity(tool)


def test_signing_in_with_spaces_and_capitals(team):
    with http_client(team.url) as client:
        typed = {"username": padded(team.owner.email.upper()), "password": PASSWORD}

        submit(client, "/admin/login/", typed)

        assert client.get("/inbox/").status_code == 200
