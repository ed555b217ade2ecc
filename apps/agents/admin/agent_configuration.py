"""The page that downloads the configuration, and applies a file after showing its diff."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.agents.configuration.applying import apply_configuration
from apps.agents.configuration.exporting import export_configuration
from apps.agents.text.reading import decoded
from apps.workspaces.access import Actor
from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.models import Scope
from apps.workspaces.pages import admin_page, render_page
from apps.workspaces.runtime.asgi import IMPORT_BYTES, large_bodies
from konektor.services.errors import Refusal

links.append(
    Link("Workspace", 70, "Export and apply", "sync_alt", "admin:configuration", Scope.CONFIGURE)
)
large_bodies["/admin/configuration/"] = IMPORT_BYTES

_TONES = {"+": "is-added", "-": "is-removed", "@": "k-muted"}


@admin_page("configuration/", name="configuration", scope=Scope.CONFIGURE)
def configuration(request: HttpRequest, actor: Actor) -> HttpResponse:
    """The browser sends the file a second time to apply it, so no page ever holds its secrets."""
    if request.method != "POST":
        return render_page(
            request, "agents/agent_configuration.html", {"title": "Export and apply"}
        )
    try:
        context = _outcome(request, actor)
    except Refusal as refusal:
        context = {"problems": refusal.fields.get("text", [refusal.detail])}
    return render(request, "agents/agent_configuration_diff.html", context)


@admin_page("configuration/download/", name="configuration_download", scope=Scope.CONFIGURE)
def download(request: HttpRequest, actor: Actor) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{actor.workspace.slug}.yaml"'}
    return HttpResponse(export_configuration(actor), "application/yaml", headers=headers)


def _outcome(request: HttpRequest, actor: Actor) -> dict[str, Any]:
    file, shown = request.FILES.get("file"), request.POST.get("shown", "")
    if file is None:
        raise Refusal("invalid", "Choose a file.")
    text, prune = decoded(file.read()), "prune" in request.POST
    report = apply_configuration(actor, text, prune=prune, shown=shown)
    applied = shown == report.fingerprint  # Only the very changes that were shown are kept.
    lines = [(line, _TONES.get(line[0], "")) for line in report.diff.splitlines()[2:]]
    return {"report": report, "lines": lines, "applied": applied, "moved": shown and not applied}
