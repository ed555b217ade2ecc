"""Finds what is stored about one customer, or in one conversation."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Replace
from rest_framework import serializers

from apps.activity.models import Call
from apps.inbox.home.hooks import conversations_called
from apps.inbox.models import Conversation
from apps.inbox.webhooks.models import Delivery
from apps.workspaces.access import Actor
from apps.workspaces.api.errors import validated
from apps.workspaces.models import Scope, Workspace
from konektor.services import jsontext
from konektor.services.errors import Conflict, Forbidden, Refusal
from konektor.services.policy.customers import is_same, key_of, usable

CONVERSATIONS_AT_ONCE = 10
CALLS_AT_ONCE = 100
_SEPARATORS = " -.()"


class WhoseDataSerializer(serializers.Serializer[Any]):
    """Give one of these."""

    id = serializers.CharField(required=False, max_length=255, help_text="A customer's id.")
    email = serializers.CharField(required=False, max_length=255)
    phone = serializers.CharField(required=False, max_length=255)
    conversation = serializers.CharField(
        required=False, max_length=255, help_text="Your id for one conversation, or Konektor's."
    )


@dataclass(frozen=True, slots=True)
class Batch:
    """Whole conversations with their calls, or calls that were made outside any."""

    conversation_ids: list[UUID]
    call_ids: list[UUID]

    def conversations(self) -> QuerySet[Conversation]:
        return Conversation.objects.filter(pk__in=self.conversation_ids)

    def calls(self) -> QuerySet[Call]:
        return Call.objects.filter(
            Q(conversation_id__in=self.conversation_ids) | Q(pk__in=self.call_ids)
        )

    def deliveries(self) -> QuerySet[Delivery]:
        return Delivery.objects.filter(
            Q(conversation_id__in=self.conversation_ids) | Q(call_id__in=self.call_ids)
        )


@dataclass(frozen=True, slots=True)
class Holdings:
    found_by: str
    conversation_ids: list[UUID]
    call_ids: list[UUID]  # Of the calls outside any conversation, oldest first.

    def batches(self) -> Iterator[Batch]:
        """Conversations come last: an erasure that broke off finds the rest through them."""
        for start in range(0, len(self.call_ids), CALLS_AT_ONCE):
            yield Batch([], self.call_ids[start : start + CALLS_AT_ONCE])
        for start in range(0, len(self.conversation_ids), CONVERSATIONS_AT_ONCE):
            yield Batch(self.conversation_ids[start : start + CONVERSATIONS_AT_ONCE], [])

    def counts(self) -> dict[str, int]:
        calls = sum(batch.calls().count() for batch in self.batches())
        return {"conversations": len(self.conversation_ids), "calls": calls}


def find_holdings(actor: Actor, data: Mapping[str, Any]) -> Holdings:
    actor.require(Scope.CONFIGURE)
    if actor.sectors:
        raise Forbidden(
            "every_sector_needed",
            "A customer's data spans sectors. Ask an owner or an admin who works in all of them.",
        )
    given = validated(WhoseDataSerializer(), data)
    if len(given) != 1:
        raise Refusal("invalid", "Give one of id, email, phone and conversation.")
    [(by, value)] = given.items()
    if by == "conversation":
        return Holdings(by, _one_conversation(actor.workspace, value), [])
    if not usable(given):
        raise Refusal("invalid", f"“{value}” is what guests get, so it names nobody.", field=by)
    return _of_customer(actor.workspace, by, value)


def _one_conversation(workspace: Workspace, name: str) -> list[UUID]:
    found = conversations_called(workspace, name)
    if len(found) > 1:
        raise Conflict(
            "ambiguous_conversation",
            "Several channels have a conversation with this id. "
            "Use the id in the address of its page in the inbox.",
        )
    return found


def _of_customer(workspace: Workspace, by: str, value: str) -> Holdings:
    """An id is followed to its other conversations. An address is not: people share those."""
    found = _conversations_with(workspace, by, value)
    if by != "id":
        for known in {str(values["id"]) for values in found.values() if "id" in values}:
            found |= _conversations_with(workspace, "id", known)
    keys = {key_of({by: value})}
    keys |= {key_of(values) for values in found.values() if "id" in values}
    if by != "id":
        keys |= {key_of({by: values[by]}) for values in found.values() if _has(values, by, value)}
    # The workspace is checked here, or SQLite would walk its index and not the customer's.
    counted = Call.objects.filter(customer_id__in=keys - {None})
    calls = [
        (key, conversation_id)
        for key, conversation_id, workspace_id in counted.values_list(
            "pk", "conversation_id", "workspace_id"
        )
        if workspace_id == workspace.pk
    ]
    conversations = {*found, *(its for _, its in calls if its)}
    return Holdings(by, sorted(conversations), sorted(key for key, its in calls if not its))


def _conversations_with(workspace: Workspace, name: str, value: str) -> dict[UUID, dict[str, Any]]:
    """The database narrows them down by their text, and the few that are left are compared."""
    text: Any = Cast("customer", TextField())
    part = jsontext.dumps(value)[1:-1]
    if name == "phone":
        for separator in _SEPARATORS:
            text = Replace(text, Value(separator), output_field=TextField())
        part = re.sub(r"\D", "", value)[-6:]
    elif name == "email":  # SQLite ignores case only in ASCII.
        part = max(re.split(r"[^ -~]", part), key=len)
    likely = Conversation.objects.alias(text=text).filter(workspace=workspace, text__icontains=part)
    return {
        key: usable(values)
        for key, values in likely.values_list("pk", "customer").iterator()
        if _has(values, name, value)
    }


def _has(customer: Mapping[str, Any], name: str, value: str) -> bool:
    stored = customer.get(name)
    if name == "id":
        return stored is not None and str(stored) == value
    return is_same(name, stored, value) or is_same(name, value, stored)
