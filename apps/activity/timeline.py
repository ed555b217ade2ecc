"""How the reply that made a call came about: model steps, calls, waits and decisions."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from django.utils import timezone

from apps.activity.models import OPEN, UNDER_WAY, Call, CallStatus, ModelUse
from apps.workspaces.access import Actor

NEARBY = 60  # Calls and model uses on each side. A reply has 16 steps at most.
PAUSE = timedelta(seconds=30)  # With nothing going on for this long, a reply has ended.

_SENT = (*UNDER_WAY, CallStatus.SUCCEEDED, CallStatus.FAILED, CallStatus.UNKNOWN)


@dataclass(frozen=True, slots=True)
class Span:
    kind: Literal["step", "answer", "call", "wait"]
    start: datetime
    end: datetime
    call: Call | None = None
    use: ModelUse | None = None

    @property
    def milliseconds(self) -> float:
        return (self.end - self.start).total_seconds() * 1000


def reply_around(actor: Actor, call: Call) -> list[Span]:
    """Nothing stores where a reply begins, since every turn would pay for that. Times tell."""
    if call.conversation_id is None:
        return list(_spans_of(call))
    calls = Call.objects.filter(conversation_id=call.conversation_id).defer("result", "sealed")
    uses = ModelUse.objects.filter(conversation_id=call.conversation_id)
    near_calls = [
        *calls.filter(pk__lt=call.pk).order_by("-pk")[:NEARBY],
        *calls.filter(pk__gte=call.pk).order_by("pk")[:NEARBY],
    ]
    near_uses = [
        *uses.filter(created_at__lt=call.created_at).order_by("-created_at")[:NEARBY],
        *uses.filter(created_at__gte=call.created_at).order_by("created_at")[:NEARBY],
    ]
    reply = next(
        spans
        for spans in _replies(_in_order(near_calls, near_uses))
        if any(span.call == call for span in spans)
    )
    visible = [span for span in reply if span.call is None or actor.covers(span.call.sector)]
    return sorted(visible, key=lambda span: span.start)


def _in_order(calls: list[Call], uses: list[ModelUse]) -> Iterator[Span]:
    """A step's use is recorded just after the calls that it asked for. An answer has none."""
    events: list[Call | ModelUse] = [*calls, *uses]
    made: list[Call] = []
    for event in sorted(events, key=lambda event: event.created_at):
        if isinstance(event, Call):
            made.append(event)
            continue
        took = timedelta(milliseconds=event.duration_ms)
        asked = [
            call
            for call in made
            if not (call.parent_id or call.follows) and event.created_at - call.created_at < PAUSE
        ]
        yield from (span for call in made if call not in asked for span in _spans_of(call))
        end = asked[0].created_at if asked else event.created_at
        yield Span("step" if asked else "answer", end - took, end, use=event)
        yield from (span for call in asked for span in _spans_of(call))
        made = []
    yield from (span for call in made for span in _spans_of(call))


def _replies(spans: Iterator[Span]) -> Iterator[list[Span]]:
    """A reply ends with an answer that came after all of its calls had ended."""
    reply: list[Span] = []
    for span in spans:
        busy_until = max((each.end for each in reply if _holds_up(each)), default=span.start)
        if span.start - busy_until > PAUSE:
            yield reply
            reply, busy_until = [], span.start
        reply.append(span)
        if span.kind == "answer" and span.end >= busy_until:
            yield reply
            reply = []
    yield reply


def _holds_up(span: Span) -> bool:
    return not (span.call and span.call.status == CallStatus.DRAFT)


def _spans_of(call: Call) -> Iterator[Span]:
    end = timezone.now() if call.status in OPEN else call.finished_at or call.created_at
    start = call.created_at
    if call.approval_id:
        start = min(call.decided_at or end, end)
        yield Span("wait", call.created_at, start, call)
        if call.status not in _SENT:
            return
    if call.settled_by:  # It was finished by a person, perhaps days later.
        end = start + timedelta(milliseconds=call.duration_ms or 0)
    yield Span("call", start, end, call)
