"""Recognises a write that its conversation or caller has asked for before."""

import hashlib
import json
from datetime import timedelta
from typing import Any

from django.db.models import Q

from apps.activity.models import OPEN, Call, CallStatus
from apps.tools.calls.proposals import Proposal
from apps.workspaces.runtime import rows
from konektor.services.errors import Conflict

REMEMBERED_FOR = timedelta(days=1)

_COUNTS = Q(status__in=(*OPEN, CallStatus.UNKNOWN, CallStatus.SUCCEEDED))


def digest_of(call: Call, proposal: Proposal) -> str:
    asker = call.conversation_id or (call.caller_id, proposal.customer)
    identity = [asker, call.idempotency_key, call.tool_id, _canonical(proposal.values)]
    return hashlib.sha256(json.dumps(identity, sort_keys=True, default=str).encode()).hexdigest()


def find(call: Call, proposal: Proposal) -> Call | None:
    """Sets the call's digest. Gives an open twin, else an unknown one, else a recent success."""
    call.digest = digest_of(call, proposal)
    return with_digest(call.digest, besides=call)


def repeated(call: Call, proposal: Proposal) -> Call | None:
    """The call that its caller made before under the same Idempotency-Key."""
    call.digest = digest_of(call, proposal)
    earlier = rows.first(Call, idempotency_key=call.idempotency_key, caller_id=call.caller_id)
    if earlier and earlier.digest != call.digest:
        raise Conflict(
            "idempotency_mismatch",
            "This Idempotency-Key was already used for a different call. Use a new key.",
        )
    return earlier


def with_digest(digest: str, *, besides: Call) -> Call | None:
    alike = [
        *rows.select(Call, _COUNTS, digest=digest),
        *rows.select(Call, _COUNTS, edited_digest=digest),
    ]
    recently = besides.created_at - REMEMBERED_FOR
    twins = [
        twin
        for twin in alike
        if twin.pk != besides.pk
        and (twin.status != CallStatus.SUCCEEDED or (twin.finished_at or recently) > recently)
    ]
    return max(
        twins, key=lambda c: (c.status in OPEN, c.status == CallStatus.UNKNOWN, c.pk), default=None
    )


def follower_of(call: Call) -> Call | None:
    """The call that sent this one again, or reopened it. It can only be younger."""
    return rows.first(Call, tool_id=call.tool_id, created_at__gte=call.created_at, follows=call.pk)


def _canonical(value: Any) -> Any:
    """A model may write 20 one time and 20.0 the next."""
    if isinstance(value, dict):
        return {key: _canonical(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_canonical(inner) for inner in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
