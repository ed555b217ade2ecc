"""Agents over REST: the rules, who may, and what attaching means."""

import pytest

from tests.support.api import ok, refusal
from tests.support.fake_model import use


def test_an_agent_is_created_changed_in_part_and_deleted(team):
    team.add_stock()
    made = ok(team.post("/agents", {"slug": "sales", "tools": ["check STOCK"]}), 201)
    assert (made["name"], made["tools"], made["environment"]) == ("sales", ["Check stock"], "prod")

    changed = ok(team.patch("/agents/sales", {"sector": " Big  Shops", "instructions": "a\r\nb"}))

    assert changed == made | {"sector": "big shops", "instructions": "a\nb", "revision": 2}
    assert ok(team.patch("/agents/sales", changed)) == changed
    assert [agent["slug"] for agent in team.all("/agents")].count("sales") == 1
    ok(team.delete("/agents/sales"), 204)
    ok(team.get("/agents/sales"), 404)


@pytest.mark.parametrize(
    ("body", "code", "field"),
    [
        ({"slug": "default"}, "name_taken", "slug"),
        ({"slug": "a b"}, "invalid", "slug"),
        ({"slug": "a", "tools": ["Nope"]}, "unknown_tool", "tools.0"),
        ({"slug": "a", "environment": "live"}, "invalid", "environment"),
        ({"slug": "a", "wait_message": " "}, "invalid", "wait_message"),
        ({"slug": "a", "instructions": "x" * 20_001}, "invalid", "instructions"),
        ({"slug": "a", "name": "\0"}, "invalid", "name"),
    ],
)
def test_a_bad_agent_is_refused_by_field(team, body, code, field):
    error = ok(team.post("/agents", body), 400)
    assert (error["code"], list(error["fields"])) == (code, [field])
    assert len(team.all("/agents")) == 1


def test_the_default_agent_stays(team):
    assert refusal(team.delete("/agents/default")) == "default_agent"
    assert refusal(team.patch("/agents/default", {"slug": "other"})) == "default_agent"


def test_a_stale_change_is_refused(team):
    ok(team.patch("/agents/default", {"name": "First", "revision": 1}))
    assert refusal(team.patch("/agents/default", {"name": "Late", "revision": 1}), 409) == "stale"


def test_only_a_configuring_key_of_the_same_workspace_gets_in(team, new_team):
    ok(team.post("/agents", {"slug": "sales"}), 201)
    weak, outsider = team.new_key("converse", "call", "decide", "read"), new_team()
    text = {"text": "name: Mine"}
    for api, status in [(weak, 403), (outsider, 404)]:
        ok(api.get("/agents/sales"), status)
        ok(api.patch("/agents/sales", {"name": "Mine"}), status)
        ok(api.get("/agents/sales/definition"), status)
        ok(api.put("/agents/sales/definition", text), status)
        ok(api.post("/agents/sales/compile", text), status)
        ok(api.delete("/agents/sales"), status)
    ok(weak.get("/configuration"), 403)
    ok(weak.post("/configuration", text), 403)
    team.add_stock()
    assert "sales" not in ok(outsider.get("/configuration"))["text"]
    assert refusal(outsider.patch("/agents/default", {"tools": ["Check stock"]})) == "unknown_tool"


def test_an_agent_can_use_only_its_attached_tools(team, model, shop):
    team.add_stock()
    team.add_refund(mode="immediate")
    ok(team.post("/agents", {"slug": "sales", "tools": ["Check stock"]}), 201)
    model.will(use("refund", {"order": "1", "amount": 5}))

    team.say("Refund me", agent="sales")

    assert model.offered() == ["check_stock"]
    assert "tool_unavailable" in model.results()[0]
    assert shop.received == []


@pytest.mark.parametrize(
    "detach",
    [
        lambda team: team.patch("/agents/default", {"tools": []}),
        lambda team: team.put("/agents/default/definition", {"text": "name: A\ntools:\n"}),
        lambda team: team.post("/configuration", {"text": "agents: {default: {name: A}}"}),
    ],
)
def test_detaching_voids_the_waiting_card(team, shop, detach):
    team.add_refund()
    card = team.ask_refund()
    ok(team.patch("/agents/default", {"tools": ["Refund"], "instructions": "Be kind."}))
    assert [one["id"] for one in team.all("/approvals", status="pending")] == [card]

    ok(detach(team))

    assert [one["id"] for one in team.all("/approvals", status="voided")] == [card]
    ok(team.approve(card), 409)
    assert shop.received == []
