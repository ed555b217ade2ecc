"""/ws/inbox: live notices for a signed-in member, or for a key with the scope `decide`."""

import asyncio
from contextlib import ExitStack
from importlib import import_module
from typing import Any
from urllib.parse import parse_qs

from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import URLRouter
from django.conf import settings
from django.contrib.auth import get_user
from django.http import HttpRequest, parse_cookie
from django.http.request import split_domain_port, validate_host
from django.urls import path, re_path

from apps.inbox.widget.socket import widget_route
from apps.workspaces.access import Actor
from apps.workspaces.api.auth import actor_from_headers
from apps.workspaces.models import Scope
from apps.workspaces.runtime import live
from apps.workspaces.runtime.asgi import headers_of
from apps.workspaces.runtime.database import DatabaseDown, aside
from apps.workspaces.signed_in import find_actor, memberships_of
from konektor.services import jsontext
from konektor.services.errors import Refusal

BACKLOG = 5_000
RECHECK_SECONDS = 60
TOO_SLOW, NOT_ALLOWED, TRY_AGAIN = 4008, 4003, 1013


class Closed(AsyncWebsocketConsumer):  # type: ignore[misc]
    channel_layer_alias = None

    async def connect(self) -> None:
        await self.close(NOT_ALLOWED)


class InboxSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    channel_layer_alias = None  # The process listens for all its sockets; see runtime.live.

    async def connect(self) -> None:
        self.cleanup = ExitStack()
        actor = await self._actor_or_close()
        if actor is None:
            return
        self.notices: asyncio.Queue[live.Notice] = asyncio.Queue()
        self.cleanup.enter_context(live.following(actor.workspace.pk, self._enqueue))
        await self.accept()
        self.cleanup.callback(asyncio.create_task(self._forward(actor)).cancel)
        self._schedule_recheck()

    async def disconnect(self, code: int) -> None:
        self.cleanup.close()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        # A browser cannot see the protocol's own pings, so it asks whether the line is alive.
        if text_data == "ping":
            await self.send('{"type":"pong"}')

    async def _actor_or_close(self, before: Actor | None = None) -> Actor | None:
        try:
            actor = await aside(_socket_actor, self.scope)
        except DatabaseDown:
            await self.close(TRY_AGAIN)
            return None
        if actor is None or (before and actor.workspace != before.workspace):
            await self.close(NOT_ALLOWED)
            return None
        return actor

    def _enqueue(self, notice: live.Notice) -> None:
        if self.notices.qsize() <= BACKLOG:
            self.notices.put_nowait(notice)

    def _schedule_recheck(self) -> None:
        """A session can end without any notice."""

        async def remind() -> None:
            while True:
                await asyncio.sleep(RECHECK_SECONDS)
                self._enqueue({"type": "rights.changed"})

        self.cleanup.callback(asyncio.create_task(remind()).cancel)

    async def _forward(self, actor: Actor) -> None:
        while self.notices.qsize() < BACKLOG:
            notice = await self.notices.get()
            if notice["type"] == "rights.changed":
                today = await self._actor_or_close(actor)
                if today is None:
                    return
                if today.sectors != actor.sectors:
                    await self.send(jsontext.dumps(notice))
                actor = today
            elif notice is live.RESYNC or _may_hear(actor, notice):
                await self.send(jsontext.dumps(notice))
        await self.close(TOO_SLOW)  # It missed notices, so it must connect and load again.


def _may_hear(actor: Actor, notice: live.Notice) -> bool:
    if "approval" in notice:
        return actor.covers(notice["approval"]["sector"])
    return actor.member is not None and actor.covers(notice.get("sector", ""))


def _socket_actor(scope: dict[str, Any]) -> Actor | None:
    headers = headers_of(scope)
    if "x-api-key" in headers or "authorization" in headers:
        try:
            actor = actor_from_headers(headers)
        except Refusal:
            return None
        return actor if actor.may(Scope.DECIDE) else None
    if not _is_same_origin(headers):
        return None
    request = HttpRequest()
    session_key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(session_key)
    request.user = get_user(request)
    # A page names its workspace, since another tab may have switched the session's.
    if slugs := parse_qs(scope["query_string"].decode("latin-1")).get("workspace"):
        members = [m for m in memberships_of(request.user) if m.workspace.slug == slugs[0]]
        return Actor.of_member(members[0]) if members else None
    return find_actor(request)


def _is_same_origin(headers: dict[str, str]) -> bool:
    """A browser sends cookies with a socket that any site opens."""
    origin, host = headers.get("origin", "").lower(), headers.get("host", "").lower()
    if origin == settings.KONEKTOR_URL:
        return True
    known = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
    return known and origin in (f"http://{host}", f"https://{host}")


sockets = URLRouter(
    [path("ws/inbox", InboxSocket.as_asgi()), widget_route, re_path("", Closed.as_asgi())]
)
