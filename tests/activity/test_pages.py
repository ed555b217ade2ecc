"""Activity's list, its filters, and the page of one call."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from apps.activity import finding, tallies
from apps.activity.models import Call
from tests.support.activity import ACTIVITY, listed_calls, page_of, past_call, roll_up_now, words
from tests.support.api import ok
from tests.support.fake_model import use
from tests.support.http_server import Reply
from tests.support.tools import parameter, stock_tool


def call_page(team, call_id, user=None):
    return page_of(team.signed_in(user), f"{ACTIVITY}{call_id}/")


def timeline(page):
    return [words(step.find("div")) for step in page.xpath(".//ol/li")]


@pytest.fixture
def morning(team, model):
    """A read in c1, and in c2 a refund that a member rejected. Gives that member."""
    team.add_stock()
    team.add_refund()
    model.will(use("check_stock", {"code": "KS-1"}))
    team.say("Stock?")
    member, card = team.new_member(), team.ask_refund(conversation="c2")
    ok(team.signed_in(member).post(f"/inbox/cards/{card}/reject", data={"reason": "Shipped"}), 204)
    return member


def test_a_member_sees_values_outcome_duration_and_who_decided(team, morning):
    refund, stock = listed_calls(team.signed_in(morning))

    assert "Code: KS-1 Succeeded" in stock
    assert "s " in stock.partition("Succeeded")[2]
    assert "Amount: 80 Rejected Shipped" in refund
    assert f"Decided by {morning.email}" in refund
    detail = words(call_page(team, team.all("/calls")[0]["id"], morning))
    assert f"Decided by{morning.email}, on " in detail
    assert "ReasonShipped" in detail


@pytest.mark.parametrize("rolled_up", [False, True])
def test_each_filter_finds_its_calls(team, morning, monkeypatch, rolled_up):
    client = team.signed_in()
    if rolled_up:
        roll_up_now(team, monkeypatch)

    def tools(**query):
        return [row.split()[0] for row in listed_calls(client, **query)]

    assert tools(tool="Check stock") == tools(status="succeeded") == ["Check"]
    assert tools(person=morning.email) == tools(conversation=" c2 ") == ["Refund"]
    assert tools(person=team.all("/calls")[0]["caller"]) == ["Refund", "Check"]
    assert tools(tool="Refund", conversation="c1") == tools(conversation="c3") == []
    offered = page_of(client).xpath(".//option/@value")
    assert {"Refund", "Check stock", morning.email} <= set(offered)


def test_a_decision_is_found_though_its_call_was_counted_while_it_waited(team, monkeypatch):
    team.add_refund(rules=[{"when": "true", "then": "two_people"}])
    card, people = team.ask_refund(), [team.new_member(), team.new_member()]
    roll_up_now(team, monkeypatch)
    for person in people:
        team.signed_in(person).post(f"/inbox/cards/{card}/approve", data={"version": 1})
    ok(team.get(f"/calls/{team.all('/calls')[0]['id']}", headers={"Prefer": "wait=20"}))
    roll_up_now(team, monkeypatch)

    client = team.signed_in()
    assert [len(listed_calls(client, person=person.email)) for person in people] == [1, 1]


def test_days_are_those_of_the_workspace(team):
    ok(team.patch("/workspace", {"time_zone": "Asia/Jakarta"}))
    midnight = datetime(2025, 3, 9, 17, tzinfo=UTC)
    past_call(team, midnight - timedelta(seconds=1), tool_name="Late").save()
    past_call(team, midnight, tool_name="Early").save()
    client = team.signed_in()

    [early] = listed_calls(client, since="2025-03-10")
    [late] = listed_calls(client, until="2025-03-09")

    assert (early[:5], late[:4]) == ("Early", "Late")
    assert "10 Mar 2025, 00:00" in early
    assert len(listed_calls(client, since="0001-01-01", until="9999-12-31")) == 2


@pytest.mark.parametrize(
    ("query", "problem"),
    [
        ({"since": "soon"}, "valid date"),
        ({"status": "fine"}, "valid choice"),
        ({"conversation": "a\x00"}, "Null characters"),
        ({"since": "2025-02-02", "until": "2025-02-01"}, "not before"),
    ],
)
def test_a_bad_filter_is_explained(team, query, problem):
    client = team.signed_in()
    assert problem in words(page_of(client, **query))
    assert problem in words(page_of(client, f"{ACTIVITY}export/", **query))


@pytest.mark.parametrize("hurried", [False, True])
def test_pages_lead_to_every_match_once(team, monkeypatch, hurried):
    now = timezone.now()
    Call.objects.bulk_create(
        past_call(team, now - timedelta(hours=n), sector="ab"[n % 2], arguments={"n": n})
        for n in range(140)
    )
    monkeypatch.setattr(finding, "WINDOW", 7)
    monkeypatch.setattr(finding, "SEARCH_SECONDS", 0 if hurried else 60)
    client, found, links = team.signed_in(team.new_member(sectors=["a"])), [], [""]

    while links:
        page = page_of(client, ACTIVITY + links[0])
        found += page.xpath(".//tbody/tr/td[1]/p/text()")
        links = page.xpath(".//a[@rel='next']/@href")
        assert ("Look further back" in words(page)) == (hurried and bool(links))

    assert found == [f"N: {n}" for n in range(0, 140, 2)]


def test_a_name_is_followed_through_months_of_sightings(team, monkeypatch):
    start = timezone.now() - timedelta(days=300)
    calls = Call.objects.bulk_create(
        past_call(
            team,
            start - timedelta(minutes=20 * n + 600 * (n // 7)),
            tool_name=f"Tool {n % 2}",
            sector="abc"[n % 3],
            arguments={"n": n},
        )
        for n in range(320)
    )
    team.add_stock()
    with transaction.atomic():  # As the sweep would have done at the time.
        tallies.note_sightings(calls)
    ok(team.call("Check stock", {"code": "A"}))
    roll_up_now(team, monkeypatch)

    exported = team.signed_in().get(f"{ACTIVITY}export/", params={"tool": "Tool 1"}).text

    assert re.findall(r'"n"":(\d+)', exported) == [str(n) for n in range(1, 320, 2)]


def test_other_sectors_and_workspaces_look_missing(team, new_team):
    hidden = past_call(team, sector="billing", tool_name="Payout")
    foreign = past_call(new_team())
    Call.objects.bulk_create([hidden, foreign, past_call(team)])
    client = team.signed_in(team.new_member(sectors=["sales"]))

    assert len(listed_calls(client)) == 1
    assert "Payout" not in client.get(ACTIVITY).text + client.get(f"{ACTIVITY}export/").text
    for key in (hidden.pk, foreign.pk, "nonsense"):
        assert client.get(f"{ACTIVITY}{key}/").status_code == 404
    assert client.get(ACTIVITY, params={"before": "x"}).status_code == 404


def test_sensitive_values_stay_masked_and_text_stays_text(team, shop):
    team.add_stock(parameters=[parameter("code"), parameter("pin", sensitive=True)])
    shop.on("GET", "/stock/*", {"card": "4242 4242 4242 4242", "name": "<b>Bold</b>"})
    call = ok(team.call("Check stock", {"code": "<i>A", "pin": "hush-hush"}))
    client = team.signed_in()

    for address in (ACTIVITY, f"{ACTIVITY}{call['id']}/", f"{ACTIVITY}export/"):
        text = client.get(address).text
        assert "hush-hush" not in text
        assert "4242 4242" not in text
    detail = words(call_page(team, call["id"]))
    assert "<i>A" in detail
    assert "<b>Bold</b>" in detail


def test_a_test_is_labelled(team, shop):
    ok(team.post("/tools/test", {"tool": stock_tool(shop), "arguments": {"code": "A"}}))

    assert listed_calls(team.signed_in())[0].startswith("Check stock Test Code: A")


def test_the_timeline_holds_one_reply_from_its_first_step_to_its_answer(team, model):
    team.add_stock()
    team.add_refund()
    model.will(use("check_stock", {"code": "EARLIER"}))
    team.say("Stock?")
    model.will(use("check_stock", {"code": "A"}))
    ok(team.approve(team.ask_refund()))
    team.say("Thanks")

    page = call_page(team, team.all("/calls")[0]["id"])

    step = "100 tokens in, 10 out · $0.0010"
    assert timeline(page) == [
        f"The model chose tools {step}",
        "Check stock Succeeded Code: A",
        f"The model chose tools {step}",
        "Refund waited for a decision Approved by All (API key)",
        "Refund Succeeded Order: 1002, Amount: 80",
        f"The model answered {step}",
    ]
    assert "330 tokens · $0.0030" in words(page)
    client = team.signed_in()
    for link in page.xpath(".//a/@href"):
        assert client.get(link).status_code == 200


def test_a_call_that_was_sent_again_names_who_settled_and_what_it_follows(team, shop):
    team.add_refund(mode="immediate")
    shop.on("POST", "/refunds", Reply(status=503))
    first = ok(team.call("Refund", {"order": "7", "amount": 5}))["id"]
    assert "Settle it" in words(call_page(team, first))

    judge = team.new_key("decide", name="Judge")
    second = ok(judge.post(f"/calls/{first}/settle", {"verdict": "send_again"}))["id"]

    assert "Settled byJudge (API key), on" in words(call_page(team, first))
    assert f"{ACTIVITY}{first}/" in call_page(team, second).xpath(".//dd/a/@href")


def test_a_code_tool_lists_the_calls_that_it_made(team):
    team.add_stock()
    code = "def run():\n    return call_tool('Check stock', {'code': 'A'})"
    team.add_tool({"name": "Script", "enabled": True, "code": code})

    page = call_page(team, ok(team.call("Script"))["id"])

    [link] = page.xpath(".//tbody//a/@href")
    assert "Made forScript" in words(page_of(team.signed_in(), link))
