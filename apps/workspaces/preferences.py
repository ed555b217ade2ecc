"""A workspace's own settings: its name, time zone and limits."""

from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.db import transaction

from apps.workspaces import audit
from apps.workspaces.access import Actor
from apps.workspaces.api.errors import validated
from apps.workspaces.api.serializers import WorkspaceSerializer
from apps.workspaces.models import Scope, Workspace, ceiling_of
from apps.workspaces.revisions import current_workspace
from konektor.services.errors import Forbidden, Refusal
from konektor.services.limits import Limits


def default_limits() -> dict[str, int]:
    return asdict(Limits(**settings.KONEKTOR_LIMITS))


def workspace_json(workspace: Workspace) -> dict[str, Any]:
    return {**WorkspaceSerializer(workspace).data, "limits": asdict(workspace.limits)}


@transaction.atomic
def change_workspace(actor: Actor, data: dict[str, Any]) -> Workspace:
    """`limits`, if given, maps names to numbers, or to None for the default."""
    actor.require(Scope.CONFIGURE)
    values = validated(WorkspaceSerializer(), data)
    actor.workspace.revise()  # Changes take turns, so that none undoes another.
    workspace = current_workspace(actor.workspace.pk)
    before = workspace_json(workspace)
    # A client may send back the limits that it was shown.
    if data.get("limits", before["limits"]) != before["limits"]:
        values["chosen_limits"] = _chosen(actor, workspace.chosen_limits, data["limits"])
    Workspace.objects.filter(pk=workspace.pk).update(**values)
    workspace = current_workspace(workspace.pk)
    if (after := workspace_json(workspace)) != before:
        audit.record(actor, "changed", workspace, before=before, after=after)
    return workspace


def _chosen(actor: Actor, stored: dict[str, int], asked: dict[str, int | None]) -> dict[str, int]:
    if not actor.is_owner:
        raise Forbidden("owners_only", "Only an owner can change limits, on the Settings page.")
    problems = {
        name: [f"Choose a number from 1 to {ceiling_of(name):,}."]
        for name, value in asked.items()
        if value is not None and not 1 <= value <= ceiling_of(name)
    }
    if problems:
        raise Refusal("invalid", "A limit is out of its range.", fields=problems)
    defaults = default_limits()
    wanted = (stored | asked).items()
    return {name: value for name, value in wanted if value and value != defaults[name]}
