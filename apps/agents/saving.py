"""Creating, changing and deleting agents. The admin and REST both come through here."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from rest_framework import serializers

from apps.agents.models import DEFAULT_AGENT, Agent
from apps.tools.models import Tool
from apps.workspaces import audit, outbox
from apps.workspaces.access import Actor, fetch
from apps.workspaces.api.errors import validated
from apps.workspaces.api.serializers import SectorField
from apps.workspaces.models import Environment, Scope
from konektor.services.errors import Conflict, Missing, Refusal


class AgentSerializer(serializers.Serializer[Agent]):
    slug = serializers.SlugField(max_length=50)
    name = serializers.CharField(max_length=100, required=False)
    instructions = serializers.CharField(max_length=20_000, allow_blank=True, required=False)
    model = serializers.CharField(
        max_length=200, allow_blank=True, required=False, help_text="Blank for the Replies model."
    )
    auto_reply = serializers.BooleanField(required=False)
    wait_message = serializers.CharField(max_length=1_000, required=False)
    handover_message = serializers.CharField(max_length=1_000, required=False)
    tools = serializers.ListField(child=serializers.CharField(), required=False)
    all_tools = serializers.BooleanField(
        required=False, help_text="Every enabled tool, later ones too. Giving `tools` turns it off."
    )
    environment = serializers.ChoiceField(Environment.values, required=False)
    sector = SectorField(required=False)
    revision = serializers.IntegerField(
        required=False, help_text="If given, a save over a newer revision is refused."
    )


def access_agent(actor: Actor, slug: str) -> Agent:
    agent = Agent.objects.filter(workspace=actor.workspace, slug=slug).first()
    if agent is None:
        raise Missing("agent")
    return agent


def agent_json(agent: Agent) -> dict[str, Any]:
    tools = Tool.objects.filter(workspace=agent.workspace_id) if agent.all_tools else agent.tools
    names = list(tools.order_by("pk").values_list("name", flat=True))
    return {
        name: names if name == "tools" else getattr(agent, name)
        for name in AgentSerializer().get_fields()
    }


@transaction.atomic
def save_agent(actor: Actor, data: Mapping[str, Any], agent: Agent | None = None) -> Agent:
    """Changes only what `data` gives."""
    actor.require(Scope.CONFIGURE)
    values = validated(AgentSerializer(partial=agent is not None), data)
    actor.workspace.revise()  # First, since it makes concurrent saves take turns.
    before = agent_json(agent := fetch(actor, Agent, agent.pk)) if agent else None
    revision = values.pop("revision", None)
    if agent is None:
        agent = Agent(workspace=actor.workspace, name=values["slug"], revision=0)
    elif revision not in (None, agent.revision):
        raise Conflict("stale", "Someone else has changed this agent. Open it again to see how.")
    _check_slug(agent, values.get("slug", agent.slug))

    names = values.pop("tools", None)
    # A client that edits the list of an all-tools agent means that list, whatever else it echoes.
    narrowed = (
        before is not None and before["all_tools"] and set(names or ()) != set(before["tools"])
    )
    if names is not None and (narrowed or "all_tools" not in values):
        values["all_tools"] = False
    for name, value in values.items():
        setattr(agent, name, value)
    agent.revision += 1
    agent.save()
    if names is not None:
        agent.tools.set(_tools_named(actor, names))
        actor.workspace.revise()
    audit.record(
        actor, "changed" if before else "created", agent, before=before, after=agent_json(agent)
    )
    outbox.rights_changed.emit(actor.workspace)
    return agent


@transaction.atomic
def delete_agent(actor: Actor, agent: Agent) -> None:
    actor.require(Scope.CONFIGURE)
    if agent.slug == DEFAULT_AGENT:
        raise Refusal("default_agent", "The default agent stays. Turn its auto-reply off instead.")
    audit.record(actor, "deleted", agent, before=agent_json(agent))
    agent.delete()
    outbox.rights_changed.emit(actor.workspace)


def _check_slug(agent: Agent, slug: str) -> None:
    if slug == agent.slug:
        return
    if agent.slug == DEFAULT_AGENT:
        raise Refusal("default_agent", "The default agent keeps its slug.", field="slug")
    if Agent.objects.filter(workspace=agent.workspace_id, slug=slug).exists():
        raise Refusal("name_taken", f"Another agent already has the slug “{slug}”.", field="slug")


def _tools_named(actor: Actor, names: list[str]) -> list[Tool]:
    tools = {
        tool.name: tool for tool in Tool.objects.filter(workspace=actor.workspace).only("name")
    }
    for index, name in enumerate(names):
        if name not in tools:
            raise Refusal(
                "unknown_tool", f"There is no tool called “{name}”.", field=f"tools.{index}"
            )
    return [tools[name] for name in names]
