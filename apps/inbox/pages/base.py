"""What the inbox's pages and buttons share."""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any, Concatenate

from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.http.response import HttpResponseBase
from django.template.loader import render_to_string
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from apps.workspaces.access import Actor
from apps.workspaces.models import Scope
from apps.workspaces.pages import MemberView, for_members, render_page
from apps.workspaces.switching import LIVE_HEADER
from konektor.services.errors import Refusal

MOST_DIGITS = 18

View = Callable[..., HttpResponseBase]
Press = Callable[Concatenate[HttpRequest, Actor, ...], dict[str, str] | None]


def page(view: MemberView) -> View:
    return require_safe(for_members(Scope.CONVERSE)(view))


def button(press: Press) -> View:
    """A POST that answers 204, what `press` gives, or a refusal for the page to show in place."""

    @wraps(press)
    def pressed(request: HttpRequest, actor: Actor, /, **parts: Any) -> HttpResponseBase:
        try:
            answer = press(request, actor, **parts)
        except Refusal as refusal:
            problem = {"code": refusal.code, "detail": refusal.detail, "fields": refusal.fields}
            # Django logs each 5xx as our own failure, and a model that is down is not one.
            status = refusal.status if refusal.status < 500 else HTTPStatus.FAILED_DEPENDENCY
            return JsonResponse(problem, status=status)
        return JsonResponse(answer) if answer else HttpResponse(status=204)

    return require_POST(for_members(Scope.CONVERSE)(pressed))


def render_live(
    request: HttpRequest, actor: Actor, template: str, context: dict[str, Any]
) -> HttpResponse:
    context = context | {"actor": actor, "now": timezone.now()}
    if LIVE_HEADER in request.headers:
        return HttpResponse(render_to_string(template, context, request))
    return render_page(request, "inbox/page.html", context | {"live_template": template})


def number_in(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() and len(text) <= MOST_DIGITS else None


def fields_under(prefix: str, sent: QueryDict) -> dict[str, str]:
    names = [name for name in sent if name.startswith(prefix) and name != prefix]
    return {name.removeprefix(prefix): sent.get(name, "") for name in names}
