"""What this process has done since it started, for Prometheus. Labels come from fixed sets."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import prometheus_client
from django.db import transaction
from prometheus_client import Counter, Histogram

from apps.activity.models import OPEN, Call, CallStatus
from apps.inbox.events import handed_over
from apps.tools import events
from apps.tools.models import Approval, ApprovalStatus
from apps.workspaces.runtime.trail import Facts, SpanKind

SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)

prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]


def _counter(name: str, meaning: str, label: str, values: list[str]) -> Counter:
    """Starts each series at zero, or an alert on its increase would miss the first one."""
    counter = Counter(name, meaning, [label])
    for value in values:
        counter.labels(value)
    return counter


_requests = Counter("konektor_requests", "HTTP requests.", ["method", "route", "status"])
_request_seconds = Histogram(
    "konektor_request_seconds", "Time to answer a request.", ["method", "route"], buckets=SECONDS
)
_span_seconds = {
    "run": Histogram("konektor_run_seconds", "Time of an agent's run.", buckets=SECONDS),
    "model call": Histogram("konektor_model_seconds", "Time of a model call.", buckets=SECONDS),
    "tool call": Histogram("konektor_tool_seconds", "Time to send a tool call.", buckets=SECONDS),
}
_model_calls = _counter("konektor_model_calls", "Model calls.", "outcome", ["answered", "failed"])
_tokens = _counter("konektor_model_tokens", "Tokens used.", "kind", ["prompt", "completion"])
_calls = _counter(
    "konektor_calls",
    "Tool calls that ended.",
    "status",
    [status for status in CallStatus.values if status not in OPEN],
)
_cards_opened = Counter("konektor_cards_opened", "Cards that started waiting.")
_cards_closed = _counter(
    "konektor_cards_closed",
    "Cards that stopped waiting.",
    "status",
    [status for status in ApprovalStatus.values if status != ApprovalStatus.PENDING],
)
_hand_overs = Counter("konektor_hand_overs", "Conversations handed to the team.")


@contextmanager
def counted(kind: SpanKind, facts: Facts) -> Iterator[None]:
    started = time.perf_counter()
    try:
        yield
    finally:
        _count(kind, facts, time.perf_counter() - started)


def _count(kind: SpanKind, facts: Facts, seconds: float) -> None:
    if kind == "request":
        _requests.labels(facts["method"], facts["route"], facts["status"]).inc()
        _request_seconds.labels(facts["method"], facts["route"]).observe(seconds)
        return
    _span_seconds[kind].observe(seconds)
    if kind == "model call":
        _model_calls.labels("failed" if "error" in facts else "answered").inc()
        _tokens.labels("prompt").inc(facts.get("prompt_tokens", 0))
        _tokens.labels("completion").inc(facts.get("completion_tokens", 0))


@events.call_finished.subscribe
def _count_call(call: Call) -> None:
    transaction.on_commit(_calls.labels(call.status).inc)


@events.card_closed.subscribe
def _count_closed_card(card: Approval) -> None:
    transaction.on_commit(_cards_closed.labels(card.status).inc)


events.card_opened.subscribe(lambda _: transaction.on_commit(_cards_opened.inc))
handed_over.subscribe(lambda _: transaction.on_commit(_hand_overs.inc))
