"""/ws/inbox: live notices for a member, a member's open page, or a key with the scope `decide`."""

import asyncio
import random
from contextlib import AbstractContextManager, ExitStack

from channels.generic.websocket import AsyncWebsocketConsumer

from apps.inbox.notices import RIGHTS_CHANGED, sector_of
from apps.inbox.sockets.listeners import socket_actor
from apps.inbox.sockets.rooms import Page, in_its_room
from apps.workspaces.access import Actor
from apps.workspaces.runtime import live
from apps.workspaces.runtime.database import DatabaseDown, aside
from apps.workspaces.runtime.process import log
from konektor.services import jsontext

BACKLOG = 5_000
RECHECK_SECONDS = 60
TOO_SLOW, NOT_ALLOWED, TRY_AGAIN = 4008, 4003, 1013
WATCH = "watch "

_checking = asyncio.Lock()  # A thousand sockets at once would fill the queue of the side threads.


class NoticeSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    channel_layer_alias = None  # The process listens for all its sockets; see runtime.live.

    async def connect(self) -> None:
        self.cleanup = ExitStack()
        actor = await self._actor_or_close()
        if actor is None:
            return
        self.actor = actor
        self.outgoing: asyncio.Queue[live.Notice | str] = asyncio.Queue()
        self.cleanup.enter_context(self.listening())
        await self.accept()
        for work in (self._forward_or_close(), self._recheck_now_and_then()):
            self.cleanup.callback(asyncio.create_task(work).cancel)

    async def disconnect(self, code: int) -> None:
        self.cleanup.close()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        # A browser cannot see the protocol's own pings, so it asks whether the line is alive.
        if text_data == "ping":
            await self.send('{"type":"pong"}')

    def admits(self, actor: Actor) -> bool:
        return True

    def listening(self) -> AbstractContextManager[None]:
        return live.following(self.actor.workspace.pk, self.enqueue)

    def enqueue(self, notice: live.Notice | str) -> None:
        """A text is sent as it is."""
        if self.outgoing.qsize() <= BACKLOG:
            self.outgoing.put_nowait(notice)

    def may_hear(self, notice: live.Notice) -> bool:
        is_for_keys = "approval" in notice or notice is live.RESYNC
        return bool(is_for_keys or self.actor.member) and self.actor.covers(sector_of(notice))

    async def move_to_other_sectors(self) -> bool:
        """False if the socket is closed instead."""
        await self.send(jsontext.dumps({"type": RIGHTS_CHANGED}))
        return True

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
        while self.outgoing.qsize() < BACKLOG:
            notice = await self.outgoing.get()
            if isinstance(notice, str):
                await self.send(notice)
            elif notice["type"] == RIGHTS_CHANGED:
                if not await self._recheck():
                    return
            elif self.may_hear(notice):
                await self.send(jsontext.dumps(notice))
            if not self.outgoing.empty():
                await asyncio.sleep(0)  # Every socket gets this one before any gets the next.
        await self.close(TOO_SLOW)  # It missed notices, so it must connect and load again.

    async def _recheck(self) -> bool:
        today = await self._actor_or_close(self.actor)
        if today is None:
            return False
        before, self.actor = self.actor, today
        return today.sectors == before.sectors or await self.move_to_other_sectors()

    async def _recheck_now_and_then(self) -> None:
        """A session can end without any notice. Sockets that came together are spread out."""
        await asyncio.sleep(RECHECK_SECONDS * random.random())
        while True:
            self.enqueue({"type": RIGHTS_CHANGED})
            await asyncio.sleep(RECHECK_SECONDS)

    async def _actor_or_close(self, before: Actor | None = None) -> Actor | None:
        try:
            async with _checking:
                actor = await aside(socket_actor, self.scope)
        except DatabaseDown:
            await self.close(TRY_AGAIN)
            return None
        moved = actor and before and actor.workspace != before.workspace
        if actor is None or moved or not self.admits(actor):
            await self.close(NOT_ALLOWED)
            return None
        return actor


class PageSocket(NoticeSocket):
    def admits(self, actor: Actor) -> bool:
        return actor.member is not None

    def listening(self) -> AbstractContextManager[None]:
        assert self.actor.member
        self.page = Page(str(self.actor.member.pk), self.enqueue)
        return in_its_room(self.page, self.actor)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if text_data and text_data.startswith(WATCH):
            self.page.watched = text_data.removeprefix(WATCH)
        await super().receive(text_data, bytes_data)

    async def move_to_other_sectors(self) -> bool:
        await self.close(TRY_AGAIN)  # What is queued was drawn for the old ones.
        return False
