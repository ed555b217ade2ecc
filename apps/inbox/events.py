from dataclasses import dataclass

from apps.inbox.models import Conversation, Message
from apps.workspaces.outbox import Event


@dataclass(frozen=True, slots=True)
class Arrival:
    conversation: Conversation
    cause: str  # `asked`, `failed`, `budget`, `teammate` or `auto_reply_off`.
    summary: str = ""


message_added = Event[Message]()
conversation_changed = Event[Conversation]()
handed_over = Event[Conversation]()
came_to_team = Event[Arrival]()  # By a hand-over, or since no agent answers.
