"""Both take a POST, so that no e-mail address or phone number lands in a proxy's log."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.inbox.privacy.erasing import erase
from apps.inbox.privacy.exporting import export
from apps.inbox.privacy.holdings import WhoseDataSerializer
from apps.workspaces.api.base import Endpoint
from apps.workspaces.models import Scope


class ErasedSerializer(serializers.Serializer[Any]):
    conversations = serializers.IntegerField()
    calls = serializers.IntegerField()


class Export(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(request=WhoseDataSerializer, responses=dict)
    def post(self, request: Request) -> Response:
        """The conversations, calls, cards and deliveries of one customer or conversation."""
        return Response(export(self.actor, self.data))


class Erase(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(request=WhoseDataSerializer, responses=ErasedSerializer)
    def post(self, request: Request) -> Response:
        """Deletes them for good. 409 while a call is being sent or its outcome is unknown."""
        return Response(erase(self.actor, self.data))


urlpatterns = [path("export", Export.as_view()), path("erase", Erase.as_view())]
