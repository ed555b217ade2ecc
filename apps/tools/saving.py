"""Creating, changing and deleting tools. The admin, REST and imports all come through here."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from apps.tools import events, references
from apps.tools.catalogue import folded
from apps.tools.checking import CheckedTool, Submission
from apps.tools.credentials import forget_token
from apps.tools.models import Tool
from apps.workspaces import audit
from apps.workspaces.access import Actor
from apps.workspaces.changing import locked
from apps.workspaces.fields import secret_hint
from apps.workspaces.models import Scope, Workspace
from apps.workspaces.runtime import rows
from konektor.services.errors import Conflict, Missing, Refusal
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.secrets import filled_pairs, secret_slots, with_secrets
from konektor.services.executor.wire_names import wire_name

_CHANGING = [field.name for field in Tool._meta.concrete_fields if field.editable]


def check_tool(workspace: Workspace, data: Mapping[str, Any], stored: Tool | None) -> CheckedTool:
    """Every rule that one tool must meet. A blank secret keeps the one that `stored` has."""
    return Submission(data, workspace.limits).checked(workspace, stored)


def save_tool(
    actor: Actor, data: Mapping[str, Any], tool: Tool | None = None, *, revision: int | None = None
) -> Tool:
    """`data` is the whole definition. With `revision`, a save over someone else's is refused."""
    actor.require(Scope.CONFIGURE)
    submission = Submission(data, actor.workspace.limits)
    with changing_tools(actor) as batch:
        return batch.save(submission, tool, revision=revision)


def change_tool(actor: Actor, tool: Tool, changes: Mapping[str, Any]) -> Tool:
    with changing_tools(actor) as batch:
        return batch.change(tool, changes)


def delete_tool(actor: Actor, tool: Tool) -> None:
    with changing_tools(actor) as batch:
        batch.delete(tool)


@contextmanager
def changing_tools(actor: Actor) -> Iterator["Batch"]:
    """One transaction for any number of tools. Change nothing else inside it."""
    actor.require(Scope.CONFIGURE)
    with transaction.atomic():
        batch = Batch(actor, locked(actor.workspace))
        yield batch
        batch.finish()


class Batch:
    """Reads what it needs of the other tools once, and revises the workspace once.

    A step that is refused has written nothing, so the batch can go on without a savepoint.
    """

    def __init__(self, actor: Actor, workspace: Workspace) -> None:
        self._actor, self._workspace = actor, workspace
        names = Tool.objects.filter(workspace=workspace).values_list("wire_name", "name")
        self._names = {wire: folded(name) for wire, name in names}
        self._changed: list[Tool] = []
        self._going: list[UUID] = []

    def save(
        self, submission: Submission, tool: Tool | None = None, *, revision: int | None = None
    ) -> Tool:
        self._delete_going()
        stored = self._stored(tool) if tool else None
        if stored and revision not in (None, stored.revision):
            raise Conflict("stale", "Someone else has changed this tool. Open it again to see how.")
        if stored is None and len(self._names) >= self._workspace.limits.tools:
            raise no_room(self._workspace)
        checked = submission.checked(self._workspace, stored)
        self._check_name(checked.definition.name, stored)
        if stored:
            references.check_still_serves(stored, checked.definition, self._looking_up)
        return self._store(stored, checked)

    def change(self, tool: Tool, changes: Mapping[str, Any]) -> Tool:
        stored = self._stored(tool)
        if changes == {"enabled": False}:
            # Switching off must work even for a tool that today's limits would refuse.
            off = stored.definition.model_copy(update={"enabled": False})
            return self._store(stored, CheckedTool(off, stored.secrets))
        return self.save(Submission(with_changes(stored, changes), self._workspace.limits), stored)

    def delete(self, tool: Tool) -> None:
        stored = self._stored(tool)
        references.check_still_serves(stored, None, self._looking_up)
        audit.record(self._actor, "deleted", stored, before=stored.stored_definition)
        del self._names[stored.wire_name]
        self._looking_up.pop(stored.pk, None)
        self._going.append(stored.pk)
        self._changed.append(stored)

    def finish(self) -> None:
        self._delete_going()
        if self._changed:
            self._actor.workspace.revise()
            events.tools_changed.emit(self._changed)

    @cached_property
    def _looking_up(self) -> dict[UUID, ToolDefinition]:
        return references.tools_with_lookups(self._workspace)

    def _stored(self, tool: Tool) -> Tool:
        stored = rows.first(Tool, id=tool.pk, workspace_id=self._workspace.pk)
        if stored is None or stored.pk in self._going:
            raise Missing("tool")
        return stored

    def _check_name(self, name: str, stored: Tool | None) -> None:
        is_its_own = stored is not None and folded(stored.name) == folded(name)
        if not is_its_own and folded(name) in self._names.values():
            detail = f"Another tool is already called “{name}”. Choose a different name."
            raise Refusal("name_taken", detail, field="name")

    def _store(self, stored: Tool | None, checked: CheckedTool) -> Tool:
        definition = checked.definition
        tool = stored or Tool(workspace=self._actor.workspace)
        before, after = stored.definition.as_json() if stored else None, definition.as_json()
        new_secrets = sorted(
            slot for slot, value in checked.secrets.items() if tool.secrets.get(slot) != value
        )
        if before == after and not new_secrets:
            return tool
        if stored and (
            stored.definition.auth != definition.auth or "auth.client_secret" in new_secrets
        ):
            forget_token(tool.pk)
        self._name(tool, definition.name)
        tool.enabled = definition.enabled
        tool.definition, tool.stored_definition, tool.secrets = definition, after, checked.secrets
        tool.revision += 1
        tool.updated_at = timezone.now()
        if stored:
            rows.update(tool, **{column: getattr(tool, column) for column in _CHANGING})
            self._looking_up.pop(tool.pk, None)
        else:
            rows.insert(tool)
        if definition.lookup:
            self._looking_up[tool.pk] = definition
        noted = after | {"revision": tool.revision, "new_secrets": new_secrets}
        action = "changed" if stored else "created"
        audit.record(self._actor, action, tool, before=before, after=noted)
        self._changed.append(tool)
        return tool

    def _name(self, tool: Tool, name: str) -> None:
        if tool.name != name:
            self._names.pop(tool.wire_name, None)
            tool.name, tool.wire_name = name, wire_name(name, self._names)
            self._names[tool.wire_name] = folded(name)

    def _delete_going(self) -> None:
        """Together, since each delete looks through every table that points at a tool."""
        if self._going:
            forget_token(*self._going)
            Tool.objects.filter(pk__in=self._going).only("pk").delete()
            self._going = []


def with_changes(tool: Tool, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The whole definition that a partial change gives."""
    data = {**tool.stored_definition, **changes}
    if isinstance(auth := changes.get("auth"), dict) and "kind" not in auth:
        data["auth"] = tool.stored_definition["auth"] | auth
    if changes.get("input_schema") is not None and "parameters" not in changes:
        del data["parameters"]
    return data


def with_hints(tool: Tool) -> dict[str, Any]:
    """Its definition as staff may see it. Sent back unchanged, it keeps the secrets."""
    hints = {
        slot: secret_hint(tool.secrets.get(slot, "")) for slot in secret_slots(tool.definition)
    }
    return filled(tool.definition, hints)


def filled(definition: ToolDefinition, secrets: Mapping[str, str]) -> dict[str, Any]:
    """The JSON of a definition whose secrets are blank, with these in their places."""
    changes = {"auth": with_secrets(definition.auth, secrets), **filled_pairs(definition, secrets)}
    return definition.model_copy(update=changes).as_json()


def room_for_tools(workspace: Workspace) -> int:
    return max(workspace.limits.tools - Tool.objects.filter(workspace=workspace).count(), 0)


def no_room(workspace: Workspace) -> Refusal:
    return Refusal(
        "tool_limit",
        f"This workspace has reached its limit of {workspace.limits.tools} tools (the limit "
        "`tools`). Delete one that you do not use, or ask an owner to raise the limit in Settings.",
    )
