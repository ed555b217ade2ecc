"""A write names a read as its look-up. These checks keep that name pointing at a fitting tool."""

from collections.abc import Mapping
from uuid import UUID

from apps.tools.models import Tool
from apps.workspaces.models import Workspace
from apps.workspaces.runtime import rows
from konektor.services.errors import Refusal
from konektor.services.executor.definition import ToolDefinition


def lookup_arguments(write: ToolDefinition, read: ToolDefinition) -> dict[str, str]:
    """Each parameter of the read that the write fills -> the write's parameter."""
    names = {parameter.name for parameter in write.parameters}
    alike = {one.name: one.name for one in read.parameters if one.name in names and not one.source}
    return alike | (write.lookup.arguments if write.lookup else {})


def can_be_lookup(definition: ToolDefinition) -> bool:
    return not (definition.is_write or definition.identifies or definition.kind == "code")


def check_lookup(workspace: Workspace, write: ToolDefinition) -> None:
    if write.lookup is None:
        return
    read = rows.first(Tool, workspace_id=workspace.pk, name=write.lookup.tool)
    if read is None:
        raise Refusal(
            "unknown_tool", f"There is no tool called “{write.lookup.tool}”.", field="lookup.tool"
        )
    if problem := _misfit(write, read.definition):
        raise Refusal("invalid", problem, field="lookup.tool")


def tools_with_lookups(workspace: Workspace) -> dict[UUID, ToolDefinition]:
    tools = Tool.objects.filter(workspace=workspace).values_list("pk", "stored_definition")
    return {key: ToolDefinition.model_validate(each) for key, each in tools if each.get("lookup")}


def check_still_serves(
    stored: Tool, changed: ToolDefinition | None, writes: Mapping[UUID, ToolDefinition]
) -> None:
    """Refuses to delete, rename or reshape a read from under the writes that need it."""
    for key, other in writes.items():
        if not other.lookup or other.lookup.tool != stored.name or key == stored.pk:
            continue
        if changed is None or changed.name != stored.name or _misfit(other, changed):
            detail = f"“{other.name}” uses this tool as its look-up. Change that tool first."
            raise Refusal("tool_in_use", detail)


def _misfit(write: ToolDefinition, read: ToolDefinition) -> str:
    if not can_be_lookup(read):
        return f"“{read.name}” cannot be a look-up. Choose a plain read."
    mapping = lookup_arguments(write, read)
    given = {parameter.name for parameter in write.parameters}
    taken = {parameter.name: parameter for parameter in read.parameters if not parameter.source}
    for theirs, ours in mapping.items():
        if theirs not in taken or ours not in given:
            return (
                f"“{theirs}” must be a parameter of “{read.name}”, and “{ours}” one of this tool."
            )
    if taken and not mapping:
        return f"Say which of this tool's parameters tells “{read.name}” the record to fetch."
    for name, parameter in taken.items():
        if parameter.required and name not in mapping:
            return f"“{read.name}” needs “{name}”. Say which of this tool's parameters gives it."
    return ""
