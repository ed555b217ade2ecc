"""/inbox/: the views and their list, beside the waiting cards or one conversation."""

from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse

from apps.activity.finding import access_call
from apps.activity.models import Call
from apps.inbox.models import Conversation
from apps.inbox.pages import cards, lists
from apps.inbox.pages.base import number_in, page, render_live
from apps.inbox.pages.timeline import timeline_of
from apps.inbox.thread import access_conversation
from apps.tools.calls.deciding import access_card
from apps.workspaces.access import Actor
from apps.workspaces.models import Membership

LONGEST_QUERY = 300


@page
def home(request: HttpRequest, actor: Actor) -> HttpResponse:
    view = _chosen_view(request, lists.APPROVAL)
    board_view = view if view.call_status else lists.APPROVAL
    pane = {
        "pane": "board" if view.call_status and not _query(request) else "list",
        "board_view": board_view,
        "board_room": cards.ON_THE_BOARD,
        "board": cards.board(actor, board_view, request.GET.getlist("keep")),
    }
    return _render(request, actor, view, pane)


@page
def conversation(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    pane = _thread_pane(request, actor, access_conversation(actor, id))
    return _render(request, actor, _chosen_view(request, lists.ALL), pane)


@page
def card(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    return _render_call(request, actor, access_card(actor, id).call)


@page
def call(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    return _render_call(request, actor, access_call(actor, id))


def _render_call(request: HttpRequest, actor: Actor, call: Call) -> HttpResponse:
    if its_conversation := lists.conversations_of([call]).get(call.conversation_id):
        pane = _thread_pane(request, actor, its_conversation, call)
    else:
        pane = {"pane": "call", "alone": cards.show(actor, [call])[0]}
    views = (view for view in lists.VIEWS.values() if view.call_status == call.status)
    view = _chosen_view(request, next(views, lists.APPROVAL))
    return _render(request, actor, view, pane | {"focus": call})


def _thread_pane(
    request: HttpRequest, actor: Actor, conversation: Conversation, focus: Call | None = None
) -> dict[str, Any]:
    until = number_in(request.GET.get("until"))
    return {
        "pane": "thread",
        "conversation": conversation,
        "timeline": timeline_of(actor, conversation, until=until, focus=focus),
    }


def _chosen_view(request: HttpRequest, default: lists.View) -> lists.View:
    return lists.VIEWS.get(request.GET.get("view", ""), default)


def _query(request: HttpRequest) -> str:
    return request.GET.get("q", "").strip()[:LONGEST_QUERY]


def _render(
    request: HttpRequest, actor: Actor, view: lists.View, pane: dict[str, Any]
) -> HttpResponse:
    query, after = _query(request), request.GET.get("after", "")
    rows = lists.rows_of(actor, view, query, after)
    tabs = [lists.tab_of(actor, each) for each in lists.VIEWS.values()]
    place = {"view": view.slug, "q": query, "after": after}
    members = Membership.objects.filter(workspace=actor.workspace).select_related("user")
    context = {
        "title": "Inbox",
        "tabs": tabs,
        "waiting_count": tabs[0].count,
        "more_wait": any(
            tab.view == pane.get("board_view") and tab.count > cards.ON_THE_BOARD for tab in tabs
        ),
        "view": view,
        "query": query,
        "rows": rows[: lists.PAGE],
        "members": sorted(members, key=lambda member: str(member).casefold()),
        "place": _address(place),
        "first_page": _address(place | {"after": ""}) if after else "",
        "next_page": _address(place | {"after": rows[-2].key}) if len(rows) > lists.PAGE else "",
    }
    return render_live(request, actor, "inbox/inbox.html", context | pane)


def _address(place: dict[str, str]) -> str:
    return "?" + urlencode({name: value for name, value in place.items() if value})
