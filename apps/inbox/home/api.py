from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.activity.periods import DAY, PERIODS
from apps.inbox.home.overview import overview
from apps.workspaces.api.base import Endpoint
from apps.workspaces.models import Scope


class ChosenPeriodSerializer(serializers.Serializer[Any]):
    period = serializers.ChoiceField(list(PERIODS), default=DAY.slug)


class FiguresSerializer(serializers.Serializer[Any]):
    calls = serializers.IntegerField(help_text="Tests are left out.")
    failures = serializers.IntegerField(help_text="Calls that failed or had no known outcome.")
    latency_ms = serializers.IntegerField(allow_null=True, help_text="The median, within 5%.")
    latency_p95_ms = serializers.IntegerField(allow_null=True)
    decision_ms = serializers.IntegerField(allow_null=True, help_text="The median, within 5%.")
    decision_p95_ms = serializers.IntegerField(allow_null=True)
    hand_overs = serializers.IntegerField()
    model_calls = serializers.IntegerField()
    tokens = serializers.IntegerField()
    cost = serializers.FloatField(help_text="In USD, where the model's server states it.")


class HourOrDaySerializer(FiguresSerializer):
    start = serializers.DateTimeField()


class HourlyQuotaSerializer(serializers.Serializer[Any]):
    used = serializers.IntegerField(help_text="Calls in the last 60 minutes.")
    limit = serializers.IntegerField()


class StatisticsSerializer(ChosenPeriodSerializer):
    time_zone = serializers.CharField()
    complete = serializers.BooleanField(help_text="False while a burst is still being counted.")
    total = FiguresSerializer()
    series = HourOrDaySerializer(many=True)
    quota = HourlyQuotaSerializer()
    waiting = serializers.DictField(
        child=serializers.IntegerField(),
        help_text="`approvals`, `unknown`, `handed_over` and `drafts`, each counted up to 100.",
    )


class Statistics(Endpoint):
    scopes = (Scope.READ,)

    @extend_schema(parameters=[ChosenPeriodSerializer], responses=StatisticsSerializer)
    def get(self, request: Request) -> Response:
        """The figures of the home page, by hour or by day in the workspace's time zone."""
        chosen = ChosenPeriodSerializer().run_validation(request.query_params)
        return Response(overview(self.actor, PERIODS[chosen["period"]]))


urlpatterns = [path("statistics", Statistics.as_view())]
