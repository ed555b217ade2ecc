from typing import Any

from rest_framework import serializers

from apps.inbox.models import ROLES, Conversation, Message, Status
from apps.tools.models import ApprovalStatus
from apps.workspaces.api.serializers import CustomerField


class IncomingMessageSerializer(serializers.Serializer[Any]):
    conversation = serializers.CharField(max_length=255, help_text="Your id for the conversation.")
    text = serializers.CharField(trim_whitespace=False)
    id = serializers.CharField(
        max_length=255,
        required=False,
        allow_null=True,
        help_text="Your id for the message. A message that is sent twice is handled once.",
    )
    customer = CustomerField(required=False, allow_null=True)
    agent = serializers.CharField(max_length=50, required=False, allow_null=True)

    def validate_text(self, text: str) -> str:
        if text.isspace():
            raise serializers.ValidationError("This field may not be blank.")
        return text


class TextSerializer(serializers.Serializer[Any]):
    text = serializers.CharField()


class TurnSerializer(serializers.Serializer[Any]):
    status = serializers.ChoiceField(Status.values)
    replies = TextSerializer(many=True)
    approvals = serializers.ListField(child=serializers.UUIDField())


class MessageSerializer(serializers.Serializer[Message]):
    position = serializers.IntegerField()
    role = serializers.SerializerMethodField()
    text = serializers.CharField()
    created_at = serializers.DateTimeField()

    def get_role(self, message: Message) -> str:
        """`customer`, `agent` or `staff`."""
        return ROLES[message.kind]


class ConversationSerializer(serializers.Serializer[Conversation]):
    conversation = serializers.CharField(source="name")
    status = serializers.ChoiceField(Status.values)
    customer = serializers.JSONField()
    updated_at = serializers.DateTimeField()


class ThreadSerializer(ConversationSerializer):
    messages = MessageSerializer(many=True, source="spoken")


class ConversationFilterSerializer(serializers.Serializer[Any]):
    status = serializers.ChoiceField(Status.values, required=False)


class ApprovalFilterSerializer(serializers.Serializer[Any]):
    status = serializers.ChoiceField(ApprovalStatus.values, required=False)


class RejectionSerializer(serializers.Serializer[Any]):
    reason = serializers.CharField(max_length=1_000, allow_blank=True, allow_null=True, default="")


class EditSerializer(serializers.Serializer[Any]):
    arguments = serializers.DictField(
        default=None, allow_null=True, help_text="The values to change. Null removes one."
    )
    version = serializers.IntegerField(
        default=None,
        allow_null=True,
        help_text="The version that you saw; 409 if there is a newer one.",
    )
