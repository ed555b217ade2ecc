"""The editor of an agent's definition."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render

from apps.agents.admin.agent_page import render_tab, revision_seen
from apps.agents.definition import (
    definition_of,
    mistakes_in,
    save_definition,
    signature,
    tools_of,
    with_tool,
)
from apps.agents.models import Agent
from apps.agents.text.mistakes import Mistaken
from apps.tools.models import Tool
from apps.workspaces.access import Actor, fetch
from konektor.services.errors import Conflict


def definition(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    agent = fetch(actor, Agent, id)
    tools = [(tool, signature(tool)) for tool in tools_of(actor.workspace)]
    if request.method != "POST":
        context = {"text": definition_of(agent), "tools": tools}
        return render_tab(request, agent, "definition", context)
    text = request.POST.get("text", "")
    typed = {"text": text, "tools": tools, "unsaved": True}
    try:
        save_definition(actor, agent, text, revision_seen(request, agent))
    except Mistaken as mistaken:
        return render_tab(
            request, agent, "definition", typed | {"mistakes": mistaken.mistakes}, 400
        )
    except Conflict:
        return render_tab(request, agent, "definition", typed | {"stale": True}, 409)
    messages.success(request, "Saved.")
    return redirect("admin:agents_agent_definition", agent.pk)


def compile_text(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    fetch(actor, Agent, id)
    mistakes = mistakes_in(actor, request.POST.get("text", ""))
    return render(request, "agents/agent_compiled.html", {"mistakes": mistakes})


def insert_tool(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    fetch(actor, Agent, id)
    tool = fetch(actor, Tool, request.POST.get("tool", ""))
    try:
        text, line, note = with_tool(request.POST.get("text", ""), tool)
    except Mistaken as mistaken:
        return JsonResponse({"note": f"Mend `tools` first. {mistaken.mistakes[0]}"})
    return JsonResponse({"text": text, "line": line, "note": note})
