"""Deletes what has been finished for longer than a workspace wants to keep it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.activity.ids import FIRST_ID, id_at
from apps.activity.models import OPEN, Call, CallStatus, Retention
from apps.inbox.models import Conversation, Status
from apps.inbox.privacy.erasing import compact_search_index, delete
from apps.inbox.privacy.holdings import CALLS_AT_ONCE, CONVERSATIONS_AT_ONCE, Batch
from apps.tools.calls.twins import REMEMBERED_FOR
from apps.tools.calls.verdicts import TODAY
from apps.tools.models import Approval, ApprovalStatus
from apps.workspaces import audit
from apps.workspaces.access import Actor
from apps.workspaces.models import Workspace
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.sweeper import SWEEP_BATCH, sweep
from konektor.services.errors import Forbidden, Refusal

FEWEST_DAYS = max(REMEMBERED_FOR, TODAY).days + 1  # Twins and caps look back on the last day.
MOST_DAYS = 36_500
SWEEPS_BETWEEN_ROUNDS = 1_800  # An hour.

_UNSETTLED = Q(status__in=(*OPEN, CallStatus.UNKNOWN))


def retention_days(workspace: Workspace) -> int | None:
    return Retention.objects.filter(workspace=workspace).values_list("days", flat=True).first()


def check_retention(actor: Actor, days: int | None) -> None:
    if not actor.is_owner:
        raise Forbidden("owners_only", "Only an owner can change how long data is kept.")
    if days is not None and not FEWEST_DAYS <= days <= MOST_DAYS:
        detail = f"Choose from {FEWEST_DAYS} to {MOST_DAYS:,} days, or nothing to keep everything."
        raise Refusal("invalid", detail, field="days")


@transaction.atomic
def set_retention(actor: Actor, days: int | None) -> None:
    """None keeps everything."""
    check_retention(actor, days)
    workspace = actor.workspace
    workspace.revise()  # Changes take turns.
    if (before := retention_days(workspace)) == days:
        return
    Retention.objects.filter(workspace=workspace).delete()
    if days:
        Retention.objects.create(workspace=workspace, days=days)
    name = "retention_days"
    audit.record(actor, "changed", workspace, before={name: before}, after={name: days})


@dataclass
class _Round:
    """A walk through what is old. It keeps its place, so what must stay holds nothing up."""

    steps: Iterator[None]
    again_at: float


_rounds: dict[UUID, _Round] = {}  # By retention, which is replaced whenever it changes.


@sweep
def delete_old_data() -> int:
    for retention in rows.select(Retention):
        now = time.monotonic()
        if retention.pk not in _rounds or _rounds[retention.pk].again_at < now:
            _rounds[retention.pk] = _Round(_walk(retention), now)
        for _ in _rounds[retention.pk].steps:
            rest = SWEEPS_BETWEEN_ROUNDS * settings.KONEKTOR_SWEEP_SECONDS
            _rounds[retention.pk].again_at = now + rest
            return SWEEP_BATCH
    return 0


def _walk(retention: Retention) -> Iterator[None]:
    yield  # Marks the round as begun, even if it finds nothing.
    cutoff = timezone.now() - timedelta(days=max(retention.days, FEWEST_DAYS))
    deleted = False
    for status in (Status.ANSWERED, Status.CLOSED):
        finished = Conversation.objects.filter(
            workspace=retention.workspace_id, status=status, updated_at__lt=cutoff
        )
        for keys in _in_turns(finished):
            needed = _needed(Batch(keys, []).calls(), cutoff)
            keys = list(set(keys) - set(needed.values_list("conversation_id", flat=True)))
            delete(Batch(keys, []))
            deleted = deleted or bool(keys)
            yield
    yield from _delete_lone_calls(retention.workspace_id, cutoff)
    if deleted:
        yield from compact_search_index()


def _in_turns(finished: QuerySet[Conversation]) -> Iterator[list[UUID]]:
    oldest_first = finished.order_by("updated_at", "pk").select_for_update()
    left = oldest_first
    while found := list(left.values_list("updated_at", "pk")[:CONVERSATIONS_AT_ONCE]):
        yield [key for _, key in found]
        moment, key = found[-1]
        left = oldest_first.filter(Q(updated_at__gt=moment) | Q(pk__gt=key), updated_at__gte=moment)


def _delete_lone_calls(workspace_id: UUID, cutoff: datetime) -> Iterator[None]:
    """A conversation's calls stay as long as it does: the agent's memory is made of them."""
    old = Call.objects.filter(workspace=workspace_id, pk__lt=id_at(cutoff)).order_by("pk")
    facts, after = old.values_list("pk", "parent_id", "conversation_id"), FIRST_ID
    while found := list(facts.filter(pk__gt=after)[:CALLS_AT_ONCE]):
        # A code tool's call and the calls that it made stay or go together.
        if heads := {key: parent or key for key, parent, its in found if its is None}:
            kin = Call.objects.filter(Q(pk__in=heads.values()) | Q(parent_id__in=heads.values()))
            needed = _needed(kin, cutoff).values_list("pk", "parent_id")
            staying = {parent or key for key, parent in needed}
            delete(Batch([], [key for key, head in heads.items() if head not in staying]))
        after = found[-1][0]
        yield


def _needed(calls: QuerySet[Call], cutoff: datetime) -> QuerySet[Call]:
    named_on_a_card = Approval.objects.filter(status=ApprovalStatus.PENDING, twin__in=calls)
    return calls.filter(
        _UNSETTLED | Q(finished_at__gte=cutoff) | Q(pk__in=named_on_a_card.values("twin_id"))
    )
