"""Breaks Konektor on purpose, to show that the judge notices. Only a run's settings load it."""

from django.apps import AppConfig
from django.conf import settings


def claim():
    """A write that a dead process was sending is claimed again."""
    from apps.tools.calls import upkeep

    def send_again(call, *_):
        if call.is_write:
            upkeep.rows.update(call, status="approved")
        else:
            record_outcome(call, *_)

    record_outcome, upkeep.record_outcome = upkeep.record_outcome, send_again


def doubt():
    """A write whose answer was lost counts as failed."""
    from apps.tools.calls import sending

    def finish_surely(call, status, **changes):
        return finish(call, "failed" if status == "unknown" else status, **changes)

    finish, sending.finish = sending.finish, finish_surely


def silence():
    """Some conversations count as answered, though no run took place."""
    from apps.inbox.runs import waking

    def start_some(conversation, **options):
        if conversation.name[-1] in "135":
            waking.thread.rest(conversation)
        else:
            start_run(conversation, **options)

    start_run, waking.start_run = waking.start_run, start_some


def notices():
    """Sockets never hear that a card has closed."""
    from apps.inbox.sockets.consumers import NoticeSocket

    NoticeSocket.may_hear = lambda _, notice: notice["type"] == "approval.created"


BREAKS = {each.__name__: each for each in (claim, doubt, silence, notices)}


class Saboteur(AppConfig):
    name = "tests.faults.storm"

    def ready(self):
        for name in settings.BREAKS:
            BREAKS[name]()
