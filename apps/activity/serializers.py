from typing import Any

from rest_framework import serializers

from apps.activity.models import Call, CallStatus, Origin


class CallSerializer(serializers.Serializer[Call]):
    id = serializers.UUIDField()
    tool = serializers.CharField(source="tool_name")
    status = serializers.ChoiceField(CallStatus.values)
    arguments = serializers.JSONField(allow_null=True)
    result = serializers.JSONField(allow_null=True)
    note = serializers.CharField(help_text="What the model was told beside the result.")
    code = serializers.SerializerMethodField()
    message = serializers.CharField()
    mismatch = serializers.CharField(help_text="How the answer differs from its output schema.")
    approval = serializers.UUIDField(source="approval_id", allow_null=True)
    parent = serializers.UUIDField(  # type: ignore[assignment]
        source="parent_id",
        allow_null=True,
        help_text="The code, or the write, that it was made for.",
    )
    follows = serializers.UUIDField(allow_null=True, help_text="The call that this sends again.")
    decided_by = serializers.CharField()
    decided_at = serializers.DateTimeField(allow_null=True)
    settled_by = serializers.CharField()
    reason = serializers.CharField()
    origin = serializers.ChoiceField(Origin.values)
    caller = serializers.CharField(source="caller_name")
    conversation = serializers.SerializerMethodField()
    http_status = serializers.IntegerField(allow_null=True)
    duration_ms = serializers.IntegerField(allow_null=True)
    created_at = serializers.DateTimeField()

    def get_code(self, call: Call) -> str | None:
        return call.code or None

    def get_conversation(self, call: Call) -> str | None:
        return call.conversation_name or None


_shared = CallSerializer()  # Building one costs more than using it.


def call_json(call: Call) -> dict[str, Any]:
    return _shared.to_representation(call)
