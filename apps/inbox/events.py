from apps.inbox.models import Conversation, Message
from apps.workspaces.outbox import Event

message_added = Event[Message]()
conversation_changed = Event[Conversation]()
handed_over = Event[Conversation]()
