"""A workspace's agents, made ready to answer, once for each revision."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from apps.activity.models import Call, Origin
from apps.agents.models import DEFAULT_AGENT, Agent, ModelConnection
from apps.agents.watched_model import WatchedModel
from apps.tools.calls.cards import present_callers
from apps.tools.catalogue import Caller
from apps.workspaces import outbox
from apps.workspaces.models import Workspace
from apps.workspaces.revisions import per_revision
from apps.workspaces.runtime.process import network
from konektor.services.agent.model import ModelClient
from konektor.services.agent.prompt import system_prompt


@dataclass(frozen=True)
class LiveAgent:
    row: Agent
    tools: frozenset[UUID] | None
    model: ModelClient | None  # None until staff have chosen one.
    system_message: dict[str, str]
    may_hand_over: bool

    def as_caller(self, origin: Origin = Origin.AGENT, **about: Any) -> Caller:
        row = self.row
        return Caller(origin, row.pk, row.name, self.tools, row.environment, row.sector, **about)


@dataclass(frozen=True)
class Roster:
    by_id: Mapping[UUID | None, LiveAgent]
    by_slug: Mapping[str, LiveAgent]


@per_revision
def roster_of(workspace: Workspace) -> Roster:
    connection = ModelConnection.objects.filter(workspace=workspace).first()
    rows = Agent.objects.filter(workspace=workspace)
    agents = [_ready(workspace, agent, connection) for agent in rows]
    return Roster({a.row.pk: a for a in agents}, {a.row.slug: a for a in agents})


def _ready(workspace: Workspace, agent: Agent, connection: ModelConnection | None) -> LiveAgent:
    tools = None if agent.all_tools else frozenset(agent.tools.values_list("pk", flat=True))
    endpoint = connection.endpoint(agent.model) if connection else None
    model = WatchedModel(network, endpoint) if endpoint and endpoint.name else None
    prompt = system_prompt(agent.name, workspace.name, agent.instructions)
    lacks_tools = (
        connection and connection.supports_tools is False and agent.model in ("", connection.name)
    )
    system_message = {"role": "system", "content": prompt}
    return LiveAgent(agent, tools, model, system_message, agent.hands_over and not lacks_tools)


@outbox.workspace_created.subscribe
def _add_default_agent(workspace: Workspace) -> None:
    Agent.objects.create(workspace=workspace, slug=DEFAULT_AGENT, name="Assistant", all_tools=True)


def _agent_today(workspace: Workspace, call: Call) -> Caller | None:
    agent = roster_of(workspace).by_id.get(call.caller_id)
    return agent.as_caller() if agent else None


present_callers[Origin.AGENT] = _agent_today
