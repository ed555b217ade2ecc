"""Which workspace a page is in.

The session holds one workspace for all of a browser's tabs, and a CSRF token for each workspace.
So a form that was opened in one cannot be saved into another, and works again on the way back.
"""

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.middleware.csrf import get_token, rotate_token
from django.shortcuts import render
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from apps.workspaces.access import Actor
from apps.workspaces.models import Workspace
from apps.workspaces.signed_in import SESSION_KEY, find_actor, memberships_of

PAGES = ("/admin/", "/inbox/")
_SCRIPT_HEADER = "X-Page-Workspace"  # shell.js adds it to what a page fetches.
LIVE_HEADER = "X-Inbox-Live"  # An open inbox sends it, and gets only the part that changes.
_LEFT_TOKENS = "workspace_tokens"


def switch_to(request: HttpRequest, workspace: Workspace) -> None:
    left = request.session.get(SESSION_KEY)
    if left == workspace.slug:
        return
    request.session[SESSION_KEY] = workspace.slug
    if left is None:
        return
    get_token(request)
    tokens = request.session.get(_LEFT_TOKENS, {}) | {left: request.META["CSRF_COOKIE"]}
    rotate_token(request)
    token = tokens.pop(workspace.slug, request.META["CSRF_COOKIE"])
    # The admin's views read the cookie once more, and would put the old token back.
    request.META["CSRF_COOKIE"] = request.COOKIES[settings.CSRF_COOKIE_NAME] = token
    request.session[_LEFT_TOKENS] = tokens


def refuse_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """The page for a failed CSRF check."""
    left = request.session.get(_LEFT_TOKENS, {})
    others = [m.workspace for m in memberships_of(request.user) if m.workspace.slug in left]
    context = {"switched": bool(left), "others": others, "actor": find_actor(request)}
    return render(request, "workspaces/stale_form.html", context, status=403)


class WorkspaceMiddleware(MiddlewareMixin):
    """Follows `?workspace=slug`, and shows times in the workspace's zone."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        timezone.deactivate()
        actor = find_actor(request) if request.path.startswith(PAGES) else None
        if actor is None:
            return None
        if slug := request.GET.get("workspace") or request.headers.get(_SCRIPT_HEADER):
            actor = _enter(request, slug)
        elif (chosen := request.session.get(SESSION_KEY)) != actor.workspace.slug:
            switch_to(request, actor.workspace)
            if chosen and request.method != "GET":  # They were removed from the form's workspace.
                return refuse_form(request)
        timezone.activate(actor.workspace.time_zone)
        return None


def _enter(request: HttpRequest, slug: str) -> Actor:
    members = {member.workspace.slug: member for member in memberships_of(request.user)}
    if slug not in members:
        raise Http404
    actor = vars(request)["actor"] = Actor.of_member(members[slug])
    query = request.GET.copy()
    query.pop("workspace", None)  # A model's list would take it for a filter.
    vars(request)["GET"] = query
    # What a page fetches in the background must not move the other tabs.
    if request.method == "GET" and _opens_a_page(request):
        switch_to(request, actor.workspace)
    return actor


def _opens_a_page(request: HttpRequest) -> bool:
    """Over plain HTTP a browser sends no Sec-Fetch-Mode, so scripts and images need other signs."""
    headers = request.headers
    return (
        headers.get("Sec-Fetch-Mode", "navigate") == "navigate"
        and _SCRIPT_HEADER not in headers
        and LIVE_HEADER not in headers
        and not headers.get("Accept", "").startswith("image/")
    )
