"""A conversation's recent past, as the model reads it."""

from dataclasses import dataclass
from typing import Any

from apps.activity.models import Call
from apps.inbox.models import Conversation, Kind, Message
from apps.tools.calls.reports import report
from apps.workspaces.runtime import rows
from konektor.services.agent.history import Cue, Entry, Finished, Said, Step, render

# The model reads at least this many stored messages. The window's start moves in strides, so
# that the start of the prompt stays the same from turn to turn and providers can cache it.
WINDOW = 40
STRIDE = 20
WIDEST_WINDOW = 400  # It widens to hold a burst of messages that nobody has answered yet.

# Without it, a hand-back would end in the same hand-over at once.
_HANDED_OVER = Cue(
    "You passed the conversation to the team here. Now that you are answering again, "
    "hand it over only if the customer asks once more."
)


@dataclass
class Transcript:
    entries: list[Entry]
    calls: dict[str, Call]

    @classmethod
    def load(cls, conversation: Conversation) -> "Transcript":
        unanswered_from = max(conversation.answered, conversation.length - WIDEST_WINDOW)
        start = min(conversation.length - WINDOW, unanswered_from) // STRIDE * STRIDE
        messages = rows.select(Message, conversation_id=conversation.pk, position__gt=start)
        # What came in during a run was stored before that run's reply, but is read after it.
        messages.sort(key=lambda message: (message.answers or message.position, message.position))
        entries = [entry for message in messages if (entry := _entry(message))]
        call_ids = [call_id for entry in entries for call_id in _call_ids(entry)]
        if not call_ids:
            return cls(entries, {})
        calls = rows.select(Call, conversation_id=conversation.pk, id__gte=min(call_ids))
        return cls(entries, {str(call.pk): call for call in calls})

    def add_step(self, step: Step, calls: list[Call]) -> None:
        self.entries.append(step)
        self.calls |= {str(call.pk): call for call in calls}

    def messages(self) -> list[dict[str, Any]]:
        return render(self.entries, {key: report(call) for key, call in self.calls.items()})


def _entry(message: Message) -> Entry | None:
    match message.kind:
        case Kind.CUSTOMER | Kind.AGENT | Kind.STAFF:
            return Said(message.kind, message.text, message.attachments or ())
        case Kind.SUMMARY:
            return _HANDED_OVER
        case Kind.STEP:
            return Step.from_json(message.step)
        case Kind.OUTCOME:
            return Finished(str(message.call_id), message.text)
    return None


def _call_ids(entry: Entry) -> list[str]:
    if isinstance(entry, Step):
        return [call_id for _, call_id in entry.requests]
    return [entry.call_id] if isinstance(entry, Finished) else []
