"""The second half of a call's path: commit `sending`, send, and record what came of it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from django.utils import timezone

from apps.activity.models import Call, CallStatus, Origin
from apps.tools import events
from apps.tools.calls import circuits
from apps.tools.calls.intents import Intent
from apps.tools.calls.proposals import identity_of
from apps.tools.credentials import credentials_for
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.database import DatabaseDown, unit
from apps.workspaces.runtime.process import log, network
from apps.workspaces.runtime.sweeper import Leases, lease_end
from apps.workspaces.runtime.trail import span
from konektor.services.executor.code.tools import Fenced
from konektor.services.executor.sending import execute
from konektor.services.executor.values import Credentials, Outcome
from konektor.services.policy.masks import Masks
from konektor.services.policy.screens import Screen

RECORD_ATTEMPTS = 60

leases = Leases(Call, "id")


@dataclass(frozen=True, slots=True)
class Departure:
    """The right to send one call, once. It is good only after its unit has committed."""

    intent: Intent
    credentials: Credentials
    screen: Screen


# By kind of tool, for those that are not one request. None from one means that it has paused.
runners: dict[str, Callable[[Departure], Awaitable[Outcome | None]]] = {}


def depart(intent: Intent, screen: Screen | None = None) -> Departure:
    """Marks this copy of the call as sending; the caller stores that. May raise Refusal."""
    tool, call, proposal = intent.tool, intent.call, intent.proposal
    credentials = credentials_for(intent.workspace, tool.definition, tool.row.secrets, call.tool_id)
    if call.origin != Origin.TEST:
        circuits.admit(tool, call.environment)
    call.status, call.lease_until = CallStatus.SENDING, lease_end()
    screen = screen or Screen(tool.definition, proposal.arguments, proposal.customer)
    return Departure(intent, credentials, screen)


async def deliver(departure: Departure) -> Outcome | None:
    """When this returns, the outcome is stored, and the intent's call shows it."""
    call, kind = departure.intent.call, departure.intent.tool.definition.kind
    with (
        leases.hold(call.pk),
        span("tool call", tool=call.tool_name, call_id=str(call.pk)) as facts,
    ):
        try:
            outcome = await runners.get(kind, _send)(departure)
        except DatabaseDown:
            raise  # Its lease lapses, and the sweeper decides.
        except Exception:
            log.exception("Call %s broke off", call.pk)
            outcome = interrupted(call)
        if outcome:
            outcome = departure.screen.evened(outcome)
            facts["outcome"] = outcome.status
            await _keep(departure, outcome)
    return outcome


async def _keep(departure: Departure, outcome: Outcome) -> None:
    """An outcome that is known is worth waiting for the database, rather than becoming unknown."""
    for attempt in range(RECORD_ATTEMPTS):
        try:
            await unit(_record, departure, outcome, stale=attempt > 0)
            return
        except DatabaseDown:
            if attempt == RECORD_ATTEMPTS - 1:
                raise
        await asyncio.sleep(1)


async def _send(departure: Departure) -> Outcome:
    intent, screen = departure.intent, departure.screen
    call, hosts, limits = intent.call, intent.tool.definition.hosts, intent.workspace.limits
    if call.is_write and call.lease_until and call.lease_until < timezone.now():
        # This process stalled, and a person may have settled the call or sent it again since.
        return Outcome("failed", "interrupted", "Konektor stalled, and did not send this.")
    if call.parent_id:  # Code reads this answer, so it is not cut to the size for a model.
        limits = replace(limits, agent_characters=limits.answer_bytes)
    return await execute(
        intent.tool.prepared,
        intent.proposal.request,
        departure.credentials,
        call=identity_of(intent.workspace, call),
        network=Fenced(network, hosts) if hosts and call.parent_id else network,
        limits=limits,
        retry=call.origin != Origin.TEST,
        screen=screen if screen.is_needed else None,
    )


def interrupted(call: Call) -> Outcome:
    if call.is_write:
        detail = "Konektor stopped while sending this. Check in your system whether it arrived."
        return Outcome("unknown", "interrupted", detail)
    return Outcome("failed", "interrupted", "Konektor stopped before the answer came. Try again.")


def finish(call: Call, status: str, **changes: Any) -> bool:
    """Ends a call, unless someone else has moved it on since this copy was read."""
    ended = rows.update(
        call,
        only_if={"status": call.status},
        status=status,
        finished_at=timezone.now(),
        lease_until=None,
        **changes,
    )
    if ended:
        events.call_finished.emit(call)
    return ended


def record_outcome(call: Call, outcome: Outcome, masks: Masks) -> bool:
    result = masks.result(outcome.result)
    return finish(
        call,
        outcome.status,
        code=outcome.code,
        message=masks.anything(outcome.message),
        result=result,
        sealed=call.sealed_with("result", outcome.result, result),
        note=f"{call.note} {outcome.note}".strip(),
        mismatch=outcome.mismatch,
        http_status=outcome.http_status,
        duration_ms=outcome.duration_ms,
    )


def _record(departure: Departure, outcome: Outcome, *, stale: bool) -> None:
    intent, succeeded = departure.intent, outcome.status == "succeeded"
    call, masks = intent.call, intent.masks
    if stale or not record_outcome(call, outcome, masks):
        # The lease may have lapsed. Only a success overrules what was decided since.
        call.refresh_from_db()
        if call.status == CallStatus.SENDING or (succeeded and call.status != outcome.status):
            record_outcome(call, outcome, masks)
    if call.origin != Origin.TEST:
        circuits.report(intent.tool, call.environment, unhealthy=outcome.unhealthy)
    if succeeded and departure.screen.identity:
        events.customer_identified.emit((call, departure.screen.identity))
