"""Past the day's budget, no model is asked and the team takes over."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F

from apps.inbox.intake import accept_message
from apps.inbox.models import Channel, Conversation, Spending
from apps.workspaces.revisions import current_workspace
from tests.support.api import ok, refusal
from tests.support.fake_model import use
from tests.support.http_server import Reply
from tests.support.inbox import Page, address_of
from tests.support.waiting import eventually


def visitor_says(team, name):
    """The status that the visitor's conversation comes to."""
    with transaction.atomic():
        accept_message(current_workspace(team.workspace.pk), name, "Hi", channel=Channel.WIDGET)
    its = Conversation.objects.filter(workspace=team.workspace, name=name)
    return eventually(its.exclude(status="working").first).status


def test_the_widget_has_a_budget_by_default_which_starts_again_each_day(team, model):
    usage = {"prompt_tokens": 1_999_999, "completion_tokens": 1}
    model.will(Reply({"choices": [{"message": {"content": "Hello"}}], "usage": usage}))

    assert [visitor_says(team, name) for name in "ab"] == ["answered", "handed_over"]

    assert len(model.asked) == 1
    page = Page(team.signed_in(), address_of(team, "b")).text
    assert "budget of 2,000,000 tokens a day is used up" in page
    assert "I am passing this to our team." in page
    assert "2,000,000 of 2,000,000 tokens" in team.signed_in().get("/admin/settings/").text
    assert team.say("Not through the widget")["status"] == "answered"

    Spending.objects.filter(workspace=team.workspace).update(since=F("since") - timedelta(1))
    assert visitor_says(team, "c") == "answered"
    assert ok(team.get("/budget"))["today"]["widget_tokens"] == 110


def test_tokens_are_estimated_where_the_server_counts_none(team, model):
    ok(team.patch("/budget", {"widget_tokens": 50}))
    model.will(Reply({"choices": [{"message": {"content": "Hello"}}]}))

    assert [visitor_says(team, name) for name in "ab"] == ["answered", "handed_over"]
    assert ok(team.get("/budget"))["today"]["calls_without_cost"] == 1


def test_dollars_cover_everything_count_the_whole_day_and_stop_a_reply_midway(team, model):
    team.add_stock()
    team.say("Before there was a limit")
    ok(team.patch("/budget", {"dollars": 0.0015}))
    model.will(use("check_stock", {"code": "A"}))

    assert team.say("Stock?")["status"] == "handed_over"

    assert refusal(team.post("/conversations/c1/suggestion"), 409) == "budget_spent"
    assert team.say("Hello", "c2")["status"] == "handed_over"
    assert (len(model.asked), ok(team.get("/budget"))["today"]["dollars"]) == (2, 0.002)

    team.signed_in().post("/admin/settings/", data={"budget": "", "dollars": "$1,000.50"})
    assert ok(team.get("/budget"))["dollars"] == 1000.5
    assert team.say("Hello", "c3")["status"] == "answered"


def test_only_an_owner_raises_a_budget(team):
    ok(team.patch("/budget", {"dollars": 5}))

    for more in {"dollars": 6}, {"dollars": None}, {"widget_tokens": 2_000_001}:
        assert refusal(team.patch("/budget", more), 403) == "owners_only"
    for bad in {"dollars": -1}, {"dollars": "nan"}, {"widget_tokens": None}:
        assert refusal(team.patch("/budget", bad)) == "invalid"
    assert ok(team.patch("/budget", ok(team.get("/budget"))))["dollars"] == 5
