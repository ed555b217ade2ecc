"""A customer's message arrives. Once this has committed, it gets an answer or a hand-over."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from apps.agents.models import DEFAULT_AGENT
from apps.agents.roster import roster_of
from apps.inbox import away, thread
from apps.inbox.attachments import keep
from apps.inbox.models import Channel, Conversation, Kind, Message, Status
from apps.inbox.runs.waking import wake
from apps.workspaces.models import Workspace
from apps.workspaces.runtime import capacity, locks, rows
from konektor.services.errors import Conflict, Refusal
from konektor.services.policy.customers import BY_LOOKUP, VERIFIED_BY, usable


@dataclass(frozen=True, slots=True)
class Accepted:
    conversation: Conversation
    position: int


def accept_message(
    workspace: Workspace,
    name: str,
    text: str,
    *,
    channel: Channel = Channel.API,
    sender_id: str | None = None,
    customer: Mapping[str, Any] | None = None,
    agent: str | None = None,
    attachments: Sequence[Mapping[str, Any]] = (),
) -> Accepted:
    """Call it in a transaction. `customer` holds only values that the sender vouches for."""
    if len(text) > (limit := workspace.limits.message_characters):
        detail = f"A message may have {limit:,} characters at most (message_characters)."
        raise Refusal("message_too_long", detail, field="text")
    capacity.admit(workspace.pk)
    conversation = _locked(workspace, channel, name)
    # A row that does not exist yet cannot be locked, so first messages take turns by its name.
    if conversation is None and locks.take_turns(workspace.pk, str(channel), name):
        conversation = _locked(workspace, channel, name)
    if conversation is None:
        conversation = rows.new(
            Conversation,
            workspace_id=workspace.pk,
            channel=channel,
            name=name,
            status=Status.ANSWERED,
        )
        agent = agent or DEFAULT_AGENT
    if customer:
        _identify(conversation, customer)
    if agent:
        _assign(workspace, conversation, agent)

    if conversation._state.adding:
        rows.insert(conversation)
    elif sender_id and (
        same := rows.first(Message, conversation_id=conversation.pk, sender_id=sender_id)
    ):
        return Accepted(conversation, same.position)
    if conversation.status == Status.CLOSED:
        conversation.status = Status.ANSWERED
    kept = [keep(conversation, each) for each in attachments] or None
    message = thread.add(conversation, Kind.CUSTOMER, text, sender_id=sender_id, attachments=kept)
    wake(workspace, conversation)
    if conversation.status == Status.HANDED_OVER:
        away.tell_when_back(workspace, conversation, answers=message.position)
    thread.save(conversation)
    return Accepted(conversation, message.position)


def _locked(workspace: Workspace, channel: Channel, name: str) -> Conversation | None:
    return rows.first(
        Conversation, workspace_id=workspace.pk, channel=channel, name=name, lock=True
    )


def _identify(conversation: Conversation, customer: Mapping[str, Any]) -> None:
    stored = conversation.customer
    # A guest's id of 0 says nothing, so it neither clashes with a real one nor replaces it.
    real = usable(customer)
    given = {
        n: v for n, v in customer.items() if n != VERIFIED_BY and (n in real or n not in stored)
    }
    known = usable(stored).get("id")
    if known is not None and given.get("id", known) != known:
        raise Conflict(
            "customer_mismatch",
            "This conversation belongs to another customer. Start a new conversation for this one.",
        )
    # The sender vouches for its own values, and not for what a look-up had found before.
    vouches = "id" in real and stored.get(VERIFIED_BY) == BY_LOOKUP
    conversation.customer = given if vouches else stored | given


def _assign(workspace: Workspace, conversation: Conversation, slug: str) -> None:
    agent = roster_of(workspace).by_slug.get(slug)
    if agent is None:
        raise Refusal("unknown_agent", f"There is no agent “{slug}”.", field="agent")
    conversation.agent_id = agent.row.pk
