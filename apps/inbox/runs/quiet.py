"""The quiet period. It is reckoned from stored messages alone, so any process can take it up."""

from datetime import timedelta
from functools import partial

from django.utils import timezone

from apps.agents.models import LONGEST_GATHERING
from apps.inbox.models import Conversation, Kind, Message
from apps.workspaces.runtime import rows


def seconds_left(conversation: Conversation, quiet_seconds: int) -> float:
    """How long the agent still waits for more of a burst."""
    if not quiet_seconds:
        return 0
    now, quiet = timezone.now(), timedelta(seconds=quiet_seconds)
    longest = LONGEST_GATHERING * quiet
    unanswered = partial(
        rows.first,
        Message,
        conversation_id=conversation.pk,
        kind=Kind.CUSTOMER,
        position__gt=conversation.answered,
        created_at__gt=now - longest - quiet,  # What the team dealt with long ago starts no burst.
    )
    first, last = unanswered(order_by="position"), unanswered(order_by="-position")
    if first is None or last is None:
        return 0
    return max(0, (min(last.created_at + quiet, first.created_at + longest) - now).total_seconds())
