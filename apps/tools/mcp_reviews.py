"""A tool that its MCP server has changed is paused, until staff accept the difference."""

from contextlib import suppress
from dataclasses import dataclass

from apps.activity.models import Call, Origin
from apps.tools import events
from apps.tools.mcp_servers import present_pin
from apps.tools.models import Tool
from apps.tools.saving import change_tool, save_tool
from apps.workspaces.access import Actor
from apps.workspaces.models import Scope
from apps.workspaces.revisions import current_workspace
from apps.workspaces.runtime.database import aside
from konektor.services.errors import Conflict, Missing, Refusal
from konektor.services.executor.definition import Mcp, Pin
from konektor.services.executor.mcp.pins import digest_of, pinned_to
from konektor.services.executor.values import TOOL_CHANGED
from konektor.services.policy.environments import in_environment


@dataclass(frozen=True)
class Review:
    paused: bool
    pinned: Pin | None
    offered: Pin | None  # None if the server no longer has the tool.

    @property
    def changed(self) -> bool:
        return self.offered is None or self.offered != self.pinned

    @property
    def digest(self) -> str | None:
        return digest_of(self.offered) if self.offered else None


async def review(actor: Actor, tool: Tool) -> Review:
    mcp = _mcp_of(tool)
    return Review(mcp.paused, mcp.pinned, await present_pin(actor, tool.definition, tool))


async def accept(actor: Actor, tool: Tool, digest: str) -> Tool:
    """`digest` is that of the review which they read. A paused tool is switched on again."""
    present = await review(actor, tool)
    if present.offered is None or present.digest != digest:
        raise Conflict("stale", "The server has changed this tool again. Review it once more.")
    definition = tool.definition
    data = definition.as_json() | pinned_to(definition, present.offered, actor.workspace.limits)
    data["enabled"] = definition.enabled or present.paused
    return await aside(save_tool, actor, data, tool, revision=tool.revision)


@events.call_finished.subscribe
def _pause_if_changed(call: Call) -> None:
    if call.code != TOOL_CHANGED or call.origin == Origin.TEST or call.tool_id is None:
        return
    tool = Tool.objects.filter(pk=call.tool_id, enabled=True).first()
    if tool is None or tool.definition.mcp is None:
        return
    if in_environment(tool.definition, call.environment).url != tool.definition.url:
        return  # A staging server that is ahead must not stop the real one.
    actor = Actor(current_workspace(call.workspace_id), "Konektor", frozenset({Scope.CONFIGURE}))
    off, mcp = {"enabled": False}, tool.definition.mcp.model_dump() | {"paused": True}
    for changes in (off | {"mcp": mcp}, off):  # Today's limits may refuse all but the second.
        with suppress(Refusal):
            change_tool(actor, tool, changes)
            return


def _mcp_of(tool: Tool) -> Mcp:
    if tool.definition.mcp is None or tool.definition.kind != "mcp":
        raise Missing("MCP tool")
    return tool.definition.mcp
