"""Turns what happened into live notices for sockets and long polls."""

from functools import partial

from apps.activity.models import Call
from apps.inbox import events
from apps.inbox.models import Conversation
from apps.tools import events as tool_events
from apps.tools.api.approval_shapes import approval_json
from apps.tools.models import Approval
from apps.workspaces import outbox
from apps.workspaces.models import Workspace
from apps.workspaces.runtime.live import announce


def _card(kind: str, card: Approval) -> None:
    announce({"type": kind, "approval": approval_json(card)}, card.workspace_id)


tool_events.card_opened.subscribe(partial(_card, "approval.created"))
tool_events.card_changed.subscribe(partial(_card, "approval.updated"))
tool_events.card_closed.subscribe(partial(_card, "approval.closed"))


@tool_events.call_finished.subscribe
def _call(call: Call) -> None:
    if call.approval_id or call.is_write or call.conversation_id is None:
        notice = {"type": "call.finished", "id": call.pk, "status": call.status}
        about = {"conversation_id": call.conversation_id, "sector": call.sector}
        announce(notice | about | {"approval_id": call.approval_id}, call.workspace_id, call.pk)


@events.conversation_changed.subscribe
def _conversation(conversation: Conversation) -> None:
    notice = {"type": "conversation.updated", "id": conversation.pk, "status": conversation.status}
    announce(notice, conversation.workspace_id, conversation.pk)


@outbox.rights_changed.subscribe
def _rights(workspace: Workspace) -> None:
    announce({"type": "rights.changed"}, workspace.pk)
