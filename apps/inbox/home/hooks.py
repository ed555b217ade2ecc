"""What Activity needs to know about conversations, and may not import."""

from contextlib import suppress
from uuid import UUID

from django.utils import timezone

from apps.activity.finding import conversation_finders
from apps.activity.tallies import Sheet
from apps.inbox import events
from apps.inbox.models import Channel, Conversation
from apps.workspaces.models import Workspace
from apps.workspaces.revisions import current_workspace


def conversations_called(workspace: Workspace, name: str) -> list[UUID]:
    """By the sender's id in any channel, or by our own."""
    ours = Conversation.objects.filter(workspace=workspace).values_list("pk", flat=True)
    found = list(ours.filter(channel__in=Channel.values, name=name))
    with suppress(ValueError):
        return found or list(ours.filter(pk=UUID(name)))
    return found


conversation_finders.append(conversations_called)


@events.handed_over.subscribe
def _count_hand_over(conversation: Conversation) -> None:
    """At once: it is rare, and leaves no row that a sweep could find."""
    sheet = Sheet([current_workspace(conversation.workspace_id)])
    sheet.at(conversation.workspace_id, timezone.now())["hand_overs"] += 1
    sheet.store()
