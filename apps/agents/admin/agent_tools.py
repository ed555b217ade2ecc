"""An agent's Tools page."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from apps.agents.admin.agent_page import render_tab, revision_seen
from apps.agents.definition import signature, tools_of
from apps.agents.models import Agent
from apps.agents.saving import save_agent, set_attached
from apps.tools.admin.tool_marks import marks_of
from apps.tools.models import Tool
from apps.workspaces.access import Actor, fetch
from apps.workspaces.models import Environment
from konektor.services.errors import Refusal


def tools(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    agent = fetch(actor, Agent, id)
    if request.method == "POST":
        try:
            messages.success(request, _change(request, actor, agent))
        except Refusal as refusal:
            messages.error(request, refusal.detail)
        return redirect("admin:agents_agent_tools", agent.pk)
    everyone, attached = tools_of(actor.workspace), set(agent.tools.values_list("pk", flat=True))
    own = [tool for tool in everyone if agent.all_tools or tool.pk in attached]
    context = {
        "rows": [(tool, marks_of(tool), signature(tool), _obstacles(agent, tool)) for tool in own],
        "others": [tool for tool in everyone if tool not in own],
    }
    return render_tab(request, agent, "tools", context)


def _change(request: HttpRequest, actor: Actor, agent: Agent) -> str:
    seen = {"revision": revision_seen(request, agent)}
    match request.POST.get("use"):
        case "all":
            save_agent(actor, seen | {"all_tools": True}, agent)
            return "It now uses every enabled tool."
        case "chosen":
            # Starting from what it has, so that no waiting card is withdrawn on the way.
            names = [tool.name for tool in tools_of(actor.workspace) if tool.enabled]
            save_agent(actor, seen | {"tools": names}, agent)
            return "It keeps the tools that it had. Detach any that it should not use."
    attached = "detach" not in request.POST
    tool = fetch(actor, Tool, request.POST.get("attach" if attached else "detach", ""))
    set_attached(actor, agent, tool, attached=attached)
    return f"{'Attached' if attached else 'Detached'} “{tool.name}”."


def _obstacles(agent: Agent, tool: Tool) -> list[str]:
    """Why the model is not offered it."""
    definition, reasons = tool.definition, []
    if not definition.enabled:
        reasons.append("It is switched off.")
    if definition.environments and agent.environment not in definition.environments:
        there = " and ".join(Environment(name).label for name in definition.environments)
        here = Environment(agent.environment).label
        reasons.append(f"It runs only in {there}, and this agent is in {here}.")
    if definition.sectors and agent.sector not in definition.sectors:
        here = f"is in {agent.sector}" if agent.sector else "has no sector"
        reasons.append(f"It is kept to {', '.join(definition.sectors)}, and this agent {here}.")
    return reasons
