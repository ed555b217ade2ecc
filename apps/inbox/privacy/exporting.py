"""A copy of a customer's data, under the same masks as Activity."""

from collections.abc import Mapping
from typing import Any

from django.utils import timezone

from apps.activity.serializers import call_json
from apps.inbox.models import Conversation, Kind
from apps.inbox.privacy.holdings import find_holdings
from apps.tools.api.approval_shapes import approval_json
from apps.tools.models import Approval
from apps.workspaces import audit
from apps.workspaces.access import Actor
from konektor.services.policy.masks import without_card_numbers

_OF_A_DELIVERY = ("id", "created_at", "carrier", "type", "status", "conversation_id", "call_id")


def export(actor: Actor, data: Mapping[str, Any]) -> dict[str, Any]:
    holdings = find_holdings(actor, data)
    found: dict[str, list[Any]] = {"conversations": [], "calls": [], "cards": [], "deliveries": []}
    for batch in holdings.batches():
        cards = Approval.objects.filter(call__in=batch.calls()).select_related("call")
        found["conversations"] += map(_conversation_json, batch.conversations().order_by("pk"))
        found["calls"] += map(call_json, batch.calls().defer("sealed"))
        found["cards"] += map(approval_json, cards)
        found["deliveries"] += batch.deliveries().values(*_OF_A_DELIVERY)
    for each in found.values():
        each.sort(key=lambda row: row["id"])
    if any(found.values()):
        noted = holdings.counts() | {"found_by": holdings.found_by}
        audit.record(actor, "exported customer data of", actor.workspace, after=noted)
    return {"workspace": actor.workspace.slug, "exported_at": timezone.now(), **found}


def _conversation_json(conversation: Conversation) -> dict[str, Any]:
    # Steps and outcomes only point to calls, and a step holds their values unmasked.
    said = conversation.messages.exclude(kind__in=(Kind.STEP, Kind.OUTCOME)).order_by("position")
    return {
        "id": conversation.pk,
        "conversation": conversation.name,
        "channel": conversation.channel,
        "status": conversation.status,
        "created_at": conversation.created_at,
        "customer": without_card_numbers(conversation.customer),
        "messages": [
            {**message, "text": without_card_numbers(message["text"])}
            for message in said.values("created_at", "kind", "author", "text", "attachments")
        ],
    }
