"""The agent pages, without a browser."""

from apps.agents.models import SETTINGS, Agent
from tests.support.api import ok

LIST = "/admin/agents/agent/"


def address(team, slug="default"):
    return f"{LIST}{Agent.objects.get(workspace=team.workspace, slug=slug).pk}/"


def form_of(team, **changes):
    agent = ok(team.get("/agents/default"))
    return {name: agent[name] for name in [*SETTINGS, "revision"]} | changes


def test_members_and_outsiders_are_kept_out(team, new_team):
    tabs = ["change", "tools", "definition", "definition/compile", "history", "delete"]
    pages = [f"{address(team)}{tab}/" for tab in tabs]
    member, outsider = team.signed_in(team.new_member()), new_team().signed_in()
    for page in [*pages, LIST, "/admin/configuration/", "/admin/configuration/download/"]:
        assert (member.get(page).status_code, member.post(page).status_code) == (403, 403)
    for page in pages:
        assert (outsider.get(page).status_code, outsider.post(page).status_code) == (404, 404)


def test_another_workspaces_tool_cannot_be_attached_or_inserted(team, new_team):
    theirs, client = new_team().add_stock()["id"], team.signed_in()
    team.add_stock()
    ok(team.patch("/agents/default", {"tools": []}))
    client.post(f"{address(team)}tools/", data={"attach": theirs})
    assert ok(team.get("/agents/default"))["tools"] == []
    inserted = client.post(f"{address(team)}definition/insert/", data={"tool": theirs})
    assert inserted.status_code == 404


def test_an_agent_is_added_shows_its_history_and_is_deleted(team):
    client = team.signed_in(team.new_member("admin"))
    for _ in range(2):
        assert client.post(f"{LIST}add/", data=form_of(team, name="销售")).status_code == 302
    assert {agent["slug"] for agent in team.all("/agents")} == {"default", "agent", "agent-2"}
    assert "销售" in client.get(f"{address(team, 'agent')}history/", follow_redirects=True).text

    for slug in ["agent", "default"]:
        client.post(f"{address(team, slug)}delete/")

    assert {agent["slug"] for agent in team.all("/agents")} == {"default", "agent-2"}


def test_a_refused_save_keeps_what_was_typed(team):
    client, page = team.signed_in(), f"{address(team)}change/"
    typed = form_of(team, instructions="<b>Mine</b>")
    too_long = client.post(page, data=typed | {"name": "x" * 101})
    assert too_long.status_code == 400 and "&lt;b&gt;Mine" in too_long.text
    ok(team.patch("/agents/default", {"name": "Theirs"}))

    stale = client.post(page, data=typed)

    assert stale.status_code == 409 and "&lt;b&gt;Mine" in stale.text
    assert 'name="revision" value="1"' in stale.text
    assert ok(team.get("/agents/default"))["instructions"] == ""
    assert client.post(page, data=typed | {"overwrite": 2}).status_code == 302
    assert ok(team.get("/agents/default"))["instructions"] == "<b>Mine</b>"


def test_the_tools_page_says_why_a_tool_is_not_offered(team):
    team.add_stock(enabled=False, environments=["dev"], sectors=["billing"])
    team.add_refund()
    text = team.signed_in().get(f"{address(team)}tools/").text
    assert text.count("Not offered.") == 1 and "Needs approval" in text
    for reason in ["switched off", "only in Development", "kept to billing"]:
        assert reason in text
