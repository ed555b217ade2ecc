import html
import json
import re
from datetime import UTC, datetime

import pytest

from apps.workspaces import audit
from apps.workspaces.access import Actor
from apps.workspaces.models import AuditEntry, Membership
from tests.support.api import Api, ok, refusal
from tests.support.people_pages import shown


def limits(team):
    return ok(team.get("/workspace"))["limits"]


def test_a_key_changes_the_name_and_zone_but_not_the_limits(team):
    shown_before = ok(team.get("/workspace"))
    changed = ok(team.patch("/workspace", shown_before | {"time_zone": " america/new york "}))
    assert changed == shown_before | {"time_zone": "America/New_York"}

    for zone in "Mars/Base", "../../etc/passwd", "":
        assert "time_zone" in ok(team.patch("/workspace", {"time_zone": zone}), 400)["fields"]
    assert refusal(team.patch("/workspace", {"limits": {"tools": 11}}), 403) == "owners_only"


def test_only_an_owner_changes_limits_and_only_up_to_the_ceiling(team, visitor):
    owner = visitor(team.owner)
    visitor(team.new_member("admin")).post("/admin/settings/", limits="", tools=20)
    refused = owner.post("/admin/settings/", limits="", tools=65, steps=7)
    assert "from 1 to 64" in refused.text
    assert 'value="7"' in refused.text
    assert (limits(team)["tools"], limits(team)["steps"]) == (10, 4)

    owner.post("/admin/settings/", limits="", tools=1, steps=16)
    team.add_stock()
    assert limits(team)["steps"] == 16
    second = {**team.all("/tools")[0], "name": "Second"}
    assert refusal(team.post("/tools", second)) == "tool_limit"

    owner.post("/admin/settings/", limits="", tools="")
    assert limits(team)["tools"] == 10


def test_pages_and_date_filters_use_the_workspace_s_zone(team, visitor):
    moment = datetime(2026, 3, 1, 20, 30, tzinfo=UTC)
    AuditEntry.objects.filter(workspace=team.workspace).update(created_at=moment)
    owner = visitor(team.owner)
    assert "1 Mar 2026, 20:30" in owner.get("/admin/history/").text

    owner.post("/admin/settings/", name="Toko", time_zone="Asia/Jakarta")

    assert "2 Mar 2026, 03:30" in owner.get("/admin/history/").text
    assert team.all("/audit", until="2026-03-01") == []
    assert len(team.all("/audit", since="2026-03-02", until="2026-03-02")) == 3
    assert len(team.all("/audit", since="0001-01-01", until="9999-12-31")) == 4


def test_history_says_what_changed_field_by_field_without_secrets(team, visitor):
    tool = team.add_stock(auth={"kind": "bearer", "token": "very-secret-token"})
    parameters = [tool["parameters"][0] | {"description": "<b>The code</b>"}]
    ok(team.patch(f"/tools/{tool['id']}", {"parameters": parameters}))

    changed, created = team.all("/audit", kind="tool", subject=tool["id"], search="STOCK")
    expected = {
        "field": "parameters.code.description",
        "before": "code",
        "after": "<b>The code</b>",
    }
    assert expected in changed["changes"]
    assert (created["actor"], created["action"]) == ("All (API key)", "created")
    page = visitor(team.owner).get("/admin/history/", params={"kind": "tool"}).text
    assert "&lt;b&gt;The code" in page
    assert "very-secret" not in page + team.get("/audit").text


def test_history_is_paged(team, visitor):
    for _ in range(110):
        audit.record(Actor.operator(team.workspace), "checked", team.workspace)
    first = ok(team.get("/audit"))
    second = ok(team.get(first["next"]))
    ids = [entry["id"] for entry in first["results"] + second["results"]]
    assert (len(set(ids)), second["next"]) == (113, None)
    assert "Older changes" in visitor(team.owner).get("/admin/history/").text


@pytest.mark.parametrize("query", ["cursor=x", "cursor=" + "9" * 30, "since=soon", "search=%00"])
def test_a_bad_filter_is_no_failure(team, visitor, query):
    assert team.get(f"/audit?{query}").status_code in (400, 404)
    assert visitor(team.owner).get(f"/admin/history/?{query}").status_code in (200, 404)


def test_a_key_is_shown_once_with_its_mcp_settings_and_can_be_revoked(team, visitor):
    owner = visitor(team.owner)
    form = {"name": "Bot", "scopes": ["call"], "environment": "dev", "sector": " Sales "}
    page = owner.post("/admin/keys/new/", customer="42", **form)
    secret = shown(page, "secret")
    server = json.loads(html.unescape(shown(page, "mcp")))["mcpServers"]["konektor"]
    stored = team.all("/keys")[0]

    assert server["url"] == f"{team.url}/mcp"
    assert server["headers"] == {"Authorization": f"Bearer {secret}"}
    assert "no-store" in page.headers["cache-control"]
    assert (stored["sector"], stored["customer"]) == ("sales", {"id": "42"})
    listed = owner.get("/admin/keys/").text
    assert secret not in listed + owner.get("/admin/history/").text
    assert f"••••{secret[-4:]}" in listed

    api = Api(team.url, secret)
    ok(api.get("/tools"))
    assert refusal(api.post("/keys", {"name": "Out", "scopes": ["call"]}), 403) == "missing_scope"
    owner.post(f"/admin/keys/{stored['id']}/revoke/")
    assert api.get("/tools").status_code == 401
    api.http.close()


def test_a_refused_key_form_keeps_what_was_typed(team, visitor):
    page = visitor(team.owner).post("/admin/keys/new/", name="Bot", environment="dev", customer="{")
    for text in "Tick at least one", "cannot be read as JSON", 'value="Bot"':
        assert text in page.text


def test_a_key_grants_only_scopes_that_it_holds(team):
    answer = team.new_key("configure").post("/keys", {"name": "More", "scopes": ["decide"]})
    assert refusal(answer, 403) == "missing_scope"


@pytest.fixture
def other(team, new_team):
    """A second workspace of the same owner."""
    second = new_team()
    Membership.objects.create(workspace=second.workspace, user=team.owner, role="admin")
    return second


def test_a_link_selects_its_workspace_but_a_background_request_does_not(team, other, visitor):
    other.add_stock()
    owner, address = visitor(team.owner), f"/admin/tools/tool/?workspace={other.slug}"

    assert "Check stock" in owner.get(address, headers={"Sec-Fetch-Mode": "cors"}).text
    assert "Check stock" not in owner.get("/admin/tools/tool/").text
    assert "Check stock" in owner.get(address).text
    assert "Check stock" in owner.get("/admin/tools/tool/").text


def test_a_form_is_refused_after_a_switch_and_works_after_the_switch_back(team, other, visitor):
    owner = visitor(team.owner)
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)', owner.get("/admin/settings/").text)[1]
    form = {"csrfmiddlewaretoken": token, "name": "Renamed", "time_zone": "UTC"}

    owner.get(f"/admin/?workspace={other.slug}")
    assert owner.post("/admin/settings/", **form).status_code == 403
    owner.get(f"/admin/?workspace={team.slug}")
    assert owner.post("/admin/settings/", **form).status_code == 302

    assert [ok(each.get("/workspace"))["name"] for each in (team, other)] == [
        "Renamed",
        "Test shop",
    ]


def test_a_form_is_not_saved_elsewhere_after_its_author_is_removed(team, other, visitor):
    owner = visitor(team.owner)
    owner.get(f"/admin/settings/?workspace={other.slug}")
    Membership.objects.get(workspace=other.workspace, user=team.owner).delete()

    assert owner.post("/admin/settings/", name="Wrong", time_zone="UTC").status_code == 403
    assert ok(team.get("/workspace"))["name"] == "Test shop"


def test_new_workspaces_get_slugs_of_their_own(team, visitor):
    owner = visitor(team.owner)
    for name in "咖啡", "咖啡", team.slug:
        assert owner.post("/admin/new-workspace/", name=name).status_code == 302
    assert team.owner.memberships.filter(role="owner").count() == 4
