"""Turns what happened into live notices for sockets and long polls."""

from functools import partial

from django.db.models import Q

from apps.activity.models import ON_A_CARD, Call
from apps.inbox import events
from apps.inbox.models import Conversation, Kind, Message
from apps.tools import events as tool_events
from apps.tools.api.approval_shapes import approval_json
from apps.tools.models import Approval
from apps.workspaces import outbox
from apps.workspaces.models import Workspace
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.live import Notice, announce

RIGHTS_CHANGED = "rights.changed"
CONVERSATION_UPDATED = "conversation.updated"

_ON_A_CARD = Q(status__in=ON_A_CARD)


def sector_of(notice: Notice) -> str:
    return str(notice.get("approval", notice).get("sector", ""))


def conversation_in(notice: Notice) -> str | None:
    if notice["type"] == CONVERSATION_UPDATED:
        return str(notice["id"])
    conversation_id: str | None = notice.get("approval", notice).get("conversation_id")
    return conversation_id


def call_on_a_card(notice: Notice) -> str | None:
    if "approval" in notice:
        return str(notice["approval"]["call"])
    return str(notice["id"]) if notice.get("approval_id") else None


def _card(kind: str, card: Approval) -> None:
    announce({"type": kind, "approval": approval_json(card)}, card.workspace_id)


tool_events.card_opened.subscribe(partial(_card, "approval.created"))
tool_events.card_changed.subscribe(partial(_card, "approval.updated"))
tool_events.card_closed.subscribe(partial(_card, "approval.closed"))


@tool_events.call_finished.subscribe
def _call(call: Call) -> None:
    if call.approval_id or call.is_write or call.conversation_id is None:
        announce(_about(call, "call.finished"), call.workspace_id, call.pk)


@events.message_added.subscribe
def _said_after_a_card(message: Message) -> None:
    """A card shows what its customer has said since, which may be that they changed their mind."""
    if message.kind == Kind.CUSTOMER and message.position > 1:
        for call in rows.select(Call, _ON_A_CARD, conversation_id=message.conversation_id):
            announce(_about(call, "call.updated"), call.workspace_id)


def _about(call: Call, kind: str) -> Notice:
    notice = {"type": kind, "id": call.pk, "status": call.status, "sector": call.sector}
    return notice | {"conversation_id": call.conversation_id, "approval_id": call.approval_id}


@events.conversation_changed.subscribe
def _conversation(conversation: Conversation) -> None:
    notice = {"type": CONVERSATION_UPDATED, "id": conversation.pk, "status": conversation.status}
    announce(notice, conversation.workspace_id, conversation.pk)


@outbox.rights_changed.subscribe
def _rights(workspace: Workspace) -> None:
    announce({"type": RIGHTS_CHANGED}, workspace.pk)
