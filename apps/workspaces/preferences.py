"""A workspace's own settings: its name, time zone, limits, opening hours and budget."""

import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.db import transaction

from apps.workspaces import audit
from apps.workspaces.access import Actor
from apps.workspaces.api.day_shapes import BudgetSerializer, HoursSerializer
from apps.workspaces.api.errors import validated
from apps.workspaces.api.serializers import WorkspaceSerializer
from apps.workspaces.models import Scope, Workspace, ceiling_of
from apps.workspaces.revisions import current_workspace
from konektor.services.errors import Forbidden, Refusal
from konektor.services.limits import Limits
from konektor.services.opening_hours import CLOSED_DATES, WEEKDAYS


def default_limits() -> dict[str, int]:
    return asdict(Limits(**settings.KONEKTOR_LIMITS))


def workspace_json(workspace: Workspace) -> dict[str, Any]:
    return {**WorkspaceSerializer(workspace).data, "limits": asdict(workspace.limits)}


def hours_json(workspace: Workspace) -> dict[str, Any]:
    return workspace.opening_hours or {name: [] for name in (*WEEKDAYS, CLOSED_DATES)}


def budget_json(workspace: Workspace) -> dict[str, Any]:
    return {"widget_tokens": workspace.daily_widget_tokens, "dollars": workspace.daily_dollars}


@transaction.atomic
def change_workspace(actor: Actor, data: dict[str, Any]) -> Workspace:
    """`limits`, if given, maps names to numbers, or to None for the default."""
    workspace = _in_turn(actor)
    values, limits = validated(WorkspaceSerializer(), data), asdict(workspace.limits)
    # A client may send back the limits that it was shown.
    if data.get("limits", limits) != limits:
        values["chosen_limits"] = _chosen(actor, workspace.chosen_limits, data["limits"])
    return _store(actor, workspace, values, workspace_json)


@transaction.atomic
def change_hours(actor: Actor, data: dict[str, Any]) -> Workspace:
    """Replaces them all. Cards that already wait keep their deadlines."""
    workspace, hours = _in_turn(actor), validated(HoursSerializer(), data)
    values = {"opening_hours": hours if any(hours.values()) else None}
    return _store(actor, workspace, values, lambda each: {"opening_hours": hours_json(each)})


@transaction.atomic
def change_budget(actor: Actor, data: dict[str, Any]) -> Workspace:
    workspace, asked = _in_turn(actor), validated(BudgetSerializer(), data)
    old, new = (
        {name: math.inf if limit is None else limit for name, limit in limits.items()}
        for limits in (budget_json(workspace), asked)
    )
    if not actor.is_owner and any(new[name] > old[name] for name in new):
        raise Forbidden("owners_only", "Only an owner can raise a budget, on the Settings page.")
    values = {f"daily_{name}": limit for name, limit in asked.items()}
    return _store(actor, workspace, values, lambda each: {"budget": budget_json(each)})


def _in_turn(actor: Actor) -> Workspace:
    actor.require(Scope.CONFIGURE)
    actor.workspace.revise()  # Changes take turns, so that none undoes another.
    return current_workspace(actor.workspace.pk)


def _store(
    actor: Actor,
    workspace: Workspace,
    values: dict[str, Any],
    as_json: Callable[[Workspace], dict[str, Any]],
) -> Workspace:
    before = as_json(workspace)
    Workspace.objects.filter(pk=workspace.pk).update(**values)
    workspace = current_workspace(workspace.pk)
    if (after := as_json(workspace)) != before:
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
