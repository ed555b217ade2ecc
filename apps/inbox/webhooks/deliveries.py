"""Sends deliveries at least once. A carrier says how; this says when, and keeps the log."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.db.models import Count
from django.utils import timezone

from apps.inbox.webhooks.models import Delivery, DeliveryStatus
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.database import unit
from apps.workspaces.runtime.process import log
from apps.workspaces.runtime.sweeper import SWEEP_BATCH, Leases, lease_end, sweep
from apps.workspaces.runtime.tasks import broker, enqueue

RETRY_SECONDS = (5, 30, 60, 120, 300, 600, 1_800, 3_600, 7_200)  # The last one repeats.
TRIED_FOR = timedelta(days=1)
HOLDS_ITS_LINE_FOR = timedelta(hours=1)
KEPT_FOR = timedelta(days=14)
MOST_AT_ONCE = 8  # For each receiver, in each process.

_REFUSES_ONLY_THIS = (400, 413, 422)


@dataclass(frozen=True, slots=True)
class Receipt:
    delivered: bool
    answer: str = ""
    http_status: int | None = None


Send = Callable[[], Awaitable[Receipt]]

# By name. Each runs in a unit just before an attempt, and gives None to drop the delivery.
carriers: dict[str, Callable[[Delivery], Send | None]] = {}

_leases = Leases(Delivery, "id")
_senders = Counter[str]()


def queue(delivery: Delivery, *, at: datetime | None = None) -> None:
    """Call it in the event's own transaction."""
    due_at = at or timezone.now()
    # Locked, so that the one ahead cannot leave without seeing this one.
    held = delivery.line and rows.first(
        Delivery, receiver=delivery.receiver, line=delivery.line, order_by="-id", lock=True
    )
    delivery.due_at, delivery.give_up_at = None if held else due_at, due_at + TRIED_FOR
    rows.insert(delivery)
    if not (held or at):
        enqueue(send_due, str(delivery.receiver))


def send_now(delivery: Delivery) -> None:
    rows.update(delivery, status=DeliveryStatus.PENDING, due_at=timezone.now())
    enqueue(send_due, str(delivery.receiver))


@broker.task("send_due")
async def send_due(receiver: str) -> None:
    """Works through what is due for one receiver, unless enough tasks are at it already."""
    if _senders[receiver] >= MOST_AT_ONCE:
        return
    _senders[receiver] += 1
    try:
        claimed = await unit(_claim, UUID(receiver))
        while claimed:
            delivery, send = claimed
            with _leases.hold(delivery.pk):
                receipt = await _attempt(send) if send else None
                claimed = await unit(_record_and_claim, delivery, receipt)
    finally:
        _senders[receiver] -= 1


def _claim(receiver: UUID) -> tuple[Delivery, Send | None] | None:
    now = timezone.now()
    delivery = rows.first(
        Delivery, receiver=receiver, due_at__lte=now, order_by="due_at", lock=True
    )
    if delivery is None:
        return None
    attempts = delivery.attempts + 1
    rows.update(delivery, due_at=None, lease_until=lease_end(), attempts=attempts, attempted_at=now)
    try:
        return delivery, carriers[delivery.carrier](delivery)
    except Exception as error:  # Undoing the claim would leave it in front of all the others.
        return delivery, partial(_broken, error)


async def _attempt(send: Send) -> Receipt:
    try:
        return await send()
    except Exception as error:
        return await _broken(error)


async def _broken(error: Exception) -> Receipt:
    log.error("A delivery broke off", exc_info=error)
    return Receipt(False, "Konektor failed to send this. Its log has the cause.")


def _record_and_claim(
    delivery: Delivery, receipt: Receipt | None
) -> tuple[Delivery, Send | None] | None:
    changes = _after(delivery, receipt) if receipt else {"status": DeliveryStatus.DROPPED}
    line = delivery.line
    keeps_its_place = changes["status"] == DeliveryStatus.PENDING and (
        changes["http_status"] not in _REFUSES_ONLY_THIS
        and timezone.now() < delivery.created_at + HOLDS_ITS_LINE_FOR
    )
    changes = {"due_at": None, "line": line if keeps_its_place else None} | changes
    # If this process stalled past its lease, the later attempt has the last word.
    ours = {"attempts": delivery.attempts}
    recorded = rows.update(delivery, only_if=ours, lease_until=None, **changes)
    if recorded and line and not keeps_its_place:
        following = rows.first(Delivery, receiver=delivery.receiver, line=line, order_by="id")
        if following and following.is_held:
            rows.update(following, due_at=following.created_at)
    return _claim(delivery.receiver)


def _after(delivery: Delivery, receipt: Receipt) -> dict[str, Any]:
    now = timezone.now()
    logged = {"http_status": receipt.http_status, "answer": receipt.answer}
    if receipt.delivered:
        return logged | {"status": DeliveryStatus.DELIVERED}
    if now >= delivery.give_up_at:
        return logged | {"status": DeliveryStatus.FAILED}
    pause = timedelta(seconds=RETRY_SECONDS[min(delivery.attempts, len(RETRY_SECONDS)) - 1])
    return logged | {"status": DeliveryStatus.PENDING, "due_at": now + pause}


@sweep
def start_due_deliveries() -> int:
    now = timezone.now()
    Delivery.objects.filter(lease_until__lt=now).update(lease_until=None, due_at=now)
    due = Delivery.objects.filter(due_at__lte=now).values_list("receiver").annotate(Count("due_at"))
    for receiver, count in due:
        for _ in range(min(count, MOST_AT_ONCE)):
            enqueue(send_due, str(receiver))
    return 0  # The tasks work a backlog off, so sweeping again at once would not help.


@sweep
def prune_deliveries() -> int:
    old = Delivery.objects.filter(give_up_at__lt=timezone.now() + TRIED_FOR - KEPT_FOR)
    ended = list(
        old.exclude(status=DeliveryStatus.PENDING).values_list("pk", flat=True)[:SWEEP_BATCH]
    )
    return Delivery.objects.filter(pk__in=ended).delete()[0] if ended else 0
