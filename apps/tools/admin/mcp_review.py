"""What an MCP server says of a tool now, side by side with what was pinned."""

import json
from difflib import SequenceMatcher
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from apps.tools.mcp_reviews import Review, accept, review
from apps.tools.models import Tool
from apps.workspaces.access import Actor, fetch
from apps.workspaces.models import Scope
from apps.workspaces.pages import admin_page, render_page
from apps.workspaces.runtime.process import run_on_loop
from konektor.services.errors import Missing, Refusal
from konektor.services.executor.definition import Pin

_PARTS = {"description": "Description", "input_schema": "Takes", "output_schema": "Gives"}
_MOST_LINES_COMPARED = 2_000  # Comparing is quadratic. Beyond this, every line is marked.

Lines = list[tuple[str, bool]]  # Each with whether it differs.


@admin_page("tools/tool/<uuid:id>/mcp/", name="tools_mcp_review", scope=Scope.CONFIGURE)
def review_page(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    tool = fetch(actor, Tool, id)
    context: dict[str, Any] = {"title": f"“{tool.name}” on its MCP server", "tool": tool}
    if request.method == "POST":
        try:
            tool = run_on_loop(accept(actor, tool, request.POST.get("digest", "")))
        except Refusal as refusal:
            context["problem"] = refusal.detail
        else:
            state = "on" if tool.enabled else "off"
            messages.success(request, f"“{tool.name}” is up to date, and switched {state}.")
            return redirect("admin:tools_tool_changelist")
    try:
        present = run_on_loop(review(actor, tool))
        context |= {"review": present, "parts": _parts(present)}
    except Missing:
        raise
    except Refusal as refusal:
        context["problem"] = f"The server could not be asked. {refusal.detail}"
    return render_page(request, "tools/mcp_review.html", context)


def _parts(present: Review) -> list[dict[str, Any]]:
    parts = []
    for name, label in _PARTS.items():
        before, after = _lines(present.pinned, name), _lines(present.offered, name)
        if before or after:
            parts.append({"label": label, "same": before == after, "sides": _marked(before, after)})
    return parts


def _lines(pin: Pin | None, name: str) -> list[str]:
    value = getattr(pin, name, None) or ""
    if not isinstance(value, str):
        value = json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False)
    return value.splitlines()


def _marked(before: list[str], after: list[str]) -> dict[str, Lines]:
    matcher = SequenceMatcher(None, before[:_MOST_LINES_COMPARED], after[:_MOST_LINES_COMPARED])
    blocks = matcher.get_matching_blocks()
    kept_before = {block.a + step for block in blocks for step in range(block.size)}
    kept_after = {block.b + step for block in blocks for step in range(block.size)}
    return {
        "Pinned": [(line, at not in kept_before) for at, line in enumerate(before)],
        "On the server now": [(line, at not in kept_after) for at, line in enumerate(after)],
    }
