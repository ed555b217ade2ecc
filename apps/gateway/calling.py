"""Calls from outside agents. REST and MCP both come through here."""

import asyncio
from collections.abc import Mapping
from typing import Any

from apps.activity.models import ON_A_CARD, OPEN, Call, Origin
from apps.tools.calls.cards import present_callers
from apps.tools.calls.intents import Intent, Unavailable, intend
from apps.tools.calls.path import Opened, open_after_lookup, open_call
from apps.tools.calls.sending import deliver
from apps.tools.calls.twins import last_sending
from apps.tools.catalogue import Caller, catalogue_of
from apps.tools.key_catalogue import as_caller
from apps.workspaces.access import Actor
from apps.workspaces.models import ApiKey, Scope, Workspace
from apps.workspaces.runtime import capacity, live, rows
from apps.workspaces.runtime.database import unit
from apps.workspaces.runtime.process import spawn


def caller_of(actor: Actor, origin: Origin, customer: Mapping[str, Any] | None = None) -> Caller:
    key = actor.key
    assert key, "Only keys call from outside."
    if customer:
        actor.require(Scope.IDENTIFY)
    return as_caller(key, origin, actor.vouched_customer(customer))


def begin_call(
    actor: Actor,
    origin: Origin,
    tool_name: str,
    arguments: Any,
    *,
    customer: Mapping[str, Any] | None = None,
    idempotency_key: str | None = None,
) -> Opened | Intent:
    """Runs inside a unit. Pass what it gives to `complete_call`."""
    actor.require(Scope.CALL)
    caller = caller_of(actor, origin, customer)
    tool = catalogue_of(actor.workspace).find(tool_name)
    if tool is None or not tool.is_open_to(caller):
        # What was done stays done, whatever has become of its tool.
        earlier = idempotency_key and rows.first(
            Call, idempotency_key=idempotency_key, caller_id=caller.id
        )
        if earlier and (
            earlier.tool_name == tool_name or (tool and tool.row.pk == earlier.tool_id)
        ):
            return Opened(last_sending(earlier), joined=True)
        raise Unavailable(tool_name)
    intent = intend(actor.workspace, caller, tool, arguments)
    intent.call.idempotency_key = idempotency_key
    return intent if tool.definition.lookup else open_call(intent)


async def complete_call(begun: Opened | Intent, seconds: float) -> Call:
    """Sends it if it is due, and waits that long for it to finish or pause."""
    opened = await open_after_lookup(begun) if isinstance(begun, Intent) else begun
    if opened.departure is None:
        return await wait_for_call(opened.call, seconds, until=ON_A_CARD)
    # Its own task, so that a caller who hangs up does not cut a write off halfway.
    sending = spawn(deliver(opened.departure))
    if seconds:
        async with capacity.held_open(seconds):
            await asyncio.wait([sending])
    return opened.call


async def wait_for_call(call: Call, seconds: float, *, until: tuple[str, ...] = ()) -> Call:
    """Waits for the call to end, or to be in one of the states `until`."""

    def done(call: Call) -> bool:
        return call.status not in OPEN or call.status in until

    if done(call) or not seconds:
        return call
    return await live.wait_for(
        call.pk, lambda: unit(rows.one, Call, id=call.pk), done=done, seconds=seconds
    )


def _key_today(workspace: Workspace, call: Call) -> Caller | None:
    key = rows.first(ApiKey, id=call.caller_id)
    return as_caller(key, Origin(call.origin), {}) if key else None


present_callers[Origin.REST] = present_callers[Origin.MCP] = _key_today
