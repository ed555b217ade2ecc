"""Pages for signed-in members that are not a model's list or form."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.forms import BaseForm
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

from apps.workspaces.access import Actor
from apps.workspaces.signed_in import actor_of
from konektor.services.errors import Forbidden, Missing, Refusal

MemberView = Callable[Concatenate[HttpRequest, Actor, ...], HttpResponseBase]

urls: list[URLPattern] = []


def for_members(scope: str) -> Callable[[MemberView], Callable[..., HttpResponseBase]]:
    """Sign-in, CSRF and the scope are checked, and the view gets the actor."""

    def decorate(view: MemberView) -> Callable[..., HttpResponseBase]:
        @wraps(view)
        def checked(request: HttpRequest, **parts: Any) -> Any:
            actor = actor_of(request)
            try:
                actor.require(scope)
                return view(request, actor, **parts)
            except Missing as missing:
                raise Http404(missing.detail) from None
            except Forbidden as forbidden:
                raise PermissionDenied(forbidden.detail) from None

        return admin.site.admin_view(checked)

    return decorate


def admin_page(route: str, *, name: str, scope: str) -> Callable[[MemberView], MemberView]:
    """Serves the view at /admin/ROUTE, as `admin:NAME`."""

    def register(view: MemberView) -> MemberView:
        urls.append(path(route, for_members(scope)(view), name=name))
        return view

    return register


def render_page(
    request: HttpRequest, template: str, context: dict[str, Any], *, status: int = 200
) -> TemplateResponse:
    """For a template that extends admin/base_site.html."""
    everything = admin.site.each_context(request) | context
    return TemplateResponse(request, template, everything, status=status)


def ask_to_confirm(
    request: HttpRequest, question: str, effect: str, *, verb: str, back: str
) -> TemplateResponse:
    """Its button posts to the same address. `back` names the page that Cancel opens."""
    context = {"title": question, "effect": effect, "verb": verb, "back": back}
    return render_page(request, "workspaces/confirm.html", context)


def show_refusal(form: BaseForm, refusal: Refusal) -> None:
    """Puts an action's refusal beside the fields that it names. The form keeps what was typed."""
    for field, problems in (refusal.fields or {"": [refusal.detail]}).items():
        name = field.partition(".")[0]
        for problem in problems:
            form.add_error(name if name in form.fields else None, problem)
