"""An agent's definition and a workspace's configuration, as text."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.agents.configuration.applying import apply_configuration
from apps.agents.configuration.exporting import export_configuration
from apps.agents.definition import definition_of, mistakes_in, save_definition
from apps.agents.models import Agent
from apps.agents.saving import access_agent
from apps.workspaces.access import Actor
from apps.workspaces.api.base import AsyncRequest, Endpoint
from apps.workspaces.api.errors import validated
from apps.workspaces.models import Scope
from apps.workspaces.runtime.asgi import IMPORT_BYTES
from apps.workspaces.runtime.database import aside
from konektor.services.errors import Refusal


class YamlSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(trim_whitespace=False, allow_blank=True)


class DefinitionSerializer(YamlSerializer):
    revision = serializers.IntegerField(
        required=False, help_text="If given, a save over a newer revision is refused."
    )


class MistakeSerializer(serializers.Serializer[Any]):
    line = serializers.IntegerField()
    column = serializers.IntegerField()
    message = serializers.CharField()
    code = serializers.CharField()


class CompiledSerializer(serializers.Serializer[Any]):
    valid = serializers.BooleanField()
    mistakes = MistakeSerializer(many=True)


class ApplySerializer(YamlSerializer):
    dry_run = serializers.BooleanField(default=False)
    prune = serializers.BooleanField(default=False, help_text="Delete what the text leaves out.")


class AppliedChangeSerializer(serializers.Serializer[Any]):
    action = serializers.CharField(help_text="`create`, `change` or `delete`.")
    section = serializers.CharField()
    name = serializers.CharField()
    new_secret = serializers.BooleanField()


class AppliedSerializer(serializers.Serializer[Any]):
    dry_run = serializers.BooleanField()
    changes = AppliedChangeSerializer(many=True)
    diff = serializers.CharField()
    kept = serializers.ListField(
        child=serializers.CharField(), help_text="What `prune` would delete."
    )


def _definition_json(agent: Agent) -> dict[str, Any]:
    return {"text": definition_of(agent), "revision": agent.revision}


class Definition(Endpoint):
    scopes = (Scope.CONFIGURE,)
    serializer_class = DefinitionSerializer

    def get(self, request: Request, slug: str) -> Response:
        return Response(_definition_json(access_agent(self.actor, slug)))

    def put(self, request: Request, slug: str) -> Response:
        """All or nothing. What the text leaves out takes its default."""
        agent = access_agent(self.actor, slug)
        saved = save_definition(self.actor, agent, **validated(DefinitionSerializer(), self.data))
        return Response(_definition_json(saved))


class Compile(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(request=YamlSerializer, responses=CompiledSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Checks a definition, and saves nothing."""
        access_agent(self.actor, slug)
        mistakes = mistakes_in(self.actor, validated(YamlSerializer(), self.data)["text"])
        return Response({"valid": not mistakes, "mistakes": [asdict(one) for one in mistakes]})


class Configuration(Endpoint):
    scopes = (Scope.CONFIGURE,)
    max_body = IMPORT_BYTES  # A tool can hold its WSDL.

    @extend_schema(responses=YamlSerializer)
    def get(self, request: Request) -> Response:
        """The file that `konektor export` writes. It holds no secret."""
        return Response({"text": export_configuration(self.actor)})

    @extend_schema(request=ApplySerializer, responses=AppliedSerializer)
    async def post(self, request: AsyncRequest) -> Response:
        """As `konektor apply`, except that `!env` is refused."""
        actor = await request.actor()
        return Response(await aside(_apply, actor, request))


def _apply(actor: Actor, request: AsyncRequest) -> dict[str, Any]:
    values = validated(ApplySerializer(), data := request.data)
    # A misspelt or misplaced `dry_run` must not apply the file for real.
    if request.query or data.keys() - values.keys():
        raise Refusal("invalid", "Give only `text`, `dry_run` and `prune`, all in the JSON body.")
    return {"dry_run": values["dry_run"], **asdict(apply_configuration(actor, **values))}
