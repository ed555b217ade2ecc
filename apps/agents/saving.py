"""Creating, changing and deleting agents. The admin and REST both come through here."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from rest_framework import serializers

from apps.agents.models import DEFAULT_AGENT, SETTINGS, Agent
from apps.agents.text.mistakes import did_you_mean
from apps.tools.models import Tool
from apps.workspaces import audit, outbox
from apps.workspaces.access import Actor, fetch
from apps.workspaces.api.errors import validated
from apps.workspaces.api.serializers import SectorField, ShortListField
from apps.workspaces.models import Scope
from konektor.services.errors import Conflict, Missing, Refusal
from konektor.services.executor.cutting import shorten


class AgentSerializer(serializers.ModelSerializer[Agent]):
    tools = ShortListField(child=serializers.CharField(), max_length=1_000, required=False)
    all_tools = serializers.BooleanField(
        required=False, help_text="Every enabled tool, later ones too. Giving `tools` turns it off."
    )
    sector = SectorField(required=False)
    revision = serializers.IntegerField(
        required=False, help_text="If given, a save over a newer revision is refused."
    )

    class Meta:
        model = Agent
        fields = ["slug", *SETTINGS, "tools", "all_tools", "revision"]
        extra_kwargs = {
            "name": {"required": False},
            "auto_reply": {"error_messages": {"invalid": "Give true or false."}},
            "environment": {"error_messages": {"invalid_choice": "Choose dev, staging or prod."}},
        }

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value({name: _tidy(name, value) for name, value in data.items()})


def _tidy(name: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if name == "environment":
        return value.strip().lower()
    # Browsers send CRLF, which would count double and show as a change in History.
    return re.sub(r"\r\n?", "\n", value)


def access_agent(actor: Actor, slug: str) -> Agent:
    agent = Agent.objects.filter(workspace=actor.workspace, slug=slug).first()
    if agent is None:
        raise Missing("agent")
    return agent


def agent_json(agent: Agent, tools: Iterable[Tool] | None = None) -> dict[str, Any]:
    """A list of agents passes each one's `tools`, which it has read for all of them at once."""
    if tools is None:
        tools = named_tools(agent.workspace_id) if agent.all_tools else agent.tools.only("name")
    names = [tool.name for tool in sorted(tools, key=lambda tool: tool.pk)]
    return {
        name: names if name == "tools" else getattr(agent, name)
        for name in AgentSerializer.Meta.fields
    }


def named_tools(workspace_id: UUID) -> QuerySet[Tool]:
    return Tool.objects.filter(workspace=workspace_id).only("name")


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
    if names is not None and ("all_tools" not in values or _narrows(before, names)):
        values["all_tools"] = False
    for name, value in values.items():
        setattr(agent, name, value)
    if before is None:
        agent.save()
    if agent.all_tools:
        agent.tools.clear()
    elif names is not None:
        agent.tools.set(_tools_named(actor, names))
    if agent_json(agent) == before:
        return agent
    agent.revision += 1
    agent.save()
    audit.record(
        actor, "changed" if before else "created", agent, before=before, after=agent_json(agent)
    )
    outbox.rights_changed.emit(actor.workspace)
    return agent


@transaction.atomic
def set_attached(actor: Actor, agent: Agent, tool: Tool, *, attached: bool) -> Agent:
    """Leaves its other tools as they are now, whatever the caller last saw."""
    actor.workspace.revise()
    agent = fetch(actor, Agent, agent.pk)
    if agent.all_tools:
        detail = "This agent now uses every enabled tool. Switch to choosing its tools first."
        raise Conflict("stale", detail)
    others = list(agent.tools.exclude(pk=tool.pk).values_list("name", flat=True))
    return save_agent(actor, {"tools": [*others, tool.name] if attached else others}, agent)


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


def _narrows(before: Mapping[str, Any] | None, names: list[str]) -> bool:
    """A client that edits the list of an all-tools agent means that list, whatever it echoes."""
    return before is not None and before["all_tools"] and set(names) != set(before["tools"])


def _tools_named(actor: Actor, names: list[str]) -> list[Tool]:
    everyone = named_tools(actor.workspace.pk)
    tools = {tool.name.casefold(): tool for tool in everyone}
    for index, name in enumerate(names):
        if name.casefold() not in tools:
            detail = no_such_tool(name, [tool.name for tool in everyone])
            raise Refusal("unknown_tool", detail, field=f"tools.{index}")
    return [tools[name.casefold()] for name in names]


def no_such_tool(name: str, known: list[str]) -> str:
    return f"There is no tool called “{shorten(name, 128)}”.{did_you_mean(name, known)}"
