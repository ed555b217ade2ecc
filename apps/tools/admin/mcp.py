"""Adding tools from an MCP server. The browser holds its settings between the steps, sealed."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from apps.tools.admin.mcp_forms import ServerForm
from apps.tools.admin.seals import seal, unseal
from apps.tools.catalogue import catalogue_of
from apps.tools.mcp_servers import Tick, add_tools, ask_server, name_for, server_from
from apps.tools.saving import room_for_tools
from apps.workspaces.access import Actor
from apps.workspaces.models import Scope
from apps.workspaces.pages import admin_page, render_page
from apps.workspaces.runtime.process import run_on_loop
from konektor.services.errors import Conflict, Refusal
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.mcp.pins import digest_of
from konektor.services.executor.values import Listing, Offered

_TITLE = "Add from an MCP server"


@admin_page("tools/mcp/", name="tools_mcp", scope=Scope.CONFIGURE)
def add_from_server(request: HttpRequest, actor: Actor) -> HttpResponse:
    if "server" in request.POST:
        return _add_ticked(request, actor)
    form = ServerForm(actor, request.POST or None)
    if form.is_valid():
        try:
            server = form.server()
            return _list_page(request, actor, server, run_on_loop(ask_server(actor, server)))
        except Refusal as refusal:
            form.refuse(refusal)
    return render_page(request, "tools/mcp.html", {"title": _TITLE, "form": form})


def _add_ticked(request: HttpRequest, actor: Actor) -> HttpResponse:
    settings = unseal(actor, "MCP server", request.POST["server"])
    try:
        if settings is None:
            raise Refusal("stale", "That list is too old. Connect to the server again.")
        server = server_from(settings)
        listing = run_on_loop(ask_server(actor, server))
    except Refusal as refusal:
        messages.error(request, f"Nothing was added. {refusal.detail}")
        return redirect("admin:tools_mcp")
    enabled = "enabled" in request.POST
    try:
        count = len(add_tools(actor, server, _ticks(request.POST, listing), enabled=enabled))
    except Refusal as refusal:
        return _list_page(request, actor, server, listing, problem=refusal.detail)
    messages.success(
        request, f"Added {count} tool{pluralize(count)}, switched {'on' if enabled else 'off'}."
    )
    return redirect("admin:tools_tool_changelist")


def _ticks(data: QueryDict, listing: Listing) -> list[Tick]:
    offered = {digest_of(one.pin): one for one in listing.tools}
    ticked = dict.fromkeys(data.getlist("tick"))
    if not ticked:
        raise Refusal("invalid", "Tick at least one tool.")
    if ticked.keys() - offered.keys():
        raise Conflict("stale", "The server has just changed a tool you ticked. Read it again.")
    reads = data.getlist("reads")
    return [
        Tick(offered[key], data.get(f"name-{key}") or name_for(offered[key]), key in reads)
        for key in ticked
    ]


def _list_page(
    request: HttpRequest, actor: Actor, server: ToolDefinition, listing: Listing, problem: str = ""
) -> HttpResponse:
    definitions = [tool.definition for tool in catalogue_of(actor.workspace).by_id.values()]
    added = {one.mcp.tool for one in definitions if one.mcp and one.url == server.url}
    context = {
        "title": _TITLE,
        "address": server.url,
        "sealed": seal(actor, "MCP server", server.as_json()),
        "rows": [_row(offered, request.POST, added) for offered in listing.tools],
        "cut": listing.cut,
        "room": room_for_tools(actor.workspace),
        "enabled": "enabled" in request.POST or not problem,
        "problem": problem,
    }
    return render_page(request, "tools/mcp_tools.html", context)


def _row(offered: Offered, data: QueryDict, added: set[str]) -> dict[str, Any]:
    key, properties = digest_of(offered.pin), offered.pin.input_schema.get("properties")
    return {
        "key": key,
        "offered": offered,
        "takes": list(properties) if isinstance(properties, dict) else [],
        "name": data.get(f"name-{key}", name_for(offered)),
        "ticked": key in data.getlist("tick"),
        "reads": key in data.getlist("reads"),
        "added": offered.pin.name in added,
    }
