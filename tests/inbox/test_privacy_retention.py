"""Deleting what has been finished for long enough."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.activity.models import Call
from apps.inbox.models import Conversation
from apps.inbox.privacy import retention
from apps.inbox.privacy.retention import retention_days
from tests.support.activity import past_call
from tests.support.api import ok
from tests.support.fake_model import use
from tests.support.waiting import eventually

PAGE = "/admin/customer-data/"


def keep(client, days):
    return client.post(PAGE, data={"do": "keep", "days": days, "confirm": days})


def test_only_what_is_finished_and_old_is_deleted(team, new_team, model, monkeypatch):
    monkeypatch.setattr(retention, "CONVERSATIONS_AT_ONCE", 1)
    monkeypatch.setattr(retention, "CALLS_AT_ONCE", 2)
    neighbour, long_ago = new_team(), timezone.now() - timedelta(days=31)
    team.add_stock()
    team.add_refund(mode="draft_only")
    model.will(use("refund", {"order": "1", "amount": 5}))
    team.say("A refund", "has a draft")
    for name in ("answered", "closed", "handed over", "goes on"):
        model.will(use("check_stock", {"code": "A"}))
        team.say("Stock?", name)
    ok(team.post("/conversations/closed/close"))
    ok(team.post("/conversations/handed over/take-over"))
    neighbour.say("Hi")
    ours = {"workspace__in": [team.workspace, neighbour.workspace]}
    Conversation.objects.filter(**ours).exclude(name="goes on").update(updated_at=long_ago)
    Call.objects.filter(**ours, status="succeeded").update(finished_at=long_ago)
    code = past_call(team, long_ago, tool_name="paused code", status="waiting")
    last = past_call(team, long_ago + timedelta(hours=1), tool_name="old")
    Call.objects.bulk_create(
        [
            code,
            past_call(team, long_ago, tool_name="its step", parent_id=code.pk),
            past_call(team, long_ago, tool_name="in doubt", status="unknown"),
            past_call(team, long_ago, tool_name="just ended", finished_at=timezone.now()),
            past_call(team, long_ago + timedelta(days=2), tool_name="young"),
            past_call(neighbour, long_ago, tool_name="next door"),
            last,
        ]
    )

    assert keep(team.signed_in(), 30).status_code == 302

    eventually(lambda: not Call.objects.filter(pk=last.pk).exists())
    staying = {"has a draft", "handed over", "goes on"}
    assert {each.name for each in Conversation.objects.filter(**ours)} == staying | {"c1"}
    calls = {call.conversation_name or call.tool_name for call in Call.objects.filter(**ours)}
    lone = {"paused code", "its step", "in doubt", "just ended", "young", "next door"}
    assert calls == staying | lone


def test_it_is_off_until_an_owner_sets_it(team):
    owner = team.signed_in()
    assert "Only an owner" in keep(team.signed_in(team.new_member("admin")), 30).text
    assert "Not saved yet" in owner.post(PAGE, data={"do": "keep", "days": 3, "confirm": 30}).text
    assert retention_days(team.workspace) is None

    keep(owner, 30)
    assert retention_days(team.workspace) == 30
    assert "retention_days" in str(team.all("/audit")[0])
    keep(owner, "")
    assert retention_days(team.workspace) is None


@pytest.mark.parametrize("days", ["1", "0", "-5", "9" * 30, "a week"])
def test_a_bad_number_of_days_is_refused_and_kept_in_the_form(team, days):
    response = keep(team.signed_in(), days)

    assert f'value="{days}"' in response.text
    assert 'id="id_days_error"' in response.text
    assert retention_days(team.workspace) is None
