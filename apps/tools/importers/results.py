"""What an import offers: unsaved tools, the choices staff have on each, and what was left out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from konektor.services.executor.definition import ToolDefinition

FilledBy = Literal["agent", "customer", "fixed", "omitted"]


@dataclass(frozen=True)
class Input:
    """One value of a request that staff may assign. `label` says where it goes."""

    name: str
    label: str
    filled_by: FilledBy
    required: bool = False
    example: Any = None
    warning: str = ""


@dataclass(frozen=True)
class Choice:
    """`source` goes with "customer"; `value` goes with "fixed", where None keeps the example."""

    filled_by: FilledBy
    source: str = ""
    value: Any = None


@dataclass
class Candidate:
    """`build` gives the unsaved tool for staff's choices, keyed by input name."""

    operation: str
    inputs: list[Input]
    notes: list[str]
    build: Callable[[Mapping[str, Choice]], ToolDefinition]
    needs_address: bool = False  # Its source names no host, so it has a stand-in.
    needless_headers: list[str] = field(default_factory=list)  # Previewed, but not worth saving.

    @cached_property
    def definition(self) -> ToolDefinition:
        """As it is offered, before any choice."""
        return self.build({})

    @property
    def tool(self) -> dict[str, Any]:
        return self.definition.as_json()


@dataclass(frozen=True)
class Skipped:
    operation: str
    reason: str


@dataclass
class Imported:
    candidates: list[Candidate]
    skipped: list[Skipped]
