"""The member behind a page request, in the workspace that they last chose."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from apps.workspaces.access import Actor
from apps.workspaces.models import Membership

SESSION_KEY = "workspace"


def memberships_of(user: Any) -> list[Membership]:
    if not user.is_active:
        return []
    found = Membership.objects.filter(user=user.pk).select_related("workspace", "user")
    return list(found.order_by("pk"))


def find_actor(request: HttpRequest) -> Actor | None:
    if "actor" not in vars(request):
        memberships = memberships_of(request.user)
        chosen = request.session.get(SESSION_KEY)
        memberships.sort(key=lambda member: member.workspace.slug != chosen)
        vars(request)["actor"] = Actor.of_member(memberships[0]) if memberships else None
    actor: Actor | None = vars(request)["actor"]
    return actor


def actor_of(request: HttpRequest) -> Actor:
    actor = find_actor(request)
    if actor is None:
        raise PermissionDenied
    return actor
