"""A workspace's tools, prepared once for each revision, and who may use which."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any
from uuid import UUID

from apps.activity.models import Origin
from apps.tools.models import Tool
from apps.workspaces.models import Environment, Workspace
from apps.workspaces.revisions import per_revision
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.tool import PreparedTool


@dataclass(frozen=True, slots=True)
class Caller:
    """All that the path of a call needs to know about who is asking."""

    origin: Origin
    id: UUID | None
    name: str
    tools: frozenset[UUID] | None = None  # None means every enabled tool.
    environment: str = Environment.PROD
    sector: str = ""
    customer: Mapping[str, Any] = field(default_factory=dict)
    reads_only: bool = False
    conversation_id: UUID | None = None
    conversation_name: str = ""


@dataclass(frozen=True)
class LiveTool:
    row: Tool
    prepared: PreparedTool

    @property
    def definition(self) -> ToolDefinition:
        return self.prepared.definition

    @cached_property
    def function(self) -> dict[str, Any]:
        """As an OpenAI-style model is offered it."""
        return {
            "type": "function",
            "function": {
                "name": self.row.wire_name,
                "description": self.prepared.model_description,
                "parameters": self.prepared.model_schema,
            },
        }

    def is_open_to(self, caller: Caller) -> bool:
        definition = self.definition
        runs_alone = not definition.is_write and definition.effective_mode == "immediate"
        return (
            definition.enabled
            and (caller.tools is None or self.row.pk in caller.tools)
            and (runs_alone or not caller.reads_only)
        )


@dataclass(frozen=True)
class Catalogue:
    by_id: Mapping[UUID, LiveTool]

    def open_to(self, caller: Caller) -> list[LiveTool]:
        return [tool for tool in self.by_id.values() if tool.is_open_to(caller)]

    def find(self, name: str) -> LiveTool | None:
        """By its name, or else its wire name."""
        return self._by_name.get(name) or self.by_wire_name.get(name)

    @cached_property
    def by_wire_name(self) -> Mapping[str, LiveTool]:
        return {tool.row.wire_name: tool for tool in self.by_id.values()}

    @cached_property
    def _by_name(self) -> Mapping[str, LiveTool]:
        return {tool.row.name: tool for tool in self.by_id.values()}


@per_revision
def catalogue_of(workspace: Workspace) -> Catalogue:
    tools = Tool.objects.filter(workspace=workspace).order_by("pk")
    return Catalogue({tool.pk: live_tool(tool) for tool in tools})


def live_tool(tool: Tool) -> LiveTool:
    return LiveTool(tool, _prepared(tool, tool.updated_at))


@lru_cache(maxsize=2_048)
def _prepared(tool: Tool, _updated_at: object) -> PreparedTool:
    return PreparedTool(tool.definition)
