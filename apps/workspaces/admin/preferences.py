"""The Settings page, and making another workspace."""

from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from apps.workspaces.access import Actor
from apps.workspaces.admin.day_forms import BudgetForm, HoursForm
from apps.workspaces.admin.forms import LimitsForm, NewWorkspaceForm, WorkspaceForm, submit
from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.creation import create_workspace, free_slug
from apps.workspaces.models import Membership, Scope
from apps.workspaces.pages import admin_page, render_page
from apps.workspaces.preferences import (
    budget_json,
    change_budget,
    change_hours,
    change_workspace,
    hours_json,
    workspace_json,
)
from apps.workspaces.switching import switch_to

links.append(
    Link("Workspace", 90, "Settings", "settings", "admin:workspace_settings", Scope.CONFIGURE)
)


@admin_page("settings/", name="workspace_settings", scope=Scope.CONFIGURE)
def preferences(request: HttpRequest, actor: Actor) -> HttpResponse:
    part = next((name for name in ("hours", "budget", "limits") if name in request.POST), "form")
    sent, workspace = {part: request.POST or None}, actor.workspace
    form = WorkspaceForm(sent.get("form"), initial=workspace_json(workspace))
    hours = HoursForm(sent.get("hours"), initial=hours_json(workspace))
    budget = BudgetForm(sent.get("budget"), initial=budget_json(workspace))
    limits = LimitsForm(actor, sent.get("limits"))
    if (
        submit(form, lambda data: change_workspace(actor, data))
        or submit(hours, lambda data: change_hours(actor, data))
        or submit(budget, lambda data: change_budget(actor, data))
        or submit(limits, lambda data: change_workspace(actor, {"limits": data}))
    ):
        messages.success(request, "The settings were saved.")
        return redirect("admin:workspace_settings")
    context = {
        "title": "Settings",
        "form": form,
        "hours": hours,
        "budget": budget,
        "limits": limits,
    }
    return render_page(request, "workspaces/settings.html", context)


@admin_page("new-workspace/", name="new_workspace", scope=Scope.CONFIGURE)
def new_workspace(request: HttpRequest, actor: Actor) -> HttpResponse:
    @transaction.atomic
    def create(data: dict[str, Any]) -> Membership:
        assert actor.member
        return create_workspace(free_slug(data["name"]), actor.member.user, data["name"])

    form = NewWorkspaceForm(request.POST or None)
    if owner := submit(form, create):
        switch_to(request, owner.workspace)
        messages.success(request, f"{owner.workspace} is ready, and you are its owner.")
        return redirect("admin:index")
    context = {"title": "New workspace", "form": form}
    return render_page(request, "workspaces/new_workspace.html", context)
