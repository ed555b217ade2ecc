"""What an agent's pages share."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from apps.agents.models import Agent
from apps.workspaces.pages import render_page

_TABS = [("change", "Settings"), ("tools", "Tools"), ("definition", "DSL"), ("history", "History")]


def render_tab(
    request: HttpRequest, agent: Agent | None, tab: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    tabs = [(f"admin:agents_agent_{name}", title, name == tab) for name, title in _TABS]
    shared = {
        "title": agent.name if agent else "Add agent",
        "agent": agent,
        "tabs": tabs,
        "revision": revision_seen(request, agent) if agent else None,
    }
    return render_page(request, f"agents/agent_{tab}.html", shared | context, status=status)


def revision_seen(request: HttpRequest, agent: Agent) -> int:
    """The one that the page was opened at, or that its writer has chosen to save over."""
    if request.method != "POST":
        return agent.revision
    seen = request.POST.get("overwrite") or request.POST.get("revision", "")
    return int(seen) if seen.isdecimal() and len(seen) < 10 else 0
