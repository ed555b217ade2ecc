"""The socket of an open inbox page.

Loading a page costs as much as several turns, so a thousand cannot all load after each notice.
A card is drawn once and sent to every page. A page loads at once for the conversation that it
shows, and for anything else it waits its turn.
"""

import asyncio
from dataclasses import replace
from uuid import UUID

from apps.inbox.pages.cards import drawn_card
from apps.inbox.sockets.notices import RIGHTS_CHANGED, NoticeSocket
from apps.workspaces.access import Actor
from apps.workspaces.runtime import live
from apps.workspaces.runtime.database import aside
from apps.workspaces.runtime.process import log, spawn
from konektor.services import jsontext

LOADS_A_SECOND = 15
LONGEST_QUEUE_TO_DRAW_FOR = 10  # Beyond it, cards come faster than anyone reads them.
KEEP_DRAWINGS_SECONDS = 2
WATCH = "watch "


class PageSocket(NoticeSocket):
    watched = ""  # The id of the conversation that it shows.

    async def disconnect(self, code: int) -> None:
        if hasattr(self, "actor"):
            _line.leave(self)
        await super().disconnect(code)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if text_data and text_data.startswith(WATCH):
            self.watched = text_data.removeprefix(WATCH)
        await super().receive(text_data, bytes_data)

    def hear(self, notice: live.Notice) -> None:
        """The check of rights comes every minute, which also keeps the page's ages fresh."""
        if notice["type"] == RIGHTS_CHANGED or _call_on_a_card(notice):
            self.enqueue(notice)
        if not self.may_hear(notice):
            return
        if self.watched and self.watched == _conversation_in(notice):
            self.enqueue(live.RESYNC)
        else:
            _line.join(self)

    async def tell(self, notice: live.Notice) -> None:
        if self._wants_drawn(notice):
            await self.send(await asyncio.shield(_drawn(notice, self.actor)))
        else:
            await super().tell(notice)

    def _wants_drawn(self, notice: live.Notice) -> bool:
        # Whoever has said yes sees the card differently from everyone else.
        has_approved = self.actor.name in notice.get("approval", {}).get("approvers", ())
        return (
            bool(_call_on_a_card(notice))
            and self.actor.member is not None
            and not (self.watched or has_approved)
            and self.notices.qsize() <= LONGEST_QUEUE_TO_DRAW_FOR
        )


class _Line:
    """Pages that are out of date. Workspaces take turns, so a large team delays only itself."""

    def __init__(self) -> None:
        self._waiting: dict[UUID, dict[PageSocket, None]] = {}
        self._next: asyncio.Handle | None = None

    def join(self, page: PageSocket) -> None:
        self._waiting.setdefault(page.actor.workspace.pk, {})[page] = None
        self._next = self._next or asyncio.get_running_loop().call_soon(self._serve)

    def leave(self, page: PageSocket) -> None:
        self._waiting.get(page.actor.workspace.pk, {}).pop(page, None)

    def _serve(self) -> None:
        self._next = None
        while self._waiting and not self._next:
            workspace_id = next(iter(self._waiting))
            if pages := self._waiting.pop(workspace_id):
                first = next(iter(pages))
                del pages[first]
                first.enqueue(live.RESYNC)
                self._waiting[workspace_id] = pages
                self._next = asyncio.get_running_loop().call_later(1 / LOADS_A_SECOND, self._serve)


_line = _Line()
# Each entry holds its notice, so that no other can get the same id() meanwhile.
_drawings: dict[tuple[int, tuple[str, ...]], tuple[live.Notice, asyncio.Future[str]]] = {}


def _drawn(notice: live.Notice, actor: Actor) -> asyncio.Future[str]:
    """Once for all who have the same sectors."""
    key = (id(notice), actor.sectors)
    if key not in _drawings:
        _drawings[key] = (notice, spawn(_with_html(notice, replace(actor, member=None))))
        asyncio.get_running_loop().call_later(KEEP_DRAWINGS_SECONDS, _drawings.pop, key)
    return _drawings[key][1]


async def _with_html(notice: live.Notice, actor: Actor) -> str:
    try:
        drawn = await aside(drawn_card, actor, _call_on_a_card(notice))
    except Exception:
        log.exception("A card could not be drawn, so pages will load it in their turn")
        drawn = {}
    return jsontext.dumps(notice | drawn)


def _call_on_a_card(notice: live.Notice) -> str:
    if "approval" in notice:
        return str(notice["approval"]["call"])
    return str(notice["id"]) if notice.get("approval_id") else ""


def _conversation_in(notice: live.Notice) -> str | None:
    if notice["type"] == "conversation.updated":
        return str(notice["id"])
    conversation_id: str | None = notice.get("approval", notice).get("conversation_id")
    return conversation_id
