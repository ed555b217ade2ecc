"""How things stand at the moment of a scrape."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass

from django.conf import settings
from django.db import Error
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge

from apps.activity.models import Call, CallStatus
from apps.inbox.webhooks.models import Delivery
from apps.tools.models import Approval, ApprovalStatus
from apps.workspaces.models import Workspace
from apps.workspaces.rotation import fingerprint
from apps.workspaces.runtime import capacity
from apps.workspaces.runtime.database import aside
from apps.workspaces.runtime.process import process

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4.encode()
DATABASE_SECONDS = 5


@dataclass(frozen=True)
class _Reading:
    metrics: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


async def scrape(redis_up: bool | None) -> bytes:
    try:
        stored = await asyncio.wait_for(aside(_of_the_database), DATABASE_SECONDS)
    except (Error, TimeoutError):
        stored = []  # Left out rather than stale or zero, which would end an alert.
    up = [Gauge("konektor_database_up", "Whether the database answers.", bool(stored))]
    if redis_up is not None:
        up.append(Gauge("konektor_redis_up", "Whether Redis answers.", redis_up))
    return generate_latest(_Reading([*REGISTRY.collect(), *_of_this_process(), *stored, *up]))


def _of_this_process() -> list[Metric]:
    keys = Gauge("konektor_encryption_key", "The keys in use.", labels=["fingerprint", "use"])
    for position, key in enumerate(settings.KONEKTOR_ENCRYPTION_KEYS):
        keys.add_metric([fingerprint(key), "reads" if position else "writes"], 1)
    return [
        Gauge("konektor_tasks", "Tasks under way in this process.", len(process.tasks)),
        Gauge("konektor_long_polls", "Requests that wait for an outcome.", process.waiting),
        keys,
    ]


def _of_the_database() -> list[Metric]:
    everywhere = {"workspace__in": Workspace.objects.all()}  # The indexes start with it.
    cards = Approval.objects.filter(status=ApprovalStatus.PENDING, **everywhere)
    unknown = Call.objects.filter(status=CallStatus.UNKNOWN, **everywhere)
    failing = Delivery.objects.filter(due_at__isnull=False, attempts__gt=0)
    backlog = sum(rows().count() for rows in capacity.backlogs)
    return [
        Gauge("konektor_backlog", "Runs and calls that are queued or under way.", backlog),
        Gauge("konektor_waiting_cards", "Cards and drafts that wait for a person.", cards.count()),
        Gauge("konektor_unknown_writes", "Writes that a person must settle.", unknown.count()),
        Gauge("konektor_failing_deliveries", "Deliveries that wait for a retry.", failing.count()),
    ]
