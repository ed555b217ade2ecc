"""A workspace's tools, prepared once for each revision, and who may use which."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any
from uuid import UUID

from apps.activity.models import Origin
from apps.tools.models import Tool
from apps.workspaces.models import Environment, Workspace
from apps.workspaces.revisions import per_revision
from konektor.services.executor.code.tools import prepare, request_tool
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.tool import PreparedTool
from konektor.services.policy.customers import Customer, is_anonymous, usable
from konektor.services.policy.environments import in_environment


@dataclass(frozen=True, slots=True)
class Caller:
    """All that the path of a call needs to know about who is asking."""

    origin: Origin
    id: UUID | None
    name: str
    tools: frozenset[UUID] | None = None  # None means every enabled tool.
    environment: str = Environment.PROD
    sector: str = ""
    customer: Customer = field(default_factory=dict)
    reads_only: bool = False
    conversation_id: UUID | None = None
    conversation_name: str = ""

    @property
    def may_identify(self) -> bool:
        """Only a customer's own conversation can learn who they are, and only once."""
        return self.origin == Origin.AGENT and is_anonymous(self.customer)


class LiveTool:
    """Without `prepared` it is the stored tool, which is prepared only once someone needs that."""

    def __init__(self, row: Tool, prepared: PreparedTool | None = None) -> None:
        self.row = row
        self.definition: ToolDefinition = (prepared or row).definition
        if prepared:
            self.prepared = prepared

    @cached_property
    def prepared(self) -> PreparedTool:
        return _prepared(self.row, self.row.updated_at)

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
        return (
            self.runs_in(caller.environment)
            and (caller.tools is None or self.row.pk in caller.tools)
            and (not definition.sectors or caller.sector in definition.sectors)
            and (self.is_plain_read or not caller.reads_only)
            and (definition.identifies is None or caller.may_identify)
        )

    @cached_property
    def is_plain_read(self) -> bool:
        return not self.definition.is_write and self.definition.effective_mode == "immediate"

    def runs_in(self, environment: str) -> bool:
        definition = self.definition
        return definition.enabled and (
            not definition.environments or environment in definition.environments
        )

    def has_values_of(self, customer: Customer) -> bool:
        return not self._customer_values or self._customer_values <= usable(customer).keys()

    def in_environment(self, environment: str) -> "LiveTool":
        return self._variants.get(environment, self)

    def for_request(self, arguments: Mapping[str, Any]) -> "LiveTool":
        """The tool for an HTTP request that this tool's code makes."""
        return LiveTool(self.row, request_tool(self.definition, arguments))

    @cached_property
    def parameters_json(self) -> list[dict[str, Any]]:
        return [
            one.model_dump(by_alias=True, exclude_defaults=True)
            for one in self.definition.parameters
        ]

    @cached_property
    def _customer_values(self) -> set[str]:
        return {p.source.removeprefix("customer.") for p in self.definition.parameters if p.source}

    @cached_property
    def _variants(self) -> dict[str, "LiveTool"]:
        return {
            environment: LiveTool(self.row, prepare(in_environment(self.definition, environment)))
            for environment in self.definition.environment_settings
        }


@dataclass(frozen=True)
class Catalogue:
    by_id: Mapping[UUID, LiveTool]

    def open_to(self, caller: Caller) -> list[LiveTool]:
        return [tool for tool in self.by_id.values() if tool.is_open_to(caller)]

    def offered_to(self, caller: Caller) -> list[LiveTool]:
        return [tool for tool in self.open_to(caller) if tool.has_values_of(caller.customer)]

    def find(self, name: str) -> LiveTool | None:
        """By its name, else its wire name, else its name as someone might type it."""
        exact = self._by_name.get(name) or self.by_wire_name.get(name)
        return exact or self._by_folded_name.get(folded(name))

    @cached_property
    def by_wire_name(self) -> Mapping[str, LiveTool]:
        return {tool.row.wire_name: tool for tool in self.by_id.values()}

    @cached_property
    def _by_name(self) -> Mapping[str, LiveTool]:
        return {tool.row.name: tool for tool in self.by_id.values()}

    @cached_property
    def _by_folded_name(self) -> Mapping[str, LiveTool]:
        return {folded(name): tool for name, tool in self._by_name.items()}


def folded(name: str) -> str:
    """The same for names that differ only in capitals or in how their accents are encoded."""
    return unicodedata.normalize("NFC", name).casefold()


@per_revision
def catalogue_of(workspace: Workspace) -> Catalogue:
    tools = Tool.objects.filter(workspace=workspace).order_by("pk")
    return Catalogue({tool.pk: LiveTool(tool) for tool in tools})


@lru_cache(maxsize=2_048)
def _prepared(tool: Tool, _updated_at: object) -> PreparedTool:
    return prepare(tool.definition)
