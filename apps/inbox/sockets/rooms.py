"""What open inbox pages are told. The work is done once for all pages that may see the same.

Loading a page costs as much as several turns, so a thousand cannot all load after each notice.
A card is drawn once and sent to every page. A page loads at once for the conversation that it
shows, and for anything else it waits its turn.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from uuid import UUID

from apps.inbox.notices import RIGHTS_CHANGED, call_on_a_card, conversation_in, sector_of
from apps.inbox.pages.cards import Drawn, drawn_card
from apps.workspaces.access import Actor
from apps.workspaces.runtime import live
from apps.workspaces.runtime.database import aside
from apps.workspaces.runtime.process import log
from konektor.services import jsontext

LOADS_A_SECOND = 10
AGES_SECONDS = 60  # Even a quiet page says how old things are.
LONGEST_QUEUE_TO_DRAW_FOR = 10  # Beyond it, cards come faster than anyone reads them.

_LOAD = jsontext.dumps(live.RESYNC)


@dataclass(eq=False, slots=True)
class Page:
    member_id: str
    enqueue: Callable[[live.Notice | str], None]
    watched: str = ""  # The id of the conversation that it shows.
    changes_seen: int = 0


class Room:
    """The pages of one workspace whose members have the same sectors."""

    def __init__(self, actor: Actor) -> None:
        self._viewer = replace(actor, member=None)
        self._notices: asyncio.Queue[live.Notice] = asyncio.Queue()
        self._changes = 0
        self.pages: OrderedDict[Page, None] = OrderedDict()  # The longest untold first.
        self.cleanup = ExitStack()
        self.cleanup.enter_context(live.following(actor.workspace.pk, self._notices.put_nowait))
        for work in (self._forward(), self._keep_ages_fresh()):
            self.cleanup.callback(asyncio.create_task(work).cancel)

    def add(self, page: Page) -> None:
        page.changes_seen = self._changes  # It loads as it connects.
        self.pages[page] = None

    def let_one_load(self) -> bool:
        first = next(iter(self.pages), None)
        if first is None or first.changes_seen == self._changes:
            return False
        self._let_load(first)
        return True

    def _let_load(self, page: Page) -> None:
        page.changes_seen = self._changes
        self.pages.move_to_end(page)
        page.enqueue(_LOAD)

    async def _forward(self) -> None:
        while True:
            notice = await self._notices.get()
            if notice["type"] == RIGHTS_CHANGED:
                for page in self.pages:
                    page.enqueue(notice)  # Each checks its own before it sends anything more.
            elif not self._viewer.covers(sector_of(notice)):
                continue
            elif call_id := call_on_a_card(notice):
                await self._send_card(notice, call_id)
            self._changed(conversation_in(notice))

    def _changed(self, conversation_id: str | None = None) -> None:
        self._changes += 1
        for page in [page for page in self.pages if page.watched == conversation_id]:
            self._let_load(page)
        _line.join(self)

    async def _keep_ages_fresh(self) -> None:
        while True:
            await asyncio.sleep(AGES_SECONDS)
            self._changed()

    async def _send_card(self, notice: live.Notice, call_id: str) -> None:
        _line.give_way()
        plain = drawn = jsontext.dumps(notice)
        approvers: list[str] = []  # Whoever has said yes sees the card differently.
        if card := await self._drawn(call_id):
            drawn = jsontext.dumps(notice | {"html": card.html, "waiting": card.waiting})
            approvers = card.approvers
        for page in self.pages:
            page.enqueue(plain if page.watched or page.member_id in approvers else drawn)

    async def _drawn(self, call_id: str) -> Drawn | None:
        is_wanted = any(not page.watched for page in self.pages)
        if not is_wanted or self._notices.qsize() > LONGEST_QUEUE_TO_DRAW_FOR:
            return None
        try:
            return await aside(drawn_card, self._viewer, call_id)
        except Exception:
            log.exception("A card could not be drawn, so pages will load it in their turn")
            return None


class _Line:
    """Rooms with pages that are out of date. They take turns, so a large one delays only itself."""

    def __init__(self) -> None:
        self._waiting: dict[Room, None] = {}
        self._next: asyncio.Handle | None = None
        self._gave_way = False

    def join(self, room: Room) -> None:
        self._waiting[room] = None
        self._next = self._next or asyncio.get_running_loop().call_soon(self._serve)

    def give_way(self) -> None:
        """To a card that is going out. Only once a turn, or many cards would stop the line."""
        if self._next and not self._gave_way:
            self._next.cancel()
            self._rest()
            self._gave_way = True

    def _rest(self) -> None:
        self._next = asyncio.get_running_loop().call_later(1 / LOADS_A_SECOND, self._serve)

    def _serve(self) -> None:
        self._next, self._gave_way = None, False
        while self._waiting and not self._next:
            room = next(iter(self._waiting))
            del self._waiting[room]
            if room.let_one_load():
                self._waiting[room] = None
                self._rest()


_line = _Line()
_rooms: dict[tuple[UUID, tuple[str, ...]], Room] = {}


@contextmanager
def in_its_room(page: Page, actor: Actor) -> Iterator[None]:
    key = (actor.workspace.pk, actor.sectors)
    room = _rooms[key] = _rooms.get(key) or Room(actor)
    room.add(page)
    try:
        yield
    finally:
        del room.pages[page]
        if not room.pages:
            _rooms.pop(key).cleanup.close()
