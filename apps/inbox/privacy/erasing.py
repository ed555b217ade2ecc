"""Deletes a customer's data for good."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from django.db import connection, transaction

from apps.activity.models import OPEN, CallStatus
from apps.inbox import events
from apps.inbox.models import Status
from apps.inbox.privacy.holdings import Batch, find_holdings
from apps.tools.calls.cards import close_card
from apps.tools.models import Approval, ApprovalStatus
from apps.workspaces import audit
from apps.workspaces.access import Actor
from konektor.services.errors import Conflict

T = TypeVar("T")

PAGES_AT_ONCE = 100


def erase(actor: Actor, data: Mapping[str, Any]) -> dict[str, int]:
    """Gives how many conversations and calls there were. It is safe to repeat."""
    holdings = find_holdings(actor, data)
    batches, counts = list(holdings.batches()), holdings.counts()
    for batch in batches:
        _refuse_if_busy(batch)
    for batch in _with_pauses(batches):
        with transaction.atomic():
            _void_cards(actor, batch)
            if batch is batches[0]:
                noted = counts | {"found_by": holdings.found_by}
                audit.record(actor, "erased customer data in", actor.workspace, after=noted)
            delete(batch)
    if holdings.conversation_ids:
        for _ in _with_pauses(compact_search_index()):
            pass
    return counts


def delete(batch: Batch) -> None:
    """Messages, search entries, cards and code runs go with the rows that they belong to."""
    batch.deliveries().delete()
    batch.calls().only("pk").delete()
    batch.conversations().only("pk").delete()


def compact_search_index() -> Iterator[None]:
    """SQLite's index keeps deleted words until its segments are merged. One short step a time."""
    if connection.vendor != "sqlite":
        return
    pages = -PAGES_AT_ONCE  # Negative starts a merge of all segments, and positive carries it on.
    while True:
        with connection.cursor() as cursor:
            before = connection.connection.total_changes
            cursor.execute(
                "INSERT INTO inbox_search(inbox_search, rank) VALUES ('merge', %s)", [pages]
            )
        if connection.connection.total_changes - before < 2:
            return
        pages = PAGES_AT_ONCE
        yield


def _with_pauses(steps: Iterable[T]) -> Iterator[T]:
    """SQLite's lock keeps no queue: a conversation gets it only if it is free for a while."""
    started = time.monotonic()
    for step in steps:
        if connection.vendor == "sqlite":
            time.sleep(time.monotonic() - started)
        started = time.monotonic()
        yield step


def _refuse_if_busy(batch: Batch) -> None:
    statuses = set(batch.calls().values_list("status", flat=True))
    if CallStatus.UNKNOWN in statuses:
        raise Conflict(
            "outcome_unknown",
            "A change made for this customer has no known outcome yet. "
            "Settle it in the inbox, under Outcome unknown, and then erase.",
        )
    if CallStatus.SENDING in statuses:
        raise Conflict("being_sent", "A call for this customer is being sent. Try again shortly.")
    if batch.conversations().filter(status=Status.WORKING).exists():
        raise Conflict("being_answered", "The agent is answering this customer. Try again shortly.")


def _void_cards(actor: Actor, batch: Batch) -> None:
    """Under locks, so that nothing starts between the last look and the deletion."""
    waiting = batch.calls().filter(status__in=OPEN)
    cards = list(Approval.objects.filter(call__in=waiting).select_for_update())
    list(waiting.select_for_update().values_list("pk"))
    conversations = list(batch.conversations().select_for_update())
    _refuse_if_busy(batch)
    batch.conversations().update(status=Status.CLOSED)  # Or a voided card would wake the agent.
    for card in cards:
        reason = "The customer's data was erased."
        close_card(card, ApprovalStatus.VOIDED, by=actor.name, reason=reason)
    for conversation in conversations:
        conversation.status = Status.CLOSED
        events.conversation_changed.emit(conversation)
