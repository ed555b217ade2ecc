"""What starts a run: a message, the end of a call that waited, or a lease that lapsed."""

from django.db.models import Q
from django.utils import timezone

from apps.activity.models import Call, CallStatus
from apps.agents.roster import roster_of
from apps.inbox import thread
from apps.inbox.models import Conversation, Kind, Status
from apps.inbox.runs.run import give_up, start_run
from apps.tools import events
from apps.workspaces.models import Workspace
from apps.workspaces.revisions import current_workspace
from apps.workspaces.runtime import capacity, rows
from apps.workspaces.runtime.sweeper import SWEEP_BATCH, sweep
from konektor.services.agent.loop import HandOver
from konektor.services.policy.customers import BY_LOOKUP, VERIFIED_BY, is_anonymous, usable

MOST_LAPSES = 5

_SENT_BY_A_RUN = Q(status=CallStatus.SENDING, approval_id=None, lease_until__isnull=False)


def wake(workspace: Workspace, conversation: Conversation) -> None:
    """There is something new for the agent. The caller holds the lock, and saves."""
    agent = roster_of(workspace).by_id.get(conversation.agent_id)
    if conversation.taken_over or agent is None or not agent.row.auto_reply:
        thread.leave_to_team(conversation)
    elif conversation.run_token:
        conversation.due = True
    else:
        start_run(conversation)


@events.call_finished.subscribe
def _follow_up(call: Call) -> None:
    # A run reads the result of a call that it sends itself.
    if not (call.approval_id or call.settled_by or call.resumed) or call.code == "resent":
        return
    if call.parent_id and call.status != CallStatus.UNKNOWN:  # Its code goes on, and then reports.
        return
    if conversation := _locked(call):
        thread.add(conversation, Kind.OUTCOME, call.tool_name, call_id=call.pk)
        if conversation.status != Status.CLOSED:
            wake(current_workspace(call.workspace_id), conversation)
        thread.save(conversation)


@events.call_waiting.subscribe
def _show_as_waiting(call: Call) -> None:
    if conversation := _locked(call):
        if conversation.status == Status.ANSWERED:
            thread.rest(conversation)
        thread.save(conversation)


@events.customer_identified.subscribe
def _remember_customer(identified: tuple[Call, dict[str, str]]) -> None:
    call, values = identified
    conversation = _locked(call)
    if conversation is None or not is_anonymous(conversation.customer):
        return
    conversation.customer = values | usable(conversation.customer) | {VERIFIED_BY: BY_LOOKUP}
    thread.add(conversation, Kind.EVENT, f"The customer was identified through “{call.tool_name}”.")
    thread.save(conversation)


def _locked(call: Call) -> Conversation | None:
    return (
        rows.first(Conversation, id=call.conversation_id, lock=True)
        if call.conversation_id
        else None
    )


@sweep
def recover_runs() -> int:
    lapsed = rows.select(Conversation, lease_until__lt=timezone.now(), limit=SWEEP_BATCH, lock=True)
    for conversation in lapsed:
        # No run follows up on a call that a run sent itself, so the next one must read its end.
        if call := rows.first(Call, _SENT_BY_A_RUN, conversation_id=conversation.pk):
            conversation.lease_until = call.lease_until
        elif conversation.lapses < MOST_LAPSES:
            start_run(conversation, again=True)
        else:
            why = "Konektor stopped again and again while answering this."
            give_up(conversation, HandOver(why))
        thread.save(conversation)
    return len(lapsed)


capacity.backlogs.append(lambda: Conversation.objects.filter(status=Status.WORKING))
