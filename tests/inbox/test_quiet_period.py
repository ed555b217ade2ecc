"""A burst of short messages gets one reply."""

from datetime import timedelta

from django.utils import timezone

from apps.inbox.models import Conversation, Message
from tests.support.api import ok
from tests.support.waiting import eventually


def send(team, text):
    assert ok(team.post("/messages", {"conversation": "c1", "text": text}), 202)["replies"] == []


def crash(team, **seconds_ago):
    """The run's process is gone, and each named message came that long ago."""
    now, ours = timezone.now(), Conversation.objects.filter(workspace=team.workspace)
    for text, seconds in seconds_ago.items():
        sent = Message.objects.filter(conversation__in=ours, text=text)
        sent.update(created_at=now - timedelta(seconds=seconds))
    ours.update(run_token="of a dead process", lease_until=now)


def test_a_burst_gets_one_reply_and_a_waiting_sender_gets_it(team, model):
    ok(team.patch("/agents/default", {"quiet_seconds": 2}))
    send(team, "Hi")
    send(team, "my mug")

    assert team.say("is broken")["replies"] == [{"text": "Done: Hi\n\nmy mug\n\nis broken"}]
    assert len(model.asked) == 1


def test_a_burst_is_answered_after_a_crash(team, model):
    ok(team.patch("/agents/default", {"quiet_seconds": 2}))
    send(team, "one")
    send(team, "two")

    crash(team)

    eventually(lambda: team.thread()["status"] == "answered")
    assert (team.texts()[2:], len(model.asked)) == (["Done: one\n\ntwo"], 1)


def test_a_customer_who_keeps_typing_waits_four_periods_at_most(team, model):
    ok(team.patch("/agents/default", {"quiet_seconds": 5}))
    send(team, "first")
    send(team, "last")

    crash(team, first=20, last=-60)

    assert eventually(lambda: model.asked)[0]["messages"][-1]["content"] == "first\n\nlast"


def test_the_period_has_a_range(team):
    for seconds in -1, 21, "soon":
        refused = ok(team.patch("/agents/default", {"quiet_seconds": seconds}), 400)
        assert list(refused["fields"]) == ["quiet_seconds"]
