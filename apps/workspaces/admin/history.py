"""The History page."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from apps.workspaces import history
from apps.workspaces.access import Actor
from apps.workspaces.admin.forms import HistoryForm
from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.models import AuditEntry, Scope
from apps.workspaces.pages import admin_page, render_page
from apps.workspaces.paging import page_of
from konektor.services import jsontext

links.append(Link("Workspace", 80, "History", "history", "admin:history", Scope.CONFIGURE))

PAGE_SIZE = 50


@admin_page("history/", name="history", scope=Scope.CONFIGURE)
def changes(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = HistoryForm(request.GET)
    form.full_clean()
    for name, column, anything in [("kind", "subject_kind", "All"), ("actor", "actor", "Anyone")]:
        known = history.entries(actor, {}).values_list(column, flat=True).distinct()
        choices = [(value, value) for value in known.order_by(column)]
        form.fields[name].widget.choices = [("", anything), *choices]
    found = history.entries(actor, form.cleaned_data)
    page, cursor = page_of(found, request.GET.get("cursor"), PAGE_SIZE)
    context = {
        "title": "History",
        "form": form,
        "filtered": any(form.cleaned_data.values()),
        "entries": [(entry, _rows(entry)) for entry in page],
        "cursor": cursor,
    }
    return render_page(request, "workspaces/history.html", context)


def _rows(entry: AuditEntry) -> list[tuple[str, str, str]]:
    return [
        (change.field, _in_words(change.before), _in_words(change.after))
        for change in history.changes_in(entry)
    ]


def _in_words(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "Yes" if value else "No"
        case str():
            return value
        case list():
            return ", ".join(map(_in_words, value))
    return jsontext.dumps(value)
