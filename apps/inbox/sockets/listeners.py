"""Who is at the other end of an inbox socket."""

from urllib.parse import parse_qsl

from django.conf import settings
from django.contrib.auth import get_user
from django.http import HttpRequest
from django.http.request import split_domain_port, validate_host

from apps.workspaces.access import Actor
from apps.workspaces.api.auth import actor_from_headers
from apps.workspaces.models import Scope
from apps.workspaces.runtime import asgi
from apps.workspaces.signed_in import find_actor, memberships_of
from konektor.services.errors import Refusal


def query_of(scope: asgi.Scope) -> dict[str, str]:
    return dict(parse_qsl(scope["query_string"].decode("latin-1")))


def socket_actor(scope: asgi.Scope) -> Actor | None:
    headers = asgi.headers_of(scope)
    if "x-api-key" in headers or "authorization" in headers:
        try:
            actor = actor_from_headers(headers)
        except Refusal:
            return None
        return actor if actor.may(Scope.DECIDE) else None
    if not _is_same_origin(headers):
        return None
    request = HttpRequest()
    request.session = asgi.session_of(scope)
    request.user = get_user(request)
    # A page names its workspace, since another tab may have switched the session's.
    if slug := query_of(scope).get("workspace"):
        members = [m for m in memberships_of(request.user) if m.workspace.slug == slug]
        return Actor.of_member(members[0]) if members else None
    return find_actor(request)


def _is_same_origin(headers: dict[str, str]) -> bool:
    """A browser sends cookies with a socket that any site opens."""
    origin, host = headers.get("origin", "").lower(), headers.get("host", "").lower()
    if origin == settings.KONEKTOR_URL:
        return True
    known = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
    return known and origin in (f"http://{host}", f"https://{host}")
