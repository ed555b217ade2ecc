"""What every request meets first: the probes, its id, and the span around it."""

import os
import re
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.urls import ResolverMatch

from apps.gateway.operations.probes import PROBES, not_found
from apps.workspaces.runtime.asgi import Application, Receive, Scope, Send
from apps.workspaces.runtime.lifespan import lifespan
from apps.workspaces.runtime.trail import Trail, span, trail

CLIENT_LEFT = 499  # As nginx counts it.

_SANE_ID = re.compile(rb"[A-Za-z0-9._:=+/@-]{1,128}")
_TRACEPARENT = re.compile(rb"[0-9a-f-]{55}")
_METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"))
# By how the path starts, for what is served without Django's URL patterns.
_OTHER_ROUTES = {
    settings.STATIC_URL: f"{settings.STATIC_URL}<file>",
    "/widget/": "/widget/<workspace>",
    "/mcp": "/mcp",
}


class RoutedRequest(ASGIRequest):
    """Leaves the pattern that Django matched in the scope, so that nothing resolves it twice."""

    @property
    def resolver_match(self) -> ResolverMatch | None:
        return self.scope.get("match")

    @resolver_match.setter
    def resolver_match(self, match: ResolverMatch | None) -> None:
        self.scope["match"] = match  # type: ignore[index]


def operated(application: Application) -> Application:
    async def front(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await application(scope, receive, send)
            return
        # Never reset: the task ends with the request, and the server's own error needs the id too.
        trail.set(_trail_of(scope))
        if scope["type"] == "websocket":
            await application(scope, receive, send)
        elif probe := PROBES.get(scope["path"]):
            await probe(scope, send)
        else:
            await _serve(application, scope, receive, send)

    return front


@operated
async def worker(scope: Scope, receive: Receive, send: Send) -> None:
    """Does a worker's work, and serves nothing but the probes."""
    if scope["type"] == "lifespan":
        await lifespan(scope, receive, send)
    elif scope["type"] == "http":
        await not_found(scope, send)
    else:
        await send({"type": "websocket.close"})


def _trail_of(scope: Scope) -> Trail:
    request_id = traceparent = ""
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _SANE_ID.fullmatch(value):
            request_id = value.decode()
        elif name == b"traceparent" and _TRACEPARENT.fullmatch(value):
            traceparent = value.decode()
    return Trail(request_id or os.urandom(16).hex(), traceparent)


async def _serve(application: Application, scope: Scope, receive: Receive, send: Send) -> None:
    id_header = (b"x-request-id", trail.get().request_id.encode())

    async def send_with_id(message: Mapping[str, Any]) -> None:
        if message["type"] == "http.response.start":
            facts["status"] = message["status"]
            message = {**message, "headers": [*message.get("headers", ()), id_header]}
        await send(message)

    method = scope["method"] if scope["method"] in _METHODS else "OTHER"
    client = scope["client"][0] if scope.get("client") else ""
    with span("request", method=method, route="", status=CLIENT_LEFT, client=client) as facts:
        try:
            await application(scope, receive, send_with_id)
        except Exception:
            facts["status"] = 500
            raise
        finally:
            facts["route"] = _route_of(scope)


def _route_of(scope: Scope) -> str:
    """One of a fixed few, whatever was asked for: a path can hold a customer's id or a token."""
    if match := scope.get("match"):
        return f"/{match.route}"
    others = (route for start, route in _OTHER_ROUTES.items() if scope["path"].startswith(start))
    return next(others, "unmatched")
