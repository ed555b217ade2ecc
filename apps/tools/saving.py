"""Creating, changing and deleting tools. The admin, REST and imports all come through here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils import timezone

from apps.tools import events, references
from apps.tools.catalogue import folded
from apps.tools.credentials import check_profiles, forget_token
from apps.tools.models import Tool
from apps.workspaces import audit
from apps.workspaces.access import Actor, fetch
from apps.workspaces.fields import is_hint, secret_hint
from apps.workspaces.models import Scope, Workspace
from apps.workspaces.runtime.process import egress
from konektor.services.errors import Conflict, Refusal
from konektor.services.executor.checks import check_definition
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.lifting import lift_secrets
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.secrets import (
    filled_pairs,
    secret_slots,
    split_secrets,
    with_secrets,
)
from konektor.services.executor.wire_names import wire_name
from konektor.services.net.egress import origin_of
from konektor.services.policy.checks import check_policy
from konektor.services.policy.environments import in_environment


@dataclass(frozen=True)
class CheckedTool:
    definition: ToolDefinition  # With its secrets left blank.
    secrets: dict[str, str]


def check_tool(workspace: Workspace, data: Mapping[str, Any], stored: Tool | None) -> CheckedTool:
    """Every rule that one tool must meet. A blank secret keeps the one that `stored` has."""
    whole = lift_secrets(parse_definition(data))
    check_definition(whole, workspace.limits, egress)
    definition, typed = split_secrets(whole)
    check_policy(definition, egress)
    check_profiles(workspace, definition)
    for environment in definition.environment_settings:
        try:
            check_profiles(workspace, in_environment(definition, environment))
        except Refusal as refusal:
            field = f"environment_settings.{environment}.profile"
            raise Refusal(refusal.code, refusal.detail, field=field) from None
    references.check_lookup(workspace, definition)
    return CheckedTool(definition, _complete_secrets(definition, typed, stored))


@transaction.atomic
def save_tool(
    actor: Actor, data: Mapping[str, Any], tool: Tool | None = None, *, revision: int | None = None
) -> Tool:
    """`data` is the whole definition. With `revision`, a save over someone else's is refused."""
    actor.require(Scope.CONFIGURE)
    actor.workspace.revise()  # First, since it makes concurrent saves take turns.
    stored = fetch(actor, Tool, tool.pk) if tool else None
    if stored and revision not in (None, stored.revision):
        raise Conflict("stale", "Someone else has changed this tool. Open it again to see how.")
    others = Tool.objects.filter(workspace=actor.workspace).values_list("wire_name", "name")
    names = {wire: name for wire, name in others if stored is None or wire != stored.wire_name}
    if stored is None:
        _check_room(actor.workspace, len(names))
    checked = check_tool(actor.workspace, data, stored)
    _check_name(checked.definition.name, names)
    if stored:
        references.check_still_serves(stored, checked.definition)
    return _store(actor, stored, checked, names)


@transaction.atomic
def change_tool(actor: Actor, tool: Tool, changes: Mapping[str, Any]) -> Tool:
    actor.workspace.revise()
    stored = fetch(actor, Tool, tool.pk)
    if changes == {"enabled": False}:
        # Switching off must work even for a tool that today's limits would refuse.
        actor.require(Scope.CONFIGURE)
        off = stored.definition.model_copy(update={"enabled": False})
        return _store(actor, stored, CheckedTool(off, stored.secrets), {})
    return save_tool(actor, with_changes(stored, changes), stored)


def with_changes(tool: Tool, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The whole definition that a partial change gives."""
    data = {**tool.stored_definition, **changes}
    if isinstance(auth := changes.get("auth"), dict) and "kind" not in auth:
        data["auth"] = tool.stored_definition["auth"] | auth
    if changes.get("input_schema") is not None and "parameters" not in changes:
        del data["parameters"]
    return data


@transaction.atomic
def delete_tool(actor: Actor, tool: Tool) -> None:
    actor.require(Scope.CONFIGURE)
    references.check_still_serves(tool, None)
    audit.record(actor, "deleted", tool, before=tool.stored_definition)
    tool_id = tool.pk
    forget_token(tool_id)
    tool.delete()
    tool.pk = tool_id
    events.tool_changed.emit(tool)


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


def _store(
    actor: Actor, stored: Tool | None, checked: CheckedTool, taken: Mapping[str, str]
) -> Tool:
    definition = checked.definition
    tool = stored or Tool(workspace=actor.workspace)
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
    if tool.name != definition.name:
        tool.name, tool.wire_name = definition.name, wire_name(definition.name, taken)
    tool.enabled = definition.enabled
    tool.definition, tool.stored_definition, tool.secrets = definition, after, checked.secrets
    tool.revision += 1
    tool.updated_at = timezone.now()
    tool.save()
    noted = after | {"revision": tool.revision, "new_secrets": new_secrets}
    audit.record(actor, "changed" if stored else "created", tool, before=before, after=noted)
    events.tool_changed.emit(tool)
    return tool


def _check_room(workspace: Workspace, count: int) -> None:
    if count >= (limit := workspace.limits.tools):
        raise Refusal(
            "tool_limit",
            f"This workspace has reached its limit of {limit} tools (the limit `tools`). Delete "
            "one that you do not use, or ask an owner to raise the limit in Settings.",
        )


def _check_name(name: str, others: Mapping[str, str]) -> None:
    if folded(name) in map(folded, others.values()):
        detail = f"Another tool is already called “{name}”. Choose a different name."
        raise Refusal("name_taken", detail, field="name")


def _complete_secrets(
    definition: ToolDefinition, typed: Mapping[str, str], stored: Tool | None
) -> dict[str, str]:
    moved = stored is not None and _destinations(stored.definition) != _destinations(definition)
    kept = stored.secrets if stored and not moved else {}
    secrets, missing = {}, {}
    for slot, path in secret_slots(definition).items():
        value = typed.get(slot, "")
        secrets[slot] = kept.get(slot, "") if not value or is_hint(value) else value
        if not secrets[slot]:
            missing[path] = [
                "The address has changed, so enter this secret again."
                if stored and moved and slot in stored.secrets
                else f"Enter the secret “{slot.removeprefix('body.')}” that the body uses."
                if slot.startswith("body.")
                else "Enter the token, key or password that your system expects here."
            ]
    if missing:
        raise Refusal("missing_secret", next(iter(missing.values()))[0], fields=missing)
    return secrets


def _destinations(definition: ToolDefinition) -> tuple[str, ...]:
    """Everywhere that a tool's own secrets, or tokens bought with them, are sent."""
    urls = (definition.url, definition.auth.token_url)
    return tuple(origin_of(url) if url else "" for url in urls)
