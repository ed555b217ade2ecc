"""The home page, and the same figures over REST."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from apps.activity.models import Call
from apps.workspaces.fields import new_id
from tests.support.activity import page_of, past_call, roll_up_now, words
from tests.support.api import ok, refusal
from tests.support.fake_model import use
from tests.support.http_server import Reply
from tests.support.tools import stock_tool
from tests.support.waiting import eventually


def statistics(api, period="24h"):
    return ok(api.get("/statistics", params={"period": period}))


def test_the_figures_are_the_same_before_and_after_they_are_rolled_up(
    team, model, shop, monkeypatch
):
    team.add_stock()
    team.add_refund()
    ok(team.post("/tools/test", {"tool": stock_tool(shop), "arguments": {"code": "A"}}))
    model.will(use("check_stock", {"code": "A"}))
    team.say("Stock?")
    ok(team.post("/conversations/c1/take-over"))
    card = team.ask_refund(conversation="c2")

    before = statistics(team)

    expected = {"calls": 2, "failures": 0, "hand_overs": 1, "tokens": 330, "cost": 0.003}
    assert expected.items() <= before["total"].items()
    assert before["total"]["decision_ms"] is None
    assert before["waiting"] == {"approvals": 1, "unknown": 0, "handed_over": 1, "drafts": 0}
    assert before["quota"] == {"used": 2, "limit": 300}
    roll_up_now(team, monkeypatch)
    eventually(lambda: statistics(team)["total"] == before["total"])

    shop.on("POST", "/refunds", Reply(status=422))
    ok(team.approve(card))
    roll_up_now(team, monkeypatch)
    Call.objects.filter(workspace=team.workspace).delete()

    after = statistics(team, "30d")["total"]
    assert (after["calls"], after["failures"]) == (2, 1)
    assert after["decision_ms"] > 0


def test_percentiles_are_within_a_twentieth(team):
    Call.objects.bulk_create(past_call(team, id=new_id(), duration_ms=n) for n in range(1, 1001))

    def counted():
        total = statistics(team)["total"]
        return total["calls"] == 1000 and total

    total = eventually(counted)
    assert total["latency_ms"] == pytest.approx(500, rel=0.05)
    assert total["latency_p95_ms"] == pytest.approx(950, rel=0.05)


def test_days_begin_at_the_workspaces_midnight(team, monkeypatch):
    zone = ZoneInfo("Asia/Kathmandu")
    ok(team.patch("/workspace", {"time_zone": zone.key}))
    midnight = datetime.combine(timezone.localdate(timezone=zone) - timedelta(3), time(), zone)
    for seconds in (-1, 0, 1, -20 * 86_400):
        past_call(team, midnight + timedelta(seconds=seconds), id=new_id()).save()
    roll_up_now(team, monkeypatch)

    days = {day["start"]: day["calls"] for day in statistics(team, "7d")["series"]}

    assert (len(days), days[midnight.isoformat()], sum(days.values())) == (7, 2, 3)
    assert statistics(team, "30d")["total"]["calls"] == 4
    assert len(statistics(team)["series"]) == 24


def test_the_figures_keep_to_a_workspace_and_its_sectors(team, new_team, monkeypatch):
    for whose, sector in [(team, ""), (team, "sales"), (team, "billing"), (new_team(), "")]:
        past_call(whose, id=new_id(), sector=sector).save()
    sales = team.new_key("read", sector="sales")

    eventually(lambda: statistics(sales)["total"]["calls"] == 2)
    roll_up_now(team, monkeypatch)

    assert [statistics(api)["total"]["calls"] for api in (sales, team)] == [2, 3]
    assert refusal(team.new_key("call").get("/statistics"), 403) == "missing_scope"
    assert refusal(team.get("/statistics?period=1y")) == "invalid"


def test_the_checklist_ticks_itself_and_then_goes(team, shop):
    client = team.signed_in()

    def left():
        return page_of(client, "/admin/").xpath(".//ol/li[not(@class)]//*[@class='k-label']/text()")

    assert len(left()) == 5
    tool = team.add_stock(enabled=False)
    assert left()[0] == "Test it"
    ok(team.post("/tools/test", {"tool": stock_tool(shop), "arguments": {"code": "A"}}))
    assert left()[0] == "Switch it on"
    ok(team.patch(f"/tools/{tool['id']}", {"enabled": True}))
    assert left()[0] == "Try it as a customer"
    team.say("Hi")
    assert left() == ["Invite a teammate"]
    ok(team.post("/invitations", {"email": "mate@example.com", "role": "member"}), 201)
    assert "Set up" not in words(page_of(client, "/admin/"))


def test_a_member_sees_what_waits_and_no_configuration(team):
    team.add_refund()
    team.set_limits(calls_per_hour=1)
    team.ask_refund()
    client = team.signed_in(team.new_member())

    page = page_of(client, "/admin/", period="nonsense")

    assert "Needs approval 1" in words(page)
    assert "used up" in words(page)
    assert "Set up" not in words(page)
    assert {
        client.get(link).status_code for link in page.xpath(".//a/@href[starts-with(., '/')]")
    } == {200}
