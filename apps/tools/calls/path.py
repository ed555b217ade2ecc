"""The path of a call. The agent, REST, MCP and code tools all take it.

allowed? -> validate arguments -> bind customer values      intents.py
-> a write's look-up                                        lookups.py
-> twins -> limits -> mode and rules                        here, in one database unit
-> [freeze, wait for a person]                              cards.py, deciding.py
-> send -> check ownership, pick parts, mask -> record      sending.py
"""

from dataclasses import dataclass

from django.utils import timezone

from apps.activity.models import OPEN, Call, CallStatus
from apps.tools import events
from apps.tools.calls import cards, quotas, records, twins
from apps.tools.calls.intents import Intent
from apps.tools.calls.lookups import look_up
from apps.tools.calls.records import Reading
from apps.tools.calls.sending import Departure, depart
from apps.tools.calls.verdicts import DENIED, verdict_on
from apps.workspaces.runtime import capacity, rows
from apps.workspaces.runtime.database import unit
from konektor.services.errors import Refusal
from konektor.services.policy.masks import without_card_numbers


@dataclass(frozen=True, slots=True)
class Opened:
    call: Call
    departure: Departure | None = None  # Set when it should be sent now, by `deliver`.
    joined: bool = False  # The same call was asked for before, and this is that one.

    @property
    def made_a_card(self) -> bool:
        return self.call.status == CallStatus.WAITING and not self.joined and not self.call.code


async def open_after_lookup(intent: Intent) -> Opened:
    """For a caller who has nothing of its own to store in the same unit."""
    return await unit(open_call, intent, await look_up(intent))


def open_call(intent: Intent, reading: Reading | None = None) -> Opened:
    """`reading` is what `look_up` gave, for a tool that has a look-up."""
    workspace, tool, call = intent.workspace, intent.tool, intent.call
    if call.conversation_id is None and call.parent_id is None:
        capacity.admit(workspace.pk)  # A conversation was admitted with its message.
    quota = quotas.lock(workspace)  # From here on, the workspace's calls take turns.
    if call.idempotency_key and (earlier := twins.repeated(call, intent.proposal)):
        return Opened(earlier, joined=True)
    twin = twins.find(intent)
    if twin and twin.status in OPEN:
        return Opened(twin, joined=True)
    try:
        intent = _with_record(intent, reading)
        quotas.take(quota, workspace, tool, call)
        verdict = verdict_on(tool, call, intent.proposal)
        if verdict.denied:
            call.reason = verdict.why
            return Opened(store_refused(call, DENIED, CallStatus.REJECTED))
        if reading and (records.is_stale(reading, call) or records.is_in_doubt(reading, call)):
            verdict = verdict.asking("Another change to this record is under way, or in doubt.")
        if verdict.people or twin:
            if intent.caller.reads_only:
                raise Refusal(
                    "needs_approval", "This needs approval, which cannot be asked for here."
                )
            cards.open_card(intent, verdict, twin=twin)
            return Opened(call)
        departure = depart(intent)
    except Refusal as refusal:
        return Opened(store_refused(call, refusal))
    return Opened(rows.insert(call), departure)


def store_refused(call: Call, refusal: Refusal, status: str = CallStatus.FAILED) -> Call:
    """For Activity, and for a model that may mend its request. Nothing was sent."""
    call.status, call.code = status, refusal.code
    call.message = without_card_numbers(refusal.detail)
    call.finished_at = timezone.now()
    if status == CallStatus.FAILED:
        call.idempotency_key = None  # Its caller may try again under the same key.
    events.call_finished.emit(rows.insert(call))
    return call


def _with_record(intent: Intent, reading: Reading | None) -> Intent:
    if intent.tool.definition.lookup is None:
        return intent
    if reading is None:
        raise Refusal("lookup_failed", "The tool has just been changed. Ask again.")
    if reading.refusal:
        raise reading.refusal
    intent.call.record_digest = reading.record_digest
    return intent.with_record(reading.record)
