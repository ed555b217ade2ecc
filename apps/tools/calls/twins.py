"""Recognises a write that its conversation or caller has asked for before."""

import hashlib
import json
from datetime import timedelta
from typing import Any

from django.db.models import Exists, F, OuterRef, Q

from apps.activity.models import OPEN, Call, CallStatus
from apps.tools.calls.intents import Intent
from apps.tools.calls.proposals import Proposal
from apps.workspaces.runtime import rows
from konektor.services.errors import Conflict

REMEMBERED_FOR = timedelta(days=1)

_COUNTS = Q(status__in=(*OPEN, CallStatus.UNKNOWN, CallStatus.SUCCEEDED))


def digest_of(call: Call, proposal: Proposal, *, keyed: bool = True) -> str:
    asker = call.conversation_id or (call.caller_id, call.customer_id)
    key = call.idempotency_key if keyed else None
    identity = [asker, key, call.tool_id, _canonical(proposal.values)]
    return hashlib.sha256(json.dumps(identity, sort_keys=True, default=str).encode()).hexdigest()


def find(intent: Intent) -> Call | None:
    """Sets the call's digests. Gives an open twin, else an unknown one, else a recent success."""
    call, is_code = intent.call, intent.tool.definition.kind == "code"
    if not (call.is_write or is_code):
        return None
    call.digest = digest_of(call, intent.proposal)
    if call.idempotency_key:  # Other keys mean other writes, but leaving the key out does not.
        call.edited_digest = digest_of(call, intent.proposal, keyed=False)
    if is_code:
        # Its writes may differ from run to run, so it is the run that must not be repeated.
        recent = Q(finished_at__gt=call.created_at - REMEMBERED_FOR) & has_written()
        runs = Call.objects.filter(Q(status__in=OPEN) | recent, digest=call.digest)
        return runs.order_by(F("finished_at").desc(nulls_first=True)).first()
    return with_digest(call.digest, besides=call)


def has_written() -> Q:
    """Of a code tool's call, however it ended."""
    return Q(Exists(Call.objects.filter(_COUNTS, parent_id=OuterRef("pk"), is_write=True)))


def repeated(call: Call, proposal: Proposal) -> Call | None:
    """The call that its caller made before under the same Idempotency-Key."""
    call.digest = digest_of(call, proposal)
    earlier = rows.first(Call, idempotency_key=call.idempotency_key, caller_id=call.caller_id)
    if earlier and earlier.digest != call.digest:
        raise Conflict(
            "idempotency_mismatch",
            "This Idempotency-Key was already used for a different call. Use a new key.",
        )
    return earlier and last_sending(earlier)


def last_sending(call: Call) -> Call:
    """The call itself, or the one by which a teammate has sent it again."""
    while call.code == "resent" and (follower := follower_of(call)):
        call = follower
    return call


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
