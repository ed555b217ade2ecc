"""The Settings page, and making another workspace."""

from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from apps.workspaces.access import Actor
from apps.workspaces.admin.forms import LimitsForm, NewWorkspaceForm, WorkspaceForm, submit
from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.creation import create_workspace, free_slug
from apps.workspaces.models import Membership, Scope
from apps.workspaces.pages import admin_page, render_page
from apps.workspaces.preferences import change_workspace, workspace_json
from apps.workspaces.switching import switch_to

links.append(
    Link("Workspace", 90, "Settings", "settings", "admin:workspace_settings", Scope.CONFIGURE)
)


@admin_page("settings/", name="workspace_settings", scope=Scope.CONFIGURE)
def preferences(request: HttpRequest, actor: Actor) -> HttpResponse:
    sent = request.POST or None
    sent_limits = "limits" in request.POST
    form = WorkspaceForm(None if sent_limits else sent, initial=workspace_json(actor.workspace))
    limits = LimitsForm(actor, sent if sent_limits else None)
    if submit(form, lambda data: change_workspace(actor, data)) or submit(
        limits, lambda data: change_workspace(actor, {"limits": data})
    ):
        messages.success(request, "The settings were saved.")
        return redirect("admin:workspace_settings")
    context = {"title": "Settings", "form": form, "limits": limits}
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
