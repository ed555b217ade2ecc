"""Turns what happened into signed deliveries for the webhooks that ask for it."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar
from uuid import UUID

from django.utils import timezone
from standardwebhooks import Webhook as Signer

from apps.activity.models import Call
from apps.activity.serializers import call_json
from apps.inbox import events
from apps.inbox.models import ROLES, Conversation, Kind, Message
from apps.inbox.webhooks.deliveries import Send, carriers, queue
from apps.inbox.webhooks.models import Delivery, EventType, Webhook
from apps.inbox.webhooks.posting import post
from apps.tools import events as tool_events
from apps.tools.api.approval_shapes import approval_json
from apps.tools.models import Approval
from apps.workspaces.models import Workspace
from apps.workspaces.revisions import current_workspace, per_revision
from apps.workspaces.runtime import rows
from konektor.services import jsontext
from konektor.services.policy.masks import without_card_numbers

T = TypeVar("T")

CARRIER = "webhook"
SECRET_PREFIX = "whsec_"


@per_revision
def _subscriptions(workspace: Workspace) -> dict[str, list[UUID]]:
    webhooks = Webhook.objects.filter(workspace=workspace).values_list("pk", "events")
    return {kind: [pk for pk, wanted in webhooks if kind in wanted] for kind in EventType.values}


def _publish(
    kind: str, workspace_id: UUID, as_json: Callable[[T], Any], subject: T, **columns: UUID | None
) -> None:
    if receivers := _subscriptions(current_workspace(workspace_id))[kind]:
        payload = {"type": kind, "timestamp": timezone.now(), "data": as_json(subject)}
        delivery = partial(Delivery, workspace_id=workspace_id, carrier=CARRIER, type=kind)
        for receiver in receivers:
            queue(delivery(receiver=receiver, payload=payload, **columns))


def _conversation_json(conversation: Conversation) -> dict[str, Any]:
    return {
        "conversation": conversation.name,
        "conversation_id": conversation.pk,
        "channel": conversation.channel,
        "customer": without_card_numbers(conversation.customer),
    }


def _message_json(message: Message) -> dict[str, Any]:
    # A reply goes whole, since a bridge hands this very text to the customer.
    text = without_card_numbers(message.text) if message.kind == Kind.CUSTOMER else message.text
    said = {"role": ROLES[message.kind], "text": text, "position": message.position}
    attached = [
        each | {"name": without_card_numbers(each["name"])} for each in message.attachments or ()
    ]
    return _conversation_json(message.conversation) | said | {"attachments": attached}


def _arrival_json(arrival: events.Arrival) -> dict[str, Any]:
    why = {"cause": arrival.cause, "summary": without_card_numbers(arrival.summary) or None}
    return _conversation_json(arrival.conversation) | why


@events.message_added.subscribe
def _message(message: Message) -> None:
    if message.kind in ROLES:
        workspace_id, key = message.conversation.workspace_id, message.conversation_id
        kind = EventType.MESSAGE_CREATED
        _publish(kind, workspace_id, _message_json, message, conversation_id=key, line=key)


@events.came_to_team.subscribe
def _hand_over(arrival: events.Arrival) -> None:
    kind, its = EventType.HANDED_OVER, arrival.conversation
    _publish(kind, its.workspace_id, _arrival_json, arrival, conversation_id=its.pk)


def _card(kind: str, card: Approval) -> None:
    about = {"conversation_id": card.call.conversation_id, "call_id": card.call_id}
    _publish(kind, card.workspace_id, approval_json, card, **about)


tool_events.card_opened.subscribe(partial(_card, EventType.APPROVAL_CREATED))
tool_events.card_closed.subscribe(partial(_card, EventType.APPROVAL_CLOSED))


@tool_events.call_finished.subscribe
def _call(call: Call) -> None:
    about = {"conversation_id": call.conversation_id, "call_id": call.pk}
    _publish(EventType.CALL_FINISHED, call.workspace_id, call_json, call, **about)


def _signed(delivery: Delivery) -> Send | None:
    """With today's address and secret, and the time of this attempt."""
    webhook = rows.first(Webhook, id=delivery.receiver)
    if webhook is None:
        return None
    key, now, body = str(delivery.pk), timezone.now(), jsontext.dump_bytes(delivery.payload)
    headers = [
        ("webhook-id", key),
        ("webhook-timestamp", str(int(now.timestamp()))),
        ("webhook-signature", Signer(webhook.secret).sign(key, now, body.decode())),
    ]
    secrets = [webhook.secret.removeprefix(SECRET_PREFIX)]
    return partial(post, webhook.url, body, headers=headers, secrets=secrets)


carriers[CARRIER] = _signed
