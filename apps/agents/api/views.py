from typing import Any

from django.db.models import Prefetch
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.agents.connection import connection_json, connection_of, list_models, save_connection
from apps.agents.models import Agent
from apps.agents.saving import (
    AgentSerializer,
    access_agent,
    agent_json,
    delete_agent,
    named_tools,
    save_agent,
)
from apps.workspaces.api.base import AsyncRequest, Endpoint
from apps.workspaces.models import Scope


class ModelSerializer(serializers.Serializer[Any]):
    base_url = serializers.CharField(
        max_length=500, allow_blank=True, required=False, help_text="At first, OpenRouter."
    )
    api_key = serializers.CharField(
        max_length=4_000, allow_blank=True, required=False, help_text="Blank keeps the stored key."
    )
    name = serializers.CharField(max_length=200)
    supports_tools = serializers.BooleanField(read_only=True, allow_null=True)


class ListedModelSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    name = serializers.CharField()
    supports_tools = serializers.BooleanField(allow_null=True)


class Model(Endpoint):
    scopes = (Scope.CONFIGURE,)
    serializer_class = ModelSerializer

    def get(self, request: Request) -> Response:
        return Response(connection_json(connection_of(self.actor.workspace)))

    async def put(self, request: AsyncRequest) -> Response:
        """Only an OpenRouter key is checked."""
        actor = await request.actor()
        saved = await save_connection(actor, **ModelSerializer().run_validation(request.data))
        return Response(connection_json(saved))


class Models(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(responses=ListedModelSerializer(many=True))
    async def get(self, request: AsyncRequest) -> Response:
        """The live list of the model's server."""
        connection = await request.act(lambda actor: connection_of(actor.workspace))
        listed = ListedModelSerializer(await list_models(connection.endpoint()), many=True)
        return Response({"results": listed.data, "next": None})


class Agents(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(operation_id="agents_list", responses=AgentSerializer(many=True))
    def get(self, request: Request) -> Response:
        workspace = self.actor.workspace
        every_tool = named_tools(workspace.pk)
        agents = Agent.objects.filter(workspace=workspace)
        return self.page(
            agents.prefetch_related(Prefetch("tools", every_tool.all())),
            lambda agent: agent_json(agent, every_tool if agent.all_tools else agent.tools.all()),
        )

    @extend_schema(request=AgentSerializer, responses={201: AgentSerializer})
    def post(self, request: Request) -> Response:
        return Response(agent_json(save_agent(self.actor, self.data)), 201)


class OneAgent(Endpoint):
    scopes = (Scope.CONFIGURE,)
    serializer_class = AgentSerializer

    def get(self, request: Request, slug: str) -> Response:
        return Response(agent_json(access_agent(self.actor, slug)))

    def patch(self, request: Request, slug: str) -> Response:
        return Response(
            agent_json(save_agent(self.actor, self.data, access_agent(self.actor, slug)))
        )

    def delete(self, request: Request, slug: str) -> Response:
        delete_agent(self.actor, access_agent(self.actor, slug))
        return Response(status=204)
