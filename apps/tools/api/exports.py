from typing import Any

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.tools.importers.exports import FORMATS, export_tool, export_tools
from apps.tools.models import Tool
from apps.workspaces.access import fetch
from apps.workspaces.api.base import Endpoint
from apps.workspaces.models import Scope


class ExportFormatSerializer(serializers.Serializer[Any]):
    format = serializers.ChoiceField(list(FORMATS), default="konektor")


class ExportedTools(BaseModel):
    tools: list[dict[str, Any]]


def _format_of(request: Request) -> str:
    return str(ExportFormatSerializer().run_validation(request.query_params.dict())["format"])


class Export(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(parameters=[ExportFormatSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, id: str) -> Response:
        """One tool as Tool JSON, without its secrets."""
        return Response(export_tool(fetch(self.actor, Tool, id).definition, _format_of(request)))


class Exports(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(parameters=[ExportFormatSerializer], responses=ExportedTools)
    def get(self, request: Request) -> Response:
        """Every tool as Tool JSON, without its secrets."""
        tools = Tool.objects.filter(workspace=self.actor.workspace).defer("secrets")
        return Response(export_tools((tool.definition for tool in tools), _format_of(request)))


urlpatterns = [path("exports", Exports.as_view()), path("tools/<str:id>/export", Export.as_view())]
