"""Activity: the list, its export, and one call."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase

from apps.activity import spreadsheet
from apps.activity.admin.filters import FilterForm
from apps.activity.finding import Page, Search, access_call, in_sectors
from apps.activity.ids import LAST_ID, moment_of
from apps.activity.models import Call
from apps.activity.timeline import Span, reply_around
from apps.workspaces.access import Actor, parse_id
from apps.workspaces.admin.navigation import Link, links
from apps.workspaces.models import Scope
from apps.workspaces.pages import admin_page, render_page

links.append(
    Link("Work", 20, "Activity", "receipt_long", "admin:activity_call_changelist", Scope.READ)
)

PAGE_SIZE = 50


@admin_page("activity/call/", name="activity_call_changelist", scope=Scope.READ)
def calls(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = FilterForm(request.GET)
    before = parse_id(request.GET.get("before") or LAST_ID, "page")
    page = Page([], None)
    if form.is_valid():
        page = Search(actor, form.cleaned_data).page(PAGE_SIZE, before)
    form.offer_names(actor)
    cut_short = len(page.ids) < PAGE_SIZE
    context = {
        "title": "Activity",
        "form": form,
        "filtered": form.has_changed(),
        "calls": _brief(actor, pk__in=page.ids).order_by("-pk"),
        "is_first": before == LAST_ID,
        "before": page.before,
        "searched_to": moment_of(page.before) if page.before and cut_short else None,
    }
    return render_page(request, "activity/list.html", context)


@admin_page("activity/call/export/", name="activity_call_export", scope=Scope.READ)
def export(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    form = FilterForm(request.GET)
    if not form.is_valid():
        return calls(request, actor)
    return spreadsheet.export(actor, form.cleaned_data)


@admin_page("activity/call/<id>/", name="activity_call_change", scope=Scope.READ)
def one_call(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    call = access_call(actor, id)
    call.sealed = None  # So that no template can show it.
    spans = reply_around(actor, call)
    uses = [span.use for span in spans if span.use]
    costs = [use.cost for use in uses if use.cost is not None]
    context = {
        "title": "Activity",
        "call": call,
        "follows": call.follows and _brief(actor, pk=call.follows).first(),
        "parent": call.parent_id and _brief(actor, pk=call.parent_id).first(),
        "children": sorted(_brief(actor, parent_id=call.pk), key=lambda child: child.pk),
        "spans": _placed(spans),
        "took": (max(span.end for span in spans) - spans[0].start).total_seconds() * 1000,
        "tokens": sum(use.prompt_tokens + use.completion_tokens for use in uses),
        "cost": sum(costs) if costs else None,
    }
    return render_page(request, "activity/call.html", context)


def _brief(actor: Actor, **where: Any) -> QuerySet[Call]:
    """`where` holds ids from the actor's own calls, which bind it to the workspace."""
    return Call.objects.filter(in_sectors(actor), **where).defer("result", "sealed")


def _placed(spans: list[Span]) -> list[tuple[Span, str]]:
    """Each with the CSS that puts its bar on the reply's axis."""
    start = spans[0].start
    whole = (max(span.end for span in spans) - start).total_seconds() or 1
    return [
        (
            span,
            f"--from: {(span.start - start).total_seconds() / whole:.2%};"
            f" --length: {span.milliseconds / 1000 / whole:.2%}",
        )
        for span in spans
    ]
