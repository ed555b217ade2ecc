"""What every admin page shares: one workspace's rows, and rights from the member's role."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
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


def _may(request: HttpRequest, scope: str | None) -> bool:
    actor = find_actor(request)
    return actor is not None and scope is not None and actor.may(scope)
