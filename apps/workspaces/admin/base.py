"""What every admin page shares: one workspace's rows, and rights from the member's role."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from unfold.admin import ModelAdmin

from apps.workspaces.models import Scope
from apps.workspaces.signed_in import actor_of, find_actor


class WorkspaceAdmin(ModelAdmin):  # type: ignore[misc]
    view_scope: str = Scope.CONFIGURE
    change_scope: str | None = Scope.CONFIGURE  # None makes the pages read-only.
    actions = None  # A bulk delete would skip the app's own actions and the audit.

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        everyone: QuerySet[Any] = super().get_queryset(request)
        return everyone.filter(workspace=actor_of(request).workspace)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return _may(request, self.view_scope)

    def has_view_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return _may(request, self.view_scope)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return _may(request, self.change_scope)

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return _may(request, self.change_scope)

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return _may(request, self.change_scope)

    def history_view(self, request: HttpRequest, object_id: str, *_: object) -> HttpResponse:
        """Django's own log knows no workspaces, so the audit table stands in for it."""
        if not _may(request, Scope.CONFIGURE):
            raise PermissionDenied
        return redirect(reverse("admin:history", query={"subject": object_id}))

    def log_addition(self, *_: object) -> None:
        """The app's action has written the audit entry."""

    log_change = log_deletions = log_addition


def _may(request: HttpRequest, scope: str | None) -> bool:
    actor = find_actor(request)
    return actor is not None and scope is not None and actor.may(scope)
