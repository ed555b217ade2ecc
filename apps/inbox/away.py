"""Tells a customer who must wait for a person when the team is back, once for each closed time."""

import re
from datetime import datetime

from django.utils import timezone

from apps.agents.roster import roster_of
from apps.inbox import thread
from apps.inbox.models import Conversation, Kind
from apps.workspaces.models import Workspace


def back_at(workspace: Workspace) -> datetime | None:
    """None while the team is at work."""
    if workspace.opening_hours is None:
        return None
    now = timezone.now()
    opening = workspace.hours.next_open(now)
    return opening if opening > now else None


def tell_when_back(workspace: Workspace, conversation: Conversation, *, answers: int) -> None:
    """The caller holds the lock, and saves."""
    opening = back_at(workspace)
    if opening is None or opening == conversation.told_back_at:
        return
    agent = roster_of(workspace).by_id.get(conversation.agent_id)
    if agent and agent.row.away_message:
        conversation.told_back_at = opening
        text = _filled(agent.row.away_message, opening.astimezone(workspace.hours.zone))
        thread.add(conversation, Kind.NOTICE, text, author=agent.row.name, answers=answers)


def _filled(sentence: str, opening: datetime) -> str:
    """Digits only, so the sentence can be in any language."""
    offset = f"{opening:%z}"
    values = {
        "date": f"{opening:%Y-%m-%d}",
        "day": str(opening.day),
        "month": str(opening.month),
        "time": f"{opening:%H:%M}",
        "zone": f"UTC{offset[:3]}:{offset[3:]}".removesuffix("+00:00"),
    }
    return re.sub(r"\{\s*(\w+)\s*\}", lambda name: values.get(name[1].lower(), name[0]), sentence)
