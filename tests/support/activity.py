"""Calls of the past, and what Activity shows."""

import secrets
from datetime import timedelta
from uuid import UUID

from django.utils import timezone
from lxml import html

from apps.activity import tallies
from apps.activity.ids import id_at
from apps.activity.models import Call, Unfinished
from tests.support.waiting import eventually

ACTIVITY = "/admin/activity/call/"


def past_call(team, when=None, **fields):
    """Not saved yet."""
    when = when or timezone.now()
    usual = {
        "id": UUID(int=id_at(when).int | secrets.randbits(64)),
        "tool_id": team.workspace.pk,
        "tool_name": "Check stock",
        "origin": "agent",
        "caller_name": "Assistant",
        "status": "succeeded",
        "finished_at": when,
    }
    return Call(workspace=team.workspace, created_at=when, **usual | fields)


def roll_up_now(team, monkeypatch):
    """Waits until the sweep, no longer minutes behind, has counted the team's calls."""
    monkeypatch.setattr(tallies, "BEHIND", timedelta(0))
    calls = Call.objects.filter(workspace=team.workspace)
    ended = Unfinished.objects.filter(call__in=calls.exclude(finished_at=None))
    eventually(lambda: not calls.filter(pk__gt=tallies.progress().calls) and not ended.exists())


def page_of(client, address=ACTIVITY, **query):
    response = client.get(address, params=query or None)
    assert response.status_code == 200, response.text
    return html.fromstring(response.text).get_element_by_id("content")


def words(element):
    return " ".join(element.text_content().split())


def listed_calls(client, **query):
    return [words(row) for row in page_of(client, **query).xpath(".//tbody/tr")]
