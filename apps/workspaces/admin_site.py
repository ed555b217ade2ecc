from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver
from unfold.sites import UnfoldAdminSite

from apps.workspaces import pages
from apps.workspaces.models import Scope
from apps.workspaces.signed_in import actor_of, find_actor, memberships_of


class Site(UnfoldAdminSite):  # type: ignore[misc]
    """Membership alone opens the admin. Signing in and passwords are django-allauth's."""

    def has_permission(self, request: HttpRequest) -> bool:
        return find_actor(request) is not None

    def register(self, model: type[Model], *args: Any, **options: Any) -> None:
        """Libraries register groups, tokens and the like, which belong to no workspace."""
        for each in model if isinstance(model, list | tuple) else [model]:
            if each.__module__.startswith("apps."):
                super().register(each, *args, **options)

    def get_urls(self) -> list[URLPattern | URLResolver]:
        # It looks any row up by its id, whatever its workspace.
        return [url for url in super().get_urls() if getattr(url, "name", "") != "view_on_site"]

    def extra_urls(self) -> list[URLPattern]:
        return pages.urls

    def extra_context(self, context: dict[str, Any], request: HttpRequest) -> dict[str, Any]:
        actor = find_actor(request)
        return context | {
            "actor": actor,
            "memberships": memberships_of(request.user),
            "show_history": actor is not None and actor.may(Scope.CONFIGURE),
            "colors": None,  # They are in konektor.css, for pages outside the admin too.
        }

    def index(self, request: HttpRequest, *_: object) -> TemplateResponse:
        """An app supplies the home page as the template `home.html`."""
        context = self.each_context(request) | {"title": "Home"}
        return TemplateResponse(request, "home.html", context)

    def app_index(self, request: HttpRequest, **_: object) -> HttpResponse:
        return redirect("admin:index")

    def login(self, request: HttpRequest) -> HttpResponse:
        raise Http404  # Never reached: accounts.urls serves this address first.

    def password_change(self, request: HttpRequest) -> HttpResponse:
        return redirect("account_change_password")

    password_change_done = password_change

    def search(self, request: HttpRequest) -> HttpResponse:
        raise Http404  # Unfold caches its results by user, across workspaces.

    def autocomplete_view(self, request: HttpRequest) -> Any:
        if not actor_of(request).may(Scope.CONFIGURE):
            raise PermissionDenied
        return super().autocomplete_view(request)
