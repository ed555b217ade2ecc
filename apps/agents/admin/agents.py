"""The list of agents, and the addresses of all their pages."""

from uuid import UUID

from django.contrib import admin, messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from apps.agents.admin.agent_definition import compile_text, definition, insert_tool
from apps.agents.admin.agent_page import render_tab
from apps.agents.admin.agent_settings import edit
from apps.agents.admin.agent_tools import tools
from apps.agents.models import Agent
from apps.agents.saving import delete_agent
from apps.workspaces.access import Actor, fetch
from apps.workspaces.admin.base import WorkspaceAdmin
from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.models import Scope
from apps.workspaces.pages import render_page
from konektor.services.errors import Refusal

LIST = "admin:agents_agent_changelist"

links.append(Link("Agent", 5, "Agents", "support_agent", LIST, Scope.CONFIGURE))


def agent_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    agents = Agent.objects.filter(workspace=actor.workspace).annotate(attached=Count("tools"))
    context = {"title": "Agents", "agents": agents.order_by("pk")}
    return render_page(request, "agents/agent_list.html", context)


def history(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    return redirect(reverse("admin:history", query={"subject": fetch(actor, Agent, id).pk}))


def delete(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    agent = fetch(actor, Agent, id)
    if request.method != "POST":
        return render_tab(request, agent, "delete", {})
    try:
        delete_agent(actor, agent)
    except Refusal as refusal:
        messages.error(request, refusal.detail)
    else:
        messages.success(request, f"Deleted “{agent.name}”.")
    return redirect(LIST)


@admin.register(Agent)
class AgentAdmin(WorkspaceAdmin):
    pages = [
        ("", agent_list, "changelist"),
        ("add/", edit, "add"),
        ("<uuid:id>/change/", edit, "change"),
        ("<uuid:id>/tools/", tools, "tools"),
        ("<uuid:id>/definition/", definition, "definition"),
        ("<uuid:id>/definition/compile/", compile_text, "compile"),
        ("<uuid:id>/definition/insert/", insert_tool, "insert"),
        ("<uuid:id>/history/", history, "history"),
        ("<uuid:id>/delete/", delete, "delete"),
    ]
