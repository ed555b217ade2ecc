from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.inbox.budget import budget_and_use
from apps.workspaces.api.base import Endpoint
from apps.workspaces.api.day_shapes import BudgetSerializer, HoursSerializer
from apps.workspaces.models import Scope
from apps.workspaces.preferences import change_budget, change_hours, hours_json


class SpentSerializer(serializers.Serializer[Any]):
    widget_tokens = serializers.IntegerField()
    dollars = serializers.FloatField()
    calls_without_cost = serializers.IntegerField()


class BudgetWithUseSerializer(BudgetSerializer):
    today = SpentSerializer(read_only=True)


class Hours(Endpoint):
    scopes = (Scope.CONFIGURE,)
    serializer_class = HoursSerializer

    def get(self, request: Request) -> Response:
        return Response(hours_json(self.actor.workspace))

    def put(self, request: Request) -> Response:
        """A day that is left out is closed. An empty object means always open."""
        return Response(hours_json(change_hours(self.actor, self.data)))


class Budget(Endpoint):
    scopes = (Scope.CONFIGURE,)
    serializer_class = BudgetWithUseSerializer

    def get(self, request: Request) -> Response:
        return Response(budget_and_use(self.actor.workspace))

    def patch(self, request: Request) -> Response:
        """A key can set or lower a budget. Only an owner can raise one, on the Settings page."""
        return Response(budget_and_use(change_budget(self.actor, self.data)))
