"""The list of tools, and the addresses of all their pages."""

from uuid import UUID

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, JsonResponse
from django.shortcuts import redirect

from apps.tools.admin.tool_editor import edit
from apps.tools.admin.tool_exports import download
from apps.tools.admin.tool_history import history
from apps.tools.admin.tool_marks import marks_of, protocol_of
from apps.tools.calls import circuits
from apps.tools.importers.exports import FORMATS
from apps.tools.models import Tool
from apps.tools.saving import change_tool, delete_tool
from apps.workspaces.access import Actor, fetch
from apps.workspaces.admin.base import WorkspaceAdmin
from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.models import Scope
from apps.workspaces.pages import MemberView, render_page
from apps.workspaces.runtime.asgi import IMPORT_BYTES, large_bodies
from konektor.services.errors import Refusal
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.urls import split_url

links.append(Link("Agent", 10, "Tools", "build", "admin:tools_tool_changelist", Scope.CONFIGURE))
large_bodies["/admin/tools/tool/"] = IMPORT_BYTES  # The form takes a WSDL.


def tool_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    tools = Tool.objects.filter(workspace=actor.workspace).prefetch_related("circuits")
    rows = [
        (tool, marks_of(tool), _target(tool.definition))
        for tool in sorted(tools.defer("secrets"), key=lambda tool: tool.name.casefold())
    ]
    context = {"title": "Tools", "rows": rows, "limit": actor.workspace.limits.tools}
    return render_page(request, "tools/list.html", context | {"export_formats": FORMATS})


def _target(definition: ToolDefinition) -> str:
    """How and where it asks, such as `GET api.shop.example`."""
    host = "" if definition.kind == "code" else split_url(definition.url)[0].partition("://")[2]
    return f"{protocol_of(definition)} {host}"


def switch(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    tool = fetch(actor, Tool, id)
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    try:
        tool = change_tool(actor, tool, {"enabled": request.GET.get("to") == "on"})
    except Refusal as refusal:
        problem = {"text": f"“{tool.name}” stays off. {refusal.detail}"}
        return JsonResponse({"code": refusal.code, "problems": [problem]}, status=refusal.status)
    return JsonResponse({"enabled": tool.enabled})


def reset_breaker(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    tool = fetch(actor, Tool, id)
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    circuits.reset(actor, tool)
    messages.success(request, f"Calls to “{tool.name}” go through again.")
    return redirect("admin:tools_tool_changelist")


def delete(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    tool = fetch(actor, Tool, id)
    if request.method == "POST":
        try:
            delete_tool(actor, tool)
        except Refusal as refusal:
            messages.error(request, refusal.detail)
        else:
            messages.success(request, f"Deleted “{tool.name}”.")
            return redirect("admin:tools_tool_changelist")
    return render_page(request, "tools/delete.html", {"title": "Delete tool", "tool": tool})


_PAGES: list[tuple[str, MemberView, str]] = [
    ("", tool_list, "changelist"),
    ("add/", edit, "add"),
    ("export/", download, "export"),
    ("<uuid:id>/export/", download, "export"),
    ("<uuid:id>/change/", edit, "change"),
    ("<uuid:id>/history/", history, "history"),
    ("<uuid:id>/delete/", delete, "delete"),
    ("<uuid:id>/switch/", switch, "switch"),
    ("<uuid:id>/reset/", reset_breaker, "reset"),
]


@admin.register(Tool)
class ToolAdmin(WorkspaceAdmin):
    pages = _PAGES
