from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.inbox.attachments import MOST_ATTACHMENTS, IncomingAttachmentSerializer, check_size
from apps.inbox.models import ROLES, Conversation, Message, Status
from apps.tools.models import ApprovalStatus
from apps.workspaces.api.serializers import CustomerField


class IncomingMessageSerializer(serializers.Serializer[Any]):
    conversation = serializers.RegexField(
        r"^[^\r\n]*$", max_length=255, help_text="Your id for the conversation."
    )
    text = serializers.CharField(
        trim_whitespace=False,
        required=False,
        allow_blank=True,
        allow_null=True,
        help_text="It may be left out if there are attachments.",
    )
    attachments = serializers.ListSerializer[Any](
        child=IncomingAttachmentSerializer(),
        required=False,
        allow_null=True,
        max_length=MOST_ATTACHMENTS,
    )
    id = serializers.CharField(
        max_length=255,
        required=False,
        allow_null=True,
        help_text="Your id for the message. A message that is sent twice is handled once.",
    )
    customer = CustomerField(required=False, allow_null=True)
    agent = serializers.CharField(max_length=50, required=False, allow_null=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        text, attachments = attrs.get("text") or "", attrs.get("attachments") or []
        if not (text.strip() or attachments):
            raise serializers.ValidationError({"text": "Give some text, or an attachment."})
        check_size(attachments)
        return attrs | {"text": text if text.strip() else "", "attachments": attachments}


class TextSerializer(serializers.Serializer[Any]):
    text = serializers.CharField()


class TurnSerializer(serializers.Serializer[Any]):
    status = serializers.ChoiceField(Status.values)
    replies = TextSerializer(many=True)
    approvals = serializers.ListField(child=serializers.UUIDField())


class AttachmentSerializer(serializers.Serializer[Any]):
    """A file has `id`, `size` and `is_image`; a link has `url` and `host`."""

    name = serializers.CharField()
    content_type = serializers.CharField()
    id = serializers.UUIDField(required=False)
    size = serializers.IntegerField(required=False)
    is_image = serializers.BooleanField(required=False)
    url = serializers.CharField(required=False)
    host = serializers.CharField(required=False)


class FileSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    content_type = serializers.CharField(help_text="As its sender claimed.")
    data = serializers.CharField(help_text="Base64.")  # type: ignore[assignment]


class NoteSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField()
    kind = serializers.CharField(help_text="`note`, or the agent's `summary` at a hand-over.")
    author = serializers.CharField()
    text = serializers.CharField()
    created_at = serializers.DateTimeField()


class AssignmentSerializer(serializers.Serializer[Any]):
    member = serializers.UUIDField(allow_null=True, help_text="A member's id, or null for nobody.")


class MessageSerializer(serializers.Serializer[Message]):
    position = serializers.IntegerField()
    role = serializers.SerializerMethodField()
    text = serializers.CharField()
    attachments = serializers.SerializerMethodField()
    created_at = serializers.DateTimeField()

    @extend_schema_field(AttachmentSerializer(many=True))
    def get_attachments(self, message: Message) -> list[dict[str, Any]]:
        return message.attachments or []

    def get_role(self, message: Message) -> str:
        """`customer`, `agent` or `staff`."""
        return ROLES[message.kind]


class ConversationSerializer(serializers.Serializer[Conversation]):
    conversation = serializers.CharField(source="name")
    status = serializers.ChoiceField(Status.values)
    customer = serializers.JSONField()
    assignee = serializers.UUIDField(source="assignee_id", allow_null=True)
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
