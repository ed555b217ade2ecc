"""Downloading one tool, or all of them, as Tool JSON."""

from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.utils.http import content_disposition_header

from apps.tools.admin.tool_fields import pretty
from apps.tools.importers.exports import FORMATS, export_tool, export_tools
from apps.tools.models import Tool
from apps.workspaces.access import Actor, fetch


def download(request: HttpRequest, actor: Actor, id: UUID | None = None) -> HttpResponse:
    if (format := request.GET.get("format", "konektor")) not in FORMATS:
        raise Http404
    if id:
        tool = fetch(actor, Tool, id)
        name, data = tool.wire_name, export_tool(tool.definition, format)
    else:
        tools = Tool.objects.filter(workspace=actor.workspace).defer("secrets")
        name, data = "tools", export_tools((tool.definition for tool in tools), format)
    disposition = content_disposition_header(True, f"{name}.{format}.json")
    headers = {"Content-Type": "application/json", "Content-Disposition": disposition}
    return HttpResponse(f"{pretty(data)}\n", headers=headers)
