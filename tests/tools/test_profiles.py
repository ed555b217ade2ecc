import pytest

from apps.workspaces.models import AuditEntry
from tests.support.api import ok, refusal
from tests.support.http_server import FakeServer
from tests.support.tools import stock_tool

TOKEN = "shop-token-0123456789"
BY_NAME = {"kind": "profile", "profile": "Shop"}


def settings(team, **changes):
    auth = {"kind": "bearer", "token": TOKEN}
    return {"name": "Shop", "hosts": [team.shop.url], "auth": auth} | changes


def add_profile(team, **changes):
    saved = ok(team.post("/auth-profiles", settings(team, **changes)), 201)
    return f"/auth-profiles/{saved['id']}"


def check_stock(team):
    return ok(team.call("Check stock", {"code": "A"}))


@pytest.mark.parametrize(
    ("auth", "header", "sent"),
    [
        ({"kind": "bearer", "token": f" Bearer {TOKEN}\n"}, "authorization", f"Bearer {TOKEN}"),
        ({"kind": "header", "name": "X-Key", "value": TOKEN}, "x-key", TOKEN),
        ({"kind": "basic", "username": "u", "password": "p"}, "authorization", "Basic dTpw"),
    ],
)
def test_a_tool_signs_in_with_its_profile(team, shop, auth, header, sent):
    path = add_profile(team, auth=auth)
    team.add_stock(auth=BY_NAME)
    assert check_stock(team)["status"] == "succeeded"
    assert shop.received[-1].headers[header] == sent
    assert ok(team.get(path))["tools"] == ["Check stock"]


def test_a_tool_may_name_its_profile_by_id(team):
    path = add_profile(team)
    team.add_stock(auth=BY_NAME | {"profile": ok(team.get(path))["id"]})
    assert check_stock(team)["status"] == "succeeded"
    assert refusal(team.delete(path), 409) == "profile_in_use"


@pytest.mark.parametrize(
    "hosts",
    [
        ["api.shop.example"],
        [" API.Shop.Example. ", ""],
        ["HTTPS://api.shop.example:443/v1/orders?x=1"],
        "api.shop.example/v1,\nhttps://api.shop.example",
    ],
)
def test_hosts_as_people_type_them(team, hosts):
    assert ok(team.get(add_profile(team, hosts=hosts)))["hosts"] == ["https://api.shop.example"]


def test_a_listed_host_needs_no_scheme(team, shop):
    add_profile(team, hosts=[shop.address])
    team.add_stock(auth=BY_NAME)
    assert check_stock(team)["status"] == "succeeded"


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"hosts": []}, "hosts"),
        ({"hosts": ["*.shop.example"]}, "hosts"),
        ({"hosts": ["http://api.shop.example"]}, "hosts"),
        ({"hosts": ["shop example:x"]}, "hosts"),
        ({"hosts": 7}, "hosts"),
        ({"name": " "}, "name"),
        ({"auth": "token"}, "auth"),
        ({"auth": BY_NAME}, "auth.kind"),
        ({"auth": {"kind": "magic"}}, "auth.kind"),
        ({"auth": {"kind": "bearer"}}, "auth.token"),
        ({"auth": {"kind": "bearer", "token": "a\nb"}}, "auth.token"),
        ({"auth": {"kind": "oauth2", "client_id": "a", "client_secret": "b"}}, "auth.token_url"),
    ],
)
def test_a_refusal_names_its_field(team, changes, field):
    refused = ok(team.post("/auth-profiles", settings(team, **changes)), 400)
    assert list(refused["fields"]) == [field]


def test_names_are_unique(team):
    add_profile(team)
    assert refusal(team.post("/auth-profiles", settings(team, name="SHOP"))) == "name_taken"


def test_a_profile_goes_only_to_its_hosts(team, shop, listed):
    other = listed(FakeServer())
    path = add_profile(team, hosts=[shop.url, other.url])
    tool = stock_tool(other, auth=BY_NAME)
    team.add_tool(tool)
    ok(team.patch(path, {"hosts": [shop.url]}))

    assert check_stock(team)["code"] == "address_refused"
    assert refusal(team.post("/tools", tool | {"name": "Again"})) == "address_refused"
    trial = {"tool": tool, "arguments": {"code": "A"}}
    assert refusal(team.post("/tools/test", trial)) == "address_refused"
    assert other.received == []


def test_a_profile_must_suit_the_tool(team, shop):
    tool = stock_tool(shop, auth=BY_NAME)
    assert refusal(team.post("/tools", tool)) == "unknown_profile"
    path = add_profile(team)
    clashing = tool | {"headers": [{"name": "Authorization", "value": "other"}]}
    assert refusal(team.post("/tools", clashing)) == "header_refused"
    team.add_tool(tool)
    ok(team.patch(path, {"auth": {"kind": "wsse", "username": "u", "password": "p"}}))
    assert "only with SOAP" in check_stock(team)["message"]


def test_the_secret_is_kept_until_it_would_go_somewhere_new(team, shop):
    path = add_profile(team)
    team.add_stock(auth=BY_NAME)
    shown = ok(team.get(path))
    ok(team.patch(path, shown))
    ok(team.patch(path, {"auth": {"token": ""}}))
    check_stock(team)
    assert shop.received[-1].headers["authorization"] == f"Bearer {TOKEN}"

    wider = {"hosts": [shop.url, "api.shop.example"]}
    assert refusal(team.patch(path, wider)) == "missing_secret"
    assert refusal(team.patch(path, shown | wider)) == "missing_secret"
    assert len(ok(team.patch(path, wider | {"auth": {"token": TOKEN}}))["hosts"]) == 2


def test_the_secret_never_comes_out(team, shop):
    path = add_profile(team)
    tool = team.add_stock(auth=BY_NAME)
    shop.on("GET", "/stock/*", lambda request: {"echo": request.headers["authorization"]})
    ok(team.patch(path, {"auth": {"token": TOKEN + "-2"}}))
    trial = {"tool": tool, "arguments": {"code": "A"}}
    entries = AuditEntry.objects.filter(workspace=team.workspace, subject_kind="auth profile")
    seen = [
        team.get("/auth-profiles").text,
        ok(team.post("/tools/preview", trial))["headers"]["Authorization"],
        ok(team.post("/tools/test", trial)),
        check_stock(team),
        list(entries.values()),
        team.signed_in().get(f"/admin/tools/authprofile/{path[15:]}/change/").text,
    ]
    assert sorted(entry.action for entry in entries) == ["changed", "created"]
    assert TOKEN not in str(seen)


def test_rotating_the_secret_voids_no_card(team, shop):
    path = add_profile(team)
    team.add_refund(auth=BY_NAME)
    card = team.ask_refund()
    ok(team.patch(path, {"auth": {"token": "the-next-token-0123"}}))
    ok(team.approve(card))
    assert [r.headers["authorization"] for r in shop.received] == ["Bearer the-next-token-0123"]


def test_another_way_to_sign_in_voids_cards(team):
    path = add_profile(team)
    team.add_refund(auth=BY_NAME)
    card = team.ask_refund()
    ok(team.patch(path, {"auth": {"kind": "header", "name": "X-Key", "value": TOKEN}}))
    assert [each["id"] for each in team.all("/approvals", status="voided")] == [card]


def test_a_profile_in_use_keeps_its_name_and_stays(team):
    path = add_profile(team)
    tool = team.add_stock(auth=BY_NAME)
    team.add_refund(body={"template": {"profile": "Shop"}})
    for refused in (team.patch(path, {"name": "Store"}), team.delete(path)):
        assert "use it: “Check stock”." in ok(refused, 409)["detail"]
    ok(team.delete(f"/tools/{tool['id']}"), 204)
    ok(team.patch(path, {"name": "Store"}))
    ok(team.delete(path), 204)
    assert team.all("/auth-profiles") == []


def test_a_profile_that_one_environment_uses_stays_too(team):
    path = add_profile(team)
    team.add_stock(environment_settings={"staging": {"profile": "shop"}})
    assert refusal(team.delete(path), 409) == "profile_in_use"


def test_profiles_are_for_the_workspaces_own_admins(team, new_team, shop):
    path, stranger = add_profile(team), new_team()
    profile_id = ok(team.get(path))["id"]
    page = f"/admin/tools/authprofile/{profile_id}"
    for response in (
        stranger.get(path),
        stranger.patch(path, {}),
        stranger.delete(path),
        stranger.get(f"{path}/connection"),
        stranger.signed_in().get(f"{page}/change/"),
        stranger.signed_in().post(f"{page}/delete/"),
    ):
        assert response.status_code == 404
    borrowing = stock_tool(shop, auth=BY_NAME | {"profile": profile_id})
    assert refusal(stranger.post("/tools", borrowing)) == "unknown_profile"
    assert team.new_key("call", "read").get(path).status_code == 403
    assert team.signed_in(team.new_member()).get(f"{page}/change/").status_code == 403
