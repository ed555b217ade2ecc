"""Whether another write has touched a record since it was read, so that the reading is stale."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q

from apps.activity.models import Call, CallStatus
from konektor.services import jsontext
from konektor.services.errors import Refusal


@dataclass(frozen=True, slots=True)
class Reading:
    """What a write's look-up gave."""

    values: dict[str, Any]  # Of the write that it was made for.
    began: datetime
    record: Any = None
    record_digest: str | None = None  # Names the record: the read, and what it was given.
    refusal: Refusal | None = None


def digest_of(read: Call, values: dict[str, Any]) -> str:
    named = [read.tool_id, read.environment, {name: str(value) for name, value in values.items()}]
    return hashlib.sha256(jsontext.dump_bytes(named)).hexdigest()


def is_stale(reading: Reading, write: Call) -> bool:
    """The caller holds the quota lock, under which writes with a look-up start to be sent."""
    ended_since = Q(
        status__in=(CallStatus.SUCCEEDED, CallStatus.UNKNOWN), finished_at__gte=reading.began
    )
    return _others(reading, write, Q(status=CallStatus.SENDING) | ended_since)


def is_in_doubt(reading: Reading, write: Call) -> bool:
    """An unknown write may yet show in the record. A person's later yes has allowed for it."""
    since = {"finished_at__gt": write.decided_at} if write.decided_at else {}
    return _others(reading, write, Q(status=CallStatus.UNKNOWN, **since))


def _others(reading: Reading, write: Call, condition: Q) -> bool:
    alike = Call.objects.filter(condition, record_digest=reading.record_digest)
    return alike.exclude(pk=write.pk).exists()
