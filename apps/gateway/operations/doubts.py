"""What becomes of the work that was open in a backup. Any of it may have been done since."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q

from apps.activity.models import OPEN, Call, CallStatus
from apps.inbox import thread
from apps.inbox.models import Conversation, Status
from apps.tools.calls.sending import finish
from apps.tools.catalogue import catalogue_of
from apps.tools.events import card_closed
from apps.tools.models import Approval, ApprovalStatus, CodeRun
from apps.workspaces import audit
from apps.workspaces.access import Actor
from apps.workspaces.models import Workspace
from apps.workspaces.revisions import current_workspace
from apps.workspaces.runtime import rows

_RESTORED = "Konektor was restored from a backup."
_IN_DOUBT = (
    f"{_RESTORED} This was still open in it, and may have been sent, edited or rejected since. "
    "Check in your system."
)
_DOUBTED_AGAIN = f"{_RESTORED} A teammate may have sent this again since. Check in your system."
_HANDED_OVER = (
    f"Handed to the team. {_RESTORED} What was said or done here after that backup is missing."
)


@dataclass(frozen=True)
class Doubts:
    writes: int
    conversations: int


@transaction.atomic
def put_open_work_in_doubt() -> Doubts:
    Call.objects.filter(status=CallStatus.UNKNOWN).update(message=_DOUBTED_AGAIN)
    conversations = _silence_agents()  # First, or each call that ends would wake its agent.
    for card in Approval.objects.filter(status=ApprovalStatus.PENDING).select_related("call"):
        rows.update(card, status=ApprovalStatus.VOIDED)
        card_closed.emit(card)
    # Oldest first: code that has ended is not woken by the calls that it made.
    for call in Call.objects.filter(status__in=OPEN).order_by("pk"):
        if _may_write(call):
            finish(call, CallStatus.UNKNOWN, code="restored", message=_IN_DOUBT)
        else:
            finish(call, CallStatus.VOIDED, code="restored", reason=_RESTORED)
    for workspace in Workspace.objects.all():
        audit.record(Actor.operator(workspace), "restored a backup of", workspace)
    return Doubts(Call.objects.filter(status=CallStatus.UNKNOWN).count(), conversations)


def _silence_agents() -> int:
    """A run that went on would ask the model again, and repeat a write that needs no card."""
    asking = Call.objects.filter(status__in=OPEN).values("conversation_id")
    unfinished = Conversation.objects.filter(Q(status=Status.WORKING) | Q(pk__in=asking))
    found = list(unfinished.exclude(status=Status.CLOSED))
    for conversation in found:
        thread.hand_over(conversation, _HANDED_OVER, "failed")
        thread.save(conversation)
    return len(found)


def _may_write(call: Call) -> bool:
    """Code can write through the calls that it makes, whatever it says of itself."""
    if call.is_write or CodeRun.objects.filter(call=call).exists():
        return True
    tools = catalogue_of(current_workspace(call.workspace_id)).by_id
    tool = tools.get(call.tool_id) if call.tool_id else None
    return tool is not None and tool.definition.kind == "code"
