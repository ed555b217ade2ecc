from typing import Any

from rest_framework import serializers

from apps.activity.models import CallStatus
from apps.tools.models import Approval, ApprovalStatus


class ApprovalSerializer(serializers.Serializer[Any]):
    """Describes what approval_json gives."""

    id = serializers.UUIDField()
    status = serializers.ChoiceField(ApprovalStatus.values)
    tool = serializers.CharField()
    arguments = serializers.JSONField()
    request = serializers.JSONField(
        allow_null=True, help_text="What will be sent, secrets hidden. Null if a value is masked."
    )
    version = serializers.IntegerField(help_text="Goes up when the values or the record change.")
    needed = serializers.IntegerField(help_text="How many people must say yes.")
    approvers = serializers.ListField(child=serializers.CharField())
    why = serializers.CharField(help_text="Why it asks, where the mode is not the reason.")
    call = serializers.UUIDField()
    call_status = serializers.ChoiceField(CallStatus.values)
    caller = serializers.CharField()
    sector = serializers.CharField()
    conversation = serializers.CharField(allow_null=True)
    conversation_id = serializers.UUIDField(allow_null=True)
    twin = serializers.UUIDField(allow_null=True, help_text="An identical earlier write.")
    created_at = serializers.DateTimeField()
    expires_at = serializers.DateTimeField(allow_null=True)
    decided_by = serializers.CharField()
    reason = serializers.CharField()


def approval_json(card: Approval) -> dict[str, Any]:
    call = card.call
    return {
        "id": card.pk,
        "status": card.status,
        "tool": call.tool_name,
        "arguments": call.arguments,
        "request": None if card.frozen["masked"] else card.frozen["shown"],
        "version": card.version,
        "needed": card.needed,
        "approvers": [approver["name"] for approver in card.approvers],
        "why": card.why,
        "call": call.pk,
        "call_status": call.status,
        "caller": call.caller_name,
        "sector": call.sector,
        "conversation": call.conversation_name or None,
        "conversation_id": call.conversation_id,
        "twin": card.twin_id,
        "created_at": card.created_at,
        "expires_at": card.expires_at,
        "decided_by": call.decided_by,
        "reason": call.reason,
    }
