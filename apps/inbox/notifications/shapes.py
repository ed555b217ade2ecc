from typing import Any

from rest_framework import serializers

from apps.inbox.notifications.models import SlackHook
from apps.inbox.webhooks.posting import LONGEST_URL
from apps.workspaces.fields import secret_hint


class SlackSerializer(serializers.Serializer[Any]):
    url = serializers.CharField(max_length=LONGEST_URL, help_text="Answers show only its end.")
    host = serializers.CharField(read_only=True)


class SlackTestSerializer(serializers.Serializer[Any]):
    delivered = serializers.BooleanField()
    http_status = serializers.IntegerField(allow_null=True)
    answer = serializers.CharField(help_text="The start of the answer, or why none came.")


def slack_json(hook: SlackHook) -> dict[str, str]:
    return {"url": secret_hint(hook.url), "host": str(hook)}
