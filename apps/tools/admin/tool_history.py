"""Who changed a tool and how, and going back to an earlier revision."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from apps.tools.admin.tool_policy_sections import ENVIRONMENT_NAMES
from apps.tools.admin.tool_sections import FIELDS, ROWS
from apps.tools.models import Tool
from apps.tools.saving import save_tool
from apps.workspaces.access import Actor, fetch
from apps.workspaces.models import AuditEntry
from apps.workspaces.pages import render_page
from konektor.services.errors import Conflict, Missing, Refusal
from konektor.services.executor.cutting import shorten
from konektor.services.executor.templates import as_text

_PAGE_SIZE = 25
_VALUE_CHARACTERS = 300
_NOTES = ("revision", "new_secrets")  # What an entry holds beside the definition.
_FIELDS = {field.stored_at: field for field in FIELDS} | {
    f"{rows.name}.{field.stored_at}": field for rows in ROWS for field in rows.fields
}
_LABELS = {path: field.label for path, field in _FIELDS.items()} | {
    "enabled": "On",
    "reads_only": "Only reads",
    "auth.name": "Name of the header or key",
    "environments": "Environments",
    "identifies.values": "Values that identify the customer",
    "lookup.arguments": "Values of the look-up",
    "mcp.pinned": "As pinned from the MCP server",
    "mcp.paused": "Paused",
    **{f"environment_settings.{name}": words for name, words in ENVIRONMENT_NAMES.items()},
}
_NOUNS = {rows.name: rows.noun.capitalize() for rows in ROWS}


def history(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    tool = fetch(actor, Tool, id)
    if request.method == "POST":
        return _restore(request, actor, tool)
    page = Paginator(_entries(actor, tool), _PAGE_SIZE).get_page(request.GET.get("page"))
    entries = [(entry, list(_changes(entry))) for entry in page]
    context = {"title": f"History of {tool.name}", "tool": tool, "page": page, "entries": entries}
    return render_page(request, "tools/history.html", context)


def find_revision(actor: Actor, tool: Tool, entry_id: str) -> AuditEntry:
    revisions = _entries(actor, tool).filter(action__in=("created", "changed"))
    is_id = entry_id.isdecimal() and len(entry_id) < 18
    if not is_id or (entry := revisions.filter(pk=int(entry_id)).first()) is None:
        raise Missing("revision")
    return entry


def definition_in(entry: AuditEntry) -> dict[str, Any]:
    return {key: value for key, value in entry.after.items() if key not in _NOTES}


def _entries(actor: Actor, tool: Tool) -> QuerySet[AuditEntry]:
    entries = AuditEntry.objects.filter(workspace=actor.workspace, subject_id=str(tool.pk))
    return entries.order_by("-pk")


def _restore(request: HttpRequest, actor: Actor, tool: Tool) -> HttpResponse:
    entry = find_revision(actor, tool, request.POST.get("entry", ""))
    number, seen = entry.after["revision"], request.POST.get("revision") == str(tool.revision)
    try:
        save_tool(actor, definition_in(entry), tool, revision=tool.revision if seen else 0)
    except Conflict as conflict:
        messages.error(request, conflict.detail)
    except Refusal as refusal:
        advice = f"The form now holds revision {number}; it is restored when you save."
        messages.warning(request, f"{refusal.detail} {advice}")
        return redirect(f"{reverse('admin:tools_tool_change', args=[tool.pk])}?restore={entry.pk}")
    else:
        messages.success(request, f"Restored revision {number}.")
    return redirect("admin:tools_tool_history", tool.pk)


def _changes(entry: AuditEntry) -> Iterator[tuple[str, str, str]]:
    """The label of each field that changed, with its value before and after."""
    if entry.action != "changed":
        return
    before, after = _by_label(entry.before), _by_label(definition_in(entry))
    for label in after | before:
        old, new = before.get(label, ""), after.get(label, "")
        if old != new and {old, new} != {"", "No"}:
            yield label, shorten(old, _VALUE_CHARACTERS), shorten(new, _VALUE_CHARACTERS)
    for slot in entry.after["new_secrets"]:
        yield f"Secret: {_LABELS.get(slot, slot.partition('.')[2])}", "", "A new one was entered"


def _by_label(definition: dict[str, Any]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for key, value in definition.items():
        if key in _NOUNS:
            for place, row in enumerate(value, 1):
                title = f"{_NOUNS[key]} “{row.get('name', place)}”: "
                texts |= dict(_labelled(f"{key}.{name}", row[name], title) for name in row)
        elif isinstance(value, dict) and key not in _FIELDS:
            texts |= dict(_labelled(f"{key}.{name}", value[name]) for name in value)
        else:
            texts |= [_labelled(key, value)]
    return texts


def _labelled(path: str, value: Any, title: str = "") -> tuple[str, str]:
    if isinstance(value, bool):
        text = "Yes" if value else "No"
    else:
        text = ", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)
    options = _FIELDS[path].options if path in _FIELDS and text else {}
    return title + _LABELS.get(path, path), options.get(text, text)
