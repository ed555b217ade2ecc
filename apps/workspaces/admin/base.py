from typing import ClassVar

from django.urls import URLPattern, path
from unfold.admin import ModelAdmin

from apps.workspaces.models import Scope
from apps.workspaces.pages import MemberView, for_members


class WorkspaceAdmin(ModelAdmin):  # type: ignore[misc]
    """Serves only `pages`: Django's own views would skip the app's actions and the audit."""

    pages: ClassVar[list[tuple[str, MemberView, str]]]  # The route, the view and its name.

    def get_urls(self) -> list[URLPattern]:
        guarded, prefix = for_members(Scope.CONFIGURE), self.opts.label_lower.replace(".", "_")
        return [
            path(route, guarded(view), name=f"{prefix}_{name}") for route, view, name in self.pages
        ]
