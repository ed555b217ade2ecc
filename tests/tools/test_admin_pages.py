import uuid

import lxml.html
import pytest

from apps.agents.models import ModelConnection
from tests.support.api import http_client, ok
from tests.support.http_server import Reply
from tests.support.tool_form import TOOLS, ToolForm, text_of

OWN_PAGES = ("change/", "history/", "delete/", "switch/?to=off", "reset/")
TOKEN = "token-0123456789-wxyz"


def stored(team, tool):
    return ok(team.get(f"/tools/{tool['id']}"))


def restore_oldest(client, tool):
    url = f"{TOOLS}{tool['id']}/history/"
    page = lxml.html.fromstring(client.get(url).text)
    button = page.xpath("//button[@name='entry']")[-1]
    fields = dict(button.getparent().form_values()) | {"entry": button.get("value")}
    return lambda: client.post(url, data=fields, follow_redirects=True)


def test_members_and_visitors_reach_no_tool_page(team):
    tool = team.add_stock()
    pages = [TOOLS, f"{TOOLS}add/", *(f"{TOOLS}{tool['id']}/{page}" for page in OWN_PAGES)]
    member = team.signed_in(team.new_member())
    with http_client(team.url) as visitor:
        for page in pages:
            assert (member.get(page).status_code, member.post(page).status_code) == (403, 403)
            assert "/admin/login/" in visitor.get(page).headers["location"]
    assert stored(team, tool) == tool
    assert team.signed_in(team.new_member("admin")).get(pages[2]).status_code == 200


def test_another_workspaces_tool_is_a_missing_one(team, new_team):
    tool, outsider = team.add_stock(), new_team().signed_in()
    for tool_id in (tool["id"], uuid.uuid4(), "nonsense"):
        for page in OWN_PAGES:
            url = f"{TOOLS}{tool_id}/{page}"
            assert (outsider.get(url).status_code, outsider.post(url).status_code) == (404, 404)
    assert "Check stock" not in outsider.get(TOOLS).text
    assert stored(team, tool) == tool


def test_only_a_post_with_its_token_changes_a_tool(team):
    tool, client = team.add_stock(), team.signed_in()
    del client.headers["X-CSRFToken"]
    for page in OWN_PAGES:
        client.get(f"{TOOLS}{tool['id']}/{page}")
        assert client.post(f"{TOOLS}{tool['id']}/{page}").status_code == 403
    assert stored(team, tool) == tool


def test_the_list_counts_and_marks_tools(team, shop):
    team.set_limits(tools=12)
    team.add_stock(name="<b>Stock</b>")
    team.add_refund()
    team.add_refund(name="Note", mode="immediate")
    page = team.signed_in().get(TOOLS).text
    rows = [" ".join(li.text_content().split()) for li in lxml.html.fromstring(page).xpath(
        "//ul[contains(@class, 't-list')]/li"
    )]  # fmt: skip
    assert "3 of 12 tools" in page
    assert rows == [
        f"<b>Stock</b> Check the stock of one product. GET {shop.address} Read",
        f"Note Refund an order. POST {shop.address} Writes without approval",
        f"Refund Refund an order. POST {shop.address} Needs approval",
    ]


@pytest.mark.parametrize(
    ("connection", "warnings"),
    [
        ({"supports_tools": None}, []),
        ({"supports_tools": True}, []),
        ({"supports_tools": False}, ["cannot use tools"]),
        ({"name": ""}, ["No Replies model"]),
    ],
)
def test_the_list_warns_of_a_model_that_will_not_use_tools(team, connection, warnings):
    ModelConnection.objects.filter(workspace=team.workspace).update(**connection)
    page = team.signed_in().get(TOOLS).text
    assert [text for text in ("cannot use tools", "No Replies model") if text in page] == warnings


def test_an_open_breaker_shows_and_is_reset(team, shop):
    tool, client = team.add_stock(circuit_breaker={"failure_threshold": 1}), team.signed_in()
    shop.on("GET", "/stock/*", Reply("down", 503))
    team.call("Check stock", {"code": "A"})
    assert "Breaker: resting" in client.get(TOOLS).text
    assert "Reset the breaker" in ToolForm(client, tool).html
    page = client.post(f"{TOOLS}{tool['id']}/reset/", follow_redirects=True)
    assert "Breaker: healthy" in page.text
    assert stored(team, tool)["circuit"] == "closed"


def test_deleting_asks_first_and_voids_waiting_cards(team):
    tool, client = team.add_refund(), team.signed_in()
    card = team.ask_refund()
    assert "Delete “Refund”?" in client.get(f"{TOOLS}{tool['id']}/delete/").text
    client.post(f"{TOOLS}{tool['id']}/delete/")
    assert team.all("/tools") == []
    assert ok(team.get(f"/approvals/{card}"))["status"] == "voided"


def test_a_tool_that_another_needs_is_not_deleted(team):
    stock = team.add_stock()
    team.add_refund(lookup={"tool": "Check stock", "arguments": {"code": "order"}})
    assert "“Refund”" in team.signed_in().post(f"{TOOLS}{stock['id']}/delete/").text
    assert stored(team, stock) == stock


def test_history_names_who_changed_what_and_restores_it(team):
    tool, client = team.add_stock(auth={"kind": "bearer", "token": TOKEN}), team.signed_in()
    changes = {"timeout_ms": "2,500", "parameters.0.type": "integer", "auth.token": TOKEN + "2"}
    ToolForm(client, tool).save(changes)
    page = client.get(f"{TOOLS}{tool['id']}/history/").text
    cells = [[td.text for td in tr] for tr in lxml.html.fromstring(page).xpath("//tbody/tr")]
    assert cells == [
        ["Parameter “code”: Type", "Text", "Whole number"],
        ["Timeout (ms)", "10000", "2500"],
        ["Secret: Token", "–", "A new one was entered"],
    ]
    assert f"{team.owner.email} changed this tool" in text_of(page)
    assert TOKEN not in page

    assert "Restored revision 1." in restore_oldest(client, tool)().text
    assert stored(team, tool) | {"auth": None} == tool | {"auth": None, "revision": 3}


def test_a_restore_over_someone_elses_change_is_refused(team):
    tool, client = team.add_stock(), team.signed_in()
    team.patch(f"/tools/{tool['id']}", {"description": "Second"})
    restore = restore_oldest(client, tool)
    team.patch(f"/tools/{tool['id']}", {"description": "Third"})
    assert "Someone else has changed this tool" in restore().text
    assert stored(team, tool)["description"] == "Third"


def test_restoring_another_address_opens_the_form_to_ask_for_the_secret(team):
    tool, client = team.add_stock(auth={"kind": "bearer", "token": TOKEN}), team.signed_in()
    moved = {"url": "https://api.shop.example/{code}", "auth": {"token": "another-token-0000"}}
    ok(team.patch(f"/tools/{tool['id']}", moved))
    opened = restore_oldest(client, tool)()
    assert "enter this secret again" in opened.text
    assert "Stored as" not in opened.text

    form = ToolForm(client, url=str(opened.url))
    assert list(form.problems("save")) == ["auth.token"]
    form.save({"auth.token": TOKEN})
    assert stored(team, tool) == tool | {"revision": 3}


def test_only_the_tools_own_revisions_can_be_restored(team):
    stock, refund, client = team.add_stock(), team.add_refund(), team.signed_in()
    team.patch(f"/tools/{refund['id']}", {"description": "Second"})
    page = lxml.html.fromstring(client.get(f"{TOOLS}{refund['id']}/history/").text)
    for entry in (page.xpath("//button[@name='entry']/@value")[0], "x", "9" * 30):
        url = f"{TOOLS}{stock['id']}/"
        assert client.post(f"{url}history/", data={"entry": entry}).status_code == 404
        assert client.get(f"{url}change/?restore={entry}").status_code == 404
