"""Live notices for a signed-in member, or for a key with the scope `decide`."""

import asyncio
from contextlib import ExitStack

from channels.generic.websocket import AsyncWebsocketConsumer

from apps.inbox.sockets.listeners import socket_actor
from apps.workspaces.access import Actor
from apps.workspaces.runtime import live
from apps.workspaces.runtime.database import DatabaseDown, aside
from apps.workspaces.runtime.process import log
from konektor.services import jsontext

BACKLOG = 5_000
RECHECK_SECONDS = 60
TOO_SLOW, NOT_ALLOWED, TRY_AGAIN = 4008, 4003, 1013
RIGHTS_CHANGED = "rights.changed"


class NoticeSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    channel_layer_alias = None  # The process listens for all its sockets; see runtime.live.

    async def connect(self) -> None:
        self.cleanup = ExitStack()
        actor = await self._actor_or_close()
        if actor is None:
            return
        self.actor = actor
        self.notices: asyncio.Queue[live.Notice] = asyncio.Queue()
        self.cleanup.enter_context(live.following(actor.workspace.pk, self.hear))
        await self.accept()
        for work in (self._forward_or_close(), self._recheck_now_and_then()):
            self.cleanup.callback(asyncio.create_task(work).cancel)

    async def disconnect(self, code: int) -> None:
        self.cleanup.close()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        # A browser cannot see the protocol's own pings, so it asks whether the line is alive.
        if text_data == "ping":
            await self.send('{"type":"pong"}')

    def hear(self, notice: live.Notice) -> None:
        self.enqueue(notice)

    def enqueue(self, notice: live.Notice) -> None:
        if self.notices.qsize() <= BACKLOG:
            self.notices.put_nowait(notice)

    async def tell(self, notice: live.Notice) -> None:
        await self.send(jsontext.dumps(notice))

    def may_hear(self, notice: live.Notice) -> bool:
        if "approval" in notice:
            return self.actor.covers(notice["approval"]["sector"])
        is_member = self.actor.member is not None
        return notice is live.RESYNC or (is_member and self.actor.covers(notice.get("sector", "")))

    async def _forward_or_close(self) -> None:
        """A socket that stayed open without forwarding would look live for ever."""
        try:
            await self._forward()
        except OSError:
            return  # The other end has left.
        except Exception:
            log.exception("A socket failed")
            await self.close(TRY_AGAIN)

    async def _forward(self) -> None:
        while self.notices.qsize() < BACKLOG:
            notice = await self.notices.get()
            if notice["type"] == RIGHTS_CHANGED:
                today = await self._actor_or_close(self.actor)
                if today is None:
                    return
                before, self.actor = self.actor, today
                if today.sectors != before.sectors:
                    await self.tell(notice)
            elif self.may_hear(notice):
                await self.tell(notice)
                if not self.notices.empty():
                    await asyncio.sleep(0)  # Every socket gets this one before any gets the next.
        await self.close(TOO_SLOW)  # It missed notices, so it must connect and load again.

    async def _recheck_now_and_then(self) -> None:
        """A session can end without any notice."""
        while True:
            await asyncio.sleep(RECHECK_SECONDS)
            self.hear({"type": RIGHTS_CHANGED})

    async def _actor_or_close(self, before: Actor | None = None) -> Actor | None:
        try:
            actor = await aside(socket_actor, self.scope)
        except DatabaseDown:
            await self.close(TRY_AGAIN)
            return None
        if actor is None or (before and actor.workspace != before.workspace):
            await self.close(NOT_ALLOWED)
            return None
        return actor
