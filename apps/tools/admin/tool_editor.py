"""The page that adds or changes a tool, and what its buttons ask of the server."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse

from apps.tools.admin import tool_curl, tool_mcp, tool_rules, tool_trials, tool_wsdl
from apps.tools.admin.tool_controls import Filler
from apps.tools.admin.tool_editing import Editing
from apps.tools.admin.tool_form import damaged
from apps.tools.admin.tool_history import definition_in, find_revision
from apps.tools.admin.tool_marks import marks_of
from apps.tools.admin.tool_prefill import find_draft, forget_draft
from apps.tools.admin.tool_sections import DEFAULTS, OPTIONAL_OBJECTS
from apps.tools.importers.exports import FORMATS
from apps.tools.models import Tool
from apps.tools.saving import check_tool, save_tool
from apps.workspaces.access import Actor, fetch
from apps.workspaces.fields import secret_hint
from apps.workspaces.pages import render_page
from konektor.services.errors import Refusal
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.secrets import secret_slots
from konektor.services.executor.templates import placeholders

_REQUEST_KEYS = ("url", "query", "headers", "body", "graphql", "soap")


def edit(request: HttpRequest, actor: Actor, id: UUID | None = None) -> HttpResponse:
    tool = fetch(actor, Tool, id) if id else None
    if request.method == "POST":
        return _act(request, actor, tool)
    context = _saved(request, actor, tool) if tool else _unsaved(request, actor)
    context |= {"tool": tool, "limits": actor.workspace.limits, "export_formats": FORMATS}
    return render_page(request, "tools/form.html", context)


def _unsaved(request: HttpRequest, actor: Actor) -> dict[str, Any]:
    base, hints = DEFAULTS | dict.fromkeys(OPTIONAL_OBJECTS), {}
    if draft := find_draft(request):
        base, hints = draft.definition.as_json(), _hints(draft.definition, draft.secrets)
    elif "draft" in request.GET:
        messages.warning(request, "That draft was saved or has lapsed, so this form is empty.")
    return {"title": "Add tool", **Filler(actor.workspace, hints).context(base)}


def _saved(request: HttpRequest, actor: Actor, tool: Tool) -> dict[str, Any]:
    definition, refused = tool.definition, {}
    if "restore" in request.GET:
        data = definition_in(find_revision(actor, tool, request.GET["restore"]))
        definition = ToolDefinition.model_validate(data)
        try:
            check_tool(actor.workspace, data, tool)
        except Refusal as refusal:
            refused = refusal.fields
    hints = _hints(definition, tool.secrets)
    usable = {path: hint for path, hint in hints.items() if path not in refused}
    form = Filler(actor.workspace, usable).context(definition.as_json())
    return {"title": tool.name, "marks": marks_of(tool), **form}


def _hints(definition: ToolDefinition, secrets: dict[str, str]) -> dict[str, str]:
    slots = secret_slots(definition)
    return {path: secret_hint(secrets[slot]) for slot, path in slots.items() if slot in secrets}


def _act(request: HttpRequest, actor: Actor, tool: Tool | None) -> JsonResponse:
    editing = None
    try:
        editing = Editing(request, actor, tool)
        if (action := _ACTIONS.get(editing.text("action"))) is None:
            raise damaged()
        return JsonResponse(action(editing))
    except Refusal as refusal:
        problems = [
            {"field": editing.form.control_of(path) if editing else "", "text": text}
            for path, texts in (refusal.fields or {"": [refusal.detail]}).items()
            for text in texts
        ]
        return JsonResponse({"code": refusal.code, "problems": problems}, status=refusal.status)


def _save(editing: Editing) -> dict[str, Any]:
    revision = editing.text("revision")
    if not (revision.isdecimal() and len(revision) < 12):
        raise damaged()
    tool = save_tool(editing.actor, editing.pinned(), editing.tool, revision=int(revision))
    forget_draft(editing.request)
    advice = "" if tool.enabled else " Switch it on when the agent should use it."
    messages.success(editing.request, f"Saved “{tool.name}”.{advice}")
    return {"location": reverse("admin:tools_tool_changelist")}


def _parse(editing: Editing) -> dict[str, Any]:
    """Looks at the request alone, so it works while the rest of the form is unfinished."""
    data = editing.form.whole()
    request = {key: data.get(key) for key in _REQUEST_KEYS}
    return {"names": placeholders(parse_definition({"name": "-", **request}))}


_ACTIONS: dict[str, Callable[[Editing], dict[str, Any]]] = {
    "save": _save,
    "parse": _parse,
    "test": tool_trials.test,
    "parts": tool_trials.pick_parts,
    "replay": tool_rules.replay,
    "condition": tool_rules.condition,
    "curl": tool_curl.use_command,
    "server": tool_mcp.read_from_server,
    "operations": tool_wsdl.list_operations,
    "operation": tool_wsdl.use_operation,
}
