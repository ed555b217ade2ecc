"""The badges that say how a tool runs, and how its circuit breaker stands."""

from dataclasses import dataclass

from apps.tools.calls import circuits
from apps.tools.models import Tool
from konektor.services.executor.definition import ToolDefinition


@dataclass(frozen=True)
class Mark:
    text: str
    tone: str
    meaning: str


@dataclass(frozen=True)
class Marks:
    mode: Mark
    breaker: Mark | None
    can_reset: bool
    review: str  # Why an MCP tool sends nothing until staff have looked at it.


_READ = Mark("Read", "good", "It only reads, so it runs by itself.")
_CODE = Mark("Code", "info", "It runs by itself. Each change that it asks for is judged apart.")
_MODES = {
    "immediate": Mark("Writes without approval", "bad", "It changes data, and nobody is asked."),
    "requires_approval": Mark("Needs approval", "warn", "It waits for a teammate in the inbox."),
    "draft_only": Mark("Draft only", "info", "It leaves a draft for a teammate to send."),
}
_BREAKERS = {
    "closed": Mark("Breaker: healthy", "", "Calls go through."),
    "open": Mark("Breaker: resting", "bad", "Your system kept failing, so nothing is sent."),
    "half_open": Mark("Breaker: trying", "warn", "The next call tries your system again."),
}


def marks_of(tool: Tool) -> Marks:
    state = circuits.state_of(tool)
    return Marks(
        mode_mark(tool.definition),
        _BREAKERS[state] if state else None,
        can_reset=state not in (None, "closed"),
        review=_review_of(tool.definition),
    )


def mode_mark(definition: ToolDefinition) -> Mark:
    if definition.is_write or definition.effective_mode != "immediate":
        return _MODES[definition.effective_mode]
    return _CODE if definition.kind == "code" else _READ


def protocol_of(definition: ToolDefinition) -> str:
    """How it asks, such as GET or SOAP."""
    if definition.kind != "http":
        return "Python" if definition.kind == "code" else "MCP"
    return "SOAP" if definition.soap else "GraphQL" if definition.graphql else definition.method


def _review_of(definition: ToolDefinition) -> str:
    mcp = definition.mcp
    if not (mcp and definition.kind == "mcp" and mcp.needs_review):
        return ""
    return "Paused: its server has changed it" if mcp.paused else "Not yet read from its server"
