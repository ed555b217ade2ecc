"""What a visitor can say, and all that they can see. Each function runs in a unit."""

import hashlib
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from apps.inbox.intake import accept_message
from apps.inbox.models import ROLES, Channel, Conversation, Message, Status
from apps.inbox.widget.visitors import Site, Visitor
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.counters import seconds_to_wait
from apps.workspaces.runtime.live import announce
from konektor.services.errors import Refusal, TooMany

LONGEST_MESSAGE = 4_000
HISTORY = 200

_SPOKEN = Q(kind__in=tuple(ROLES))
_STATES: dict[str, str] = {
    Status.WORKING: "typing",
    Status.WAITING_APPROVAL: "waiting",
    Status.HANDED_OVER: "with_team",
    Status.CLOSED: "closed",
}


class Rate(NamedTuple):
    what: str
    limit: int
    seconds: int


VISITOR_MESSAGES = Rate("messages a minute from one visitor", 15, 60)
ADDRESS_MESSAGES = Rate("messages an hour from one network address", 600, 3_600)
NEW_CONVERSATIONS = Rate("new conversations an hour from one network address", 30, 3_600)
CONNECTIONS = Rate("connections a minute from one network address", 120, 60)


@dataclass(frozen=True, slots=True)
class News:
    position: int = 0
    state: str = ""
    messages: list[dict[str, str]] = field(default_factory=list)
    conversation_id: UUID | None = None


def read_news(visitor: Visitor, last: News) -> News:
    conversation = _conversation_of(visitor)
    if conversation is None:
        return News()
    after = last.position if last.conversation_id == conversation.pk else 0  # It may be erased.
    latest = rows.select(
        Message,
        _SPOKEN,
        conversation_id=conversation.pk,
        position__gt=after,
        order_by="-position",
        limit=HISTORY,
    )
    return News(
        latest[0].position if latest else after,
        _STATES.get(conversation.status, ""),
        [_as_seen(message) for message in reversed(latest)],
        conversation.pk,
    )


def say(visitor: Visitor, address: str, message_id: str, text: str) -> None:
    """A message that comes again under its id is not stored, counted or answered again."""
    site, conversation = visitor.site, _conversation_of(visitor)
    if conversation and rows.first(Message, conversation_id=conversation.pk, sender_id=message_id):
        return
    if len(text) > (limit := longest_message(site)):
        raise Refusal("message_too_long", f"A message may have {limit:,} characters at most.")
    count(VISITOR_MESSAGES, site, visitor.customer.get("id") or visitor.key.hex)
    count(ADDRESS_MESSAGES, site, address)
    if conversation is None:
        count(NEW_CONVERSATIONS, site, address)
        announce({"type": "conversation.started"}, visitor.key)  # For their other tabs.
    accept_message(
        site.workspace,
        visitor.conversation_name,
        text,
        channel=Channel.WIDGET,
        sender_id=message_id,
        customer=visitor.customer,
        agent=site.agent.slug,
    )


def longest_message(site: Site) -> int:
    return min(LONGEST_MESSAGE, site.workspace.limits.message_characters)


def count(rate: Rate, site: Site, who: str) -> None:
    key = f"widget:{_digest(site.widget.pk, rate.what, who)}"
    if wait := seconds_to_wait(key, limit=rate.limit, seconds=rate.seconds):
        raise TooMany(f"The limit is {rate.limit} {rate.what}.", retry_after=wait)


def _conversation_of(visitor: Visitor) -> Conversation | None:
    return rows.first(
        Conversation,
        workspace_id=visitor.site.workspace.pk,
        channel=Channel.WIDGET,
        name=visitor.conversation_name,
    )


def _as_seen(message: Message) -> dict[str, str]:
    """No author, which can be an e-mail address, and no position, whose gaps betray notes."""
    message_id = message.sender_id or _digest(message.conversation_id, message.position)
    return {"id": message_id, "role": ROLES[message.kind], "text": message.text}


def _digest(*parts: object) -> str:
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()[:32]
