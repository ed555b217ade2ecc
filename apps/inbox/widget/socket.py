"""/ws/widget/WORKSPACE: one visitor's conversation. docs/widget.md lists the frames.

Every read and every message admits the visitor afresh, so a removed origin, a replaced secret
or an expired identity also ends a socket that is already open.
"""

import asyncio
import ipaddress
from contextlib import ExitStack, suppress
from typing import Any
from uuid import UUID

from channels.generic.websocket import AsyncWebsocketConsumer
from django.urls import path
from rest_framework import serializers

from apps.inbox.widget import chat
from apps.inbox.widget.visitors import Visitor, access_site, admit
from apps.workspaces.api.codec import parse_object
from apps.workspaces.api.errors import as_refusal
from apps.workspaces.runtime import live
from apps.workspaces.runtime.asgi import Scope, headers_of
from apps.workspaces.runtime.database import unit
from konektor.services import jsontext

HELLO_SECONDS = 10
HEARTBEAT_SECONDS = 25
MOST_FRAMES = 200  # Refused and repeated messages pass the rate limits by, but not this.
REFUSED = 4003


class HelloSerializer(serializers.Serializer[Any]):
    token = serializers.RegexField(r"^[0-9a-f]{64}$")
    identity = serializers.CharField(max_length=8_000, allow_blank=True, default="")


class SaySerializer(serializers.Serializer[Any]):
    id = serializers.RegexField(r"^[\w-]{1,64}$")
    text = serializers.CharField()


_hello, _say = HelloSerializer(), SaySerializer()


class WidgetSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    channel_layer_alias = None  # The process listens for all its sockets; see runtime.live.

    async def connect(self) -> None:
        self.slug = self.scope["url_route"]["kwargs"]["slug"]
        self.origin = headers_of(self.scope).get("origin", "")
        self.hello: dict[str, str] = {}
        self.frames = 0
        self.changed = asyncio.Event()
        self.topics: set[UUID] = set()
        self.cleanup = ExitStack()
        try:
            await unit(self._count_connection)
        except Exception as error:
            await self.close(REFUSED, as_refusal(error).code)
            return
        await self.accept()
        self.cleanup.callback(asyncio.create_task(self._inform()).cancel)

    async def disconnect(self, code: int) -> None:
        self.cleanup.close()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        self.frames += 1
        if self.frames > MOST_FRAMES:
            await self.close()  # The script connects again, which is counted.
            return
        try:
            frame = parse_object((text_data or "").encode())
            if self.hello:
                await unit(self._accept_message, _say.run_validation(frame))
            else:
                self.hello = _hello.run_validation(frame)
        except Exception as error:
            await self._refuse("refused", error)
        else:
            self.changed.set()

    async def send(self, text_data: str) -> None:
        with suppress(OSError, RuntimeError):  # The visitor left, or was sent away, meanwhile.
            await super().send(text_data)

    async def close(self, code: int | None = None, reason: str | None = None) -> None:
        with suppress(OSError, RuntimeError):
            await super().close(code, reason)

    async def _inform(self) -> None:
        try:
            if await self._woken_within(HELLO_SECONDS):
                await self._follow()
        except Exception as error:
            await self._refuse("ended", error)
        await self.close(REFUSED)

    async def _follow(self) -> None:
        last, due = chat.News(), True
        while True:
            visitor, news = await unit(self._read, last)
            self._listen(visitor.site.widget.pk, visitor.key, news.conversation_id)
            if due or news.messages or news.state != last.state:
                frame = {"type": "news", "state": news.state, "messages": news.messages}
                await self.send(jsontext.dumps(frame))
            last = news
            # The heartbeat shows that the line is alive, and makes up for a lost notice.
            due = not await self._woken_within(HEARTBEAT_SECONDS)

    def _listen(self, *topics: UUID | None) -> None:
        for topic in set(filter(None, topics)) - self.topics:
            self.topics.add(topic)
            self.cleanup.enter_context(live.listening(topic, lambda _: self.changed.set()))
            self.changed.set()  # Something may have happened since the read.

    async def _woken_within(self, seconds: int) -> bool:
        try:
            async with asyncio.timeout(seconds):
                await self.changed.wait()
        except TimeoutError:
            return False
        self.changed.clear()
        return True

    async def _refuse(self, kind: str, error: Exception) -> None:
        refusal = as_refusal(error)
        if refusal.status >= 500:
            await self.close(1011)  # The script tries again, with the same message id.
            return
        frame = {"type": kind, "code": refusal.code, "detail": refusal.detail}
        await self.send(jsontext.dumps(frame))

    def _count_connection(self) -> None:
        chat.count(chat.CONNECTIONS, access_site(self.slug, self.origin), _address(self.scope))

    def _visitor(self) -> Visitor:
        return admit(access_site(self.slug, self.origin), **self.hello)

    def _read(self, last: chat.News) -> tuple[Visitor, chat.News]:
        visitor = self._visitor()
        return visitor, chat.read_news(visitor, last)

    def _accept_message(self, message: dict[str, str]) -> None:
        chat.say(self._visitor(), _address(self.scope), message["id"], message["text"])


def _address(scope: Scope) -> str:
    """One subscriber holds a whole IPv6 /64."""
    host: str = (scope.get("client") or ("",))[0]
    with suppress(ValueError):
        address = ipaddress.IPv6Address(host)
        return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
    return host


widget_route = path("ws/widget/<slug:slug>", WidgetSocket.as_asgi())
