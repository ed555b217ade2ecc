"""Asking an MCP server for its tools, and saving those that staff tick."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from apps.tools.checking import Submission
from apps.tools.credentials import credentials_for
from apps.tools.models import Tool
from apps.tools.saving import changing_tools, check_tool
from apps.workspaces.access import Actor
from apps.workspaces.fields import new_id
from apps.workspaces.models import Scope
from apps.workspaces.runtime.database import unit
from apps.workspaces.runtime.process import network
from konektor.services.errors import Refusal
from konektor.services.executor import templates
from konektor.services.executor.cutting import shorten
from konektor.services.executor.definition import Pin, ToolDefinition
from konektor.services.executor.mcp.pins import pinned_to
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.sending import list_mcp_tools
from konektor.services.executor.tool import PreparedTool
from konektor.services.executor.values import CallIdentity, Credentials, Listing, Offered

_UNREACHABLE = ("cannot_connect", "timeout")


@dataclass(frozen=True)
class Tick:
    offered: Offered
    name: str
    reads_only: bool


def server_from(settings: Mapping[str, Any]) -> ToolDefinition:
    """`settings` holds `mcp`, and a tool's ways to sign in."""
    return parse_definition({**settings, "name": "MCP server"})


async def ask_server(
    actor: Actor, definition: ToolDefinition, stored: Tool | None = None, *, only: str = ""
) -> Listing:
    """With `stored`, blank secrets are that tool's own, unless the address has changed."""
    actor.require(Scope.CONFIGURE)

    def prepare() -> tuple[PreparedTool, Credentials]:
        checked = check_tool(actor.workspace, _connection_of(definition), stored)
        credentials = credentials_for(actor.workspace, checked.definition, checked.secrets, None)
        return PreparedTool(checked.definition), credentials

    server, credentials = await unit(prepare)
    call = CallIdentity(str(new_id()), actor.workspace.slug)
    return await list_mcp_tools(server, credentials, call=call, network=network, only=only)


async def present_pin(actor: Actor, definition: ToolDefinition, stored: Tool | None) -> Pin | None:
    """Where no tool is named and none has this tool's name, a server's only tool is meant."""
    tools = (await ask_server(actor, definition, stored, only=_name_there(definition))).tools
    if not tools and definition.mcp and not definition.mcp.tool:
        tools = (await ask_server(actor, definition, stored)).tools
    return tools[0].pin if len(tools) == 1 else None


async def pin_for(
    actor: Actor, data: Mapping[str, Any], stored: Tool | None = None
) -> dict[str, Any]:
    """What to lay over a whole definition before it is saved or tested.

    An MCP tool that has no pin gets one from its server, and the description and parameters
    that it lacks. If the server cannot be reached it stays without, and sends nothing.
    """
    if not data.get("mcp"):
        return {}
    definition = parse_definition(data)
    mcp, known = definition.mcp, stored.definition.mcp if stored else None
    if mcp is None or definition.kind != "mcp" or mcp.pinned:
        return {}
    if known and known.pinned and known.url == mcp.url and mcp.tool in ("", known.tool):
        # Saving the same tool again must not accept a change that nobody has seen.
        changes = pinned_to(definition, known.pinned, actor.workspace.limits)
        changes["mcp"]["paused"] = known.paused
    elif (mcp.tool or definition.enabled) and (pin := await _try_pin(actor, definition, stored)):
        changes = pinned_to(definition, pin, actor.workspace.limits)
    else:
        return {}
    changes["mcp"]["url"] = data["mcp"]["url"]  # As typed, since it may hold a key.
    return changes


def tool_from(actor: Actor, server: ToolDefinition, offered: Offered) -> dict[str, Any]:
    """An unsaved tool. It is a write, whatever the server claims."""
    pinned = pinned_to(server, offered.pin, actor.workspace.limits)
    return _connection_of(server) | pinned | {"name": name_for(offered)}


def name_for(offered: Offered) -> str:
    return shorten(offered.pin.name, 128)


def add_tools(
    actor: Actor, server: ToolDefinition, ticks: Sequence[Tick], *, enabled: bool
) -> list[Tool]:
    """All of them, or none."""
    submissions = []
    for tick in ticks:
        chosen = {"name": tick.name, "reads_only": tick.reads_only, "enabled": enabled}
        with _about(tick):
            tool = tool_from(actor, server, tick.offered) | chosen
        submissions.append(Submission(tool, actor.workspace.limits))
    saved = []
    with changing_tools(actor) as batch:
        for tick, submission in zip(ticks, submissions, strict=True):
            with _about(tick):
                saved.append(batch.save(submission))
    return saved


@contextmanager
def _about(tick: Tick) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(refusal.code, f"{name_for(tick.offered)}: {refusal.detail}") from None


async def _try_pin(actor: Actor, definition: ToolDefinition, stored: Tool | None) -> Pin | None:
    try:
        pin = await present_pin(actor, definition, stored)
    except Refusal as refusal:
        if definition.enabled and refusal.code not in _UNREACHABLE:
            raise
        return None
    if pin is None:
        detail = f"The MCP server has no tool called “{shorten(_name_there(definition), 128)}”."
        raise Refusal("unknown_tool", f"{detail} Check its name there.", field="mcp.tool")
    return pin


def _name_there(definition: ToolDefinition) -> str:
    return (definition.mcp.tool if definition.mcp else "") or definition.name


def _connection_of(definition: ToolDefinition) -> dict[str, Any]:
    """A tool cut down to how its server is reached."""
    data = definition.as_json()
    fixed = {
        group: [
            pair
            for pair in data[group]
            if pair["secret"] or not any(templates.names_in(pair["value"]))
        ]
        for group in ("headers", "query")
    }
    return fixed | {key: data[key] for key in ("name", "mcp", "auth", "mtls_profile", "timeout_ms")}
