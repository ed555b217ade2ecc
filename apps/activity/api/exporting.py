from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from apps.activity import spreadsheet
from apps.activity.models import CallStatus
from apps.workspaces.api.base import Endpoint
from apps.workspaces.models import Scope


class ActivityFilterSerializer(serializers.Serializer[Any]):
    tool = serializers.CharField(required=False, max_length=128)
    status = serializers.ChoiceField(CallStatus.values, required=False)
    person = serializers.CharField(
        required=False, max_length=700, help_text="Who called, decided or settled."
    )
    conversation = serializers.CharField(required=False, max_length=255)
    since = serializers.DateField(required=False, help_text="In the workspace's time zone.")
    until = serializers.DateField(required=False, help_text="This day is included.")


class Export(Endpoint):
    scopes = (Scope.READ,)

    @extend_schema(
        operation_id="calls_export",
        tags=["calls"],
        parameters=[ActivityFilterSerializer],
        responses={(200, "text/csv"): str},
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        """Activity as CSV, newest first, masked and streamed."""
        wanted = ActivityFilterSerializer().run_validation(request.query_params)
        return spreadsheet.export(self.actor, wanted)
