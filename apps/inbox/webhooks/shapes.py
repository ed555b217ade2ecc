from typing import Any

from rest_framework import serializers

from apps.inbox.webhooks.models import DeliveryStatus, EventType, Webhook
from apps.inbox.webhooks.posting import LONGEST_URL, checked_url
from apps.workspaces.api.serializers import ShortListField
from apps.workspaces.fields import secret_hint


class WebhookSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField(read_only=True)
    url = serializers.CharField(max_length=LONGEST_URL)
    events = ShortListField(
        child=serializers.ChoiceField(EventType.values),
        allow_empty=False,
        default=EventType.values,
        help_text="All of them, if left out.",
    )
    hint = serializers.SerializerMethodField()
    created_at = serializers.DateTimeField(read_only=True)

    def get_hint(self, webhook: Webhook) -> str:
        """The end of its secret."""
        return secret_hint(webhook.secret)

    def validate_url(self, url: str) -> str:
        return checked_url(url)

    def validate_events(self, events: list[str]) -> list[str]:
        return [kind for kind in EventType.values if kind in events]


class WebhookWithSecretSerializer(WebhookSerializer):
    secret = serializers.CharField(required=False, help_text="Only when it is new, and only once.")


class DeliverySerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField(help_text="Sent as `webhook-id`.")
    type = serializers.CharField()
    status = serializers.ChoiceField(DeliveryStatus.values)
    attempts = serializers.IntegerField()
    http_status = serializers.IntegerField(allow_null=True)
    answer = serializers.CharField(help_text="The start of the last answer, or why none came.")
    payload = serializers.JSONField()
    conversation_id = serializers.UUIDField(allow_null=True)
    call = serializers.UUIDField(source="call_id", allow_null=True)
    created_at = serializers.DateTimeField()
    attempted_at = serializers.DateTimeField(allow_null=True)
    next_attempt_at = serializers.DateTimeField(source="due_at", allow_null=True)


class DeliveryFilterSerializer(serializers.Serializer[Any]):
    status = serializers.ChoiceField(DeliveryStatus.values, required=False)
