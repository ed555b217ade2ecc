"""Reads the record that a write is about, before its card is made and again before it is sent."""

from functools import partial

from django.utils import timezone

from apps.activity.models import CallStatus
from apps.tools.calls import quotas
from apps.tools.calls.intents import Intent, intend_unchecked
from apps.tools.calls.records import Reading, digest_of
from apps.tools.calls.sending import Departure, deliver, depart
from apps.tools.catalogue import catalogue_of
from apps.tools.references import lookup_arguments
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.database import unit
from konektor.services.errors import Refusal
from konektor.services.policy.ownership import NotFound
from konektor.services.policy.screens import Screen


async def look_up(intent: Intent, *, counted: bool = True) -> Reading | None:
    """None for a tool that has no look-up."""
    if intent.tool.definition.lookup is None:
        return None
    reading = partial(Reading, intent.proposal.values, timezone.now())
    try:
        departure = await unit(_begin, intent, counted)
    except Refusal as refusal:
        return reading(refusal=refusal)
    await deliver(departure)
    read = departure.intent.call
    if read.status != CallStatus.SUCCEEDED and read.code != "not_found" and read.http_status != 404:
        detail = f"The look-up “{read.tool_name}” failed. {read.message}"
        return reading(refusal=Refusal("lookup_failed", detail))
    if (record := read.unmasked("result")) in (None, "", [], {}):
        return reading(refusal=NotFound())
    return reading(record, digest_of(read, departure.intent.proposal.values))


def _begin(write: Intent, counted: bool) -> Departure:
    workspace, definition = write.workspace, write.tool.definition
    assert definition.lookup
    tool = catalogue_of(workspace).find(definition.lookup.tool)
    if tool is None or tool.definition.is_write or not tool.runs_in(write.caller.environment):
        detail = f"The look-up “{definition.lookup.tool}” is switched off here, so this cannot run."
        raise Refusal("lookup_failed", detail)
    values = write.proposal.values
    mapping = lookup_arguments(definition, tool.definition)
    for ours in mapping.values():
        if ours not in values:  # The read would find some other record, or all of them.
            detail = f"“{ours}” is required, to look the record up."
            raise Refusal("missing_parameter", detail, field=ours)
    arguments = {theirs: values[ours] for theirs, ours in mapping.items()}
    read = intend_unchecked(workspace, write.caller, tool, arguments, parent=write)
    if counted:
        quotas.take(quotas.lock(workspace), workspace, read.tool, read.call)
    screen = Screen(read.tool.definition, arguments, write.proposal.customer, for_write=definition)
    departure = depart(read, screen)
    rows.insert(read.call)
    return departure
