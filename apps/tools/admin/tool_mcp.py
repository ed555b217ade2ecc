"""Filling the tool form with what an MCP server says of one of its tools."""

from typing import Any

from apps.tools.admin.tool_editing import Editing
from apps.tools.admin.tool_form import damaged
from apps.tools.mcp_servers import present_pin
from apps.workspaces.runtime.process import run_on_loop
from konektor.services.errors import Refusal
from konektor.services.executor.definition import Pin
from konektor.services.executor.mcp.pins import pinned_to
from konektor.services.executor.parsing import parse_definition


def read_from_server(editing: Editing) -> dict[str, Any]:
    """Takes the parameters and a missing description. Saving is what pins the tool."""
    data, actor = editing.definition(), editing.actor
    definition = parse_definition(data | {"name": data.get("name") or "-", "enabled": False})
    if definition.mcp is None:
        raise damaged()
    if (pin := run_on_loop(present_pin(actor, definition, editing.tool))) is None:
        detail = "The MCP server has no tool of this name. Check its name there."
        raise Refusal("unknown_tool", detail, field="mcp.tool")
    # Against an empty pin, each of the server's parameters is merged with those in the form.
    before = definition.mcp.pinned or Pin(name=pin.name, input_schema={})
    mcp = definition.mcp.model_copy(update={"pinned": before})
    pinned = pinned_to(definition.model_copy(update={"mcp": mcp}), pin, actor.workspace.limits)
    offered = parse_definition(definition.as_json() | pinned).as_json()
    return editing.redrawn({key: offered[key] for key in ("description", "parameters")})
