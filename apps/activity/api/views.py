from typing import Any

from django.db.models import Count, Sum
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.activity.models import ModelUse
from apps.workspaces.api.base import Endpoint
from apps.workspaces.models import Scope


class PeriodSerializer(serializers.Serializer[Any]):
    since = serializers.DateTimeField(required=False)


class UsageSerializer(serializers.Serializer[Any]):
    model_calls = serializers.IntegerField()
    prompt_tokens = serializers.IntegerField()
    completion_tokens = serializers.IntegerField()
    cost = serializers.FloatField(help_text="In USD, where the model's server states it.")


class Usage(Endpoint):
    scopes = (Scope.READ,)

    @extend_schema(parameters=[PeriodSerializer], responses=UsageSerializer)
    def get(self, request: Request) -> Response:
        """The tokens and the cost of the workspace's model calls."""
        uses = ModelUse.objects.filter(workspace=self.actor.workspace)
        if since := PeriodSerializer().run_validation(request.query_params).get("since"):
            uses = uses.filter(created_at__gte=since)
        sums = {
            name: Sum(name, default=0) for name in ("prompt_tokens", "completion_tokens", "cost")
        }
        return Response(uses.aggregate(model_calls=Count("pk"), **sums))
