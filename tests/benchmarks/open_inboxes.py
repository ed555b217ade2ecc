"""How soon a new card reaches many open inboxes, one of them in a real browser."""

import asyncio
import resource
import shutil
import time
from datetime import datetime

import orjson
from playwright.async_api import async_playwright

from tests.benchmarks import load
from tests.benchmarks.pages import LIVE
from tests.benchmarks.stage import refund_request
from tests.support.api import WAIT

ADDRESS = "/ws/inbox?page=1"
NOTE_WHEN_DRAWN = """() => {
    window.drawn = new Promise((resolve) => new MutationObserver((_, observer) => {
        if (!document.querySelector(".i-card.is-waiting")) return;
        observer.disconnect();
        requestAnimationFrame(() => resolve(Date.now()));
    }).observe(document.body, { childList: true, subtree: true }));
}"""
NONE_WAITS = "() => !document.querySelector('.i-card.is-waiting')"


class Crowd:
    """Sockets that act as pages do: each loads the inbox whenever it is told to."""

    def __init__(self, stage, session, tasks):
        self.session, self.tasks, self.running = session, tasks, []
        self.headers = {"Cookie": f"sessionid={stage.owner.cookies['sessionid']}"}
        self.origin, self.arrivals, self.all_heard = stage.url, [], asyncio.Event()
        self.size, self.card = 0, None

    async def grow(self, size):
        for _ in range(size):  # As a browser does, each offers compression and answers pings.
            socket = await self.session.ws_connect(
                ADDRESS, headers=self.headers, origin=self.origin, compress=15
            )
            self.running.append(self.tasks.create_task(self._listen(socket)))
        self.size += size

    async def _listen(self, socket):
        async for frame in socket:
            if frame.data.startswith('{"type":"resync"'):
                self.running.append(self.tasks.create_task(self._load()))
            elif frame.data.startswith('{"type":"approval.created"'):
                self.arrivals.append(time.time())
                if len(self.arrivals) == self.size:
                    self.card = orjson.loads(frame.data)
                    self.all_heard.set()

    async def _load(self):
        async with self.session.get("/inbox/", headers=self.headers | LIVE) as response:
            response.raise_for_status()
            await response.read()

    async def next_card(self):
        await self.all_heard.wait()
        assert self.card["html"]
        arrivals, self.arrivals = self.arrivals, []
        self.all_heard.clear()
        return self.card["approval"], arrivals

    def leave(self):
        for task in self.running:
            task.cancel()


def card_delays(stage, sockets, cards):
    """Milliseconds from each card's making, before its commit, to each socket and the screen."""
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    for pid in (0, stage.process.pid):
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (most_files, most_files))
    return load.run(_watch_cards(stage, sockets, cards))


async def _watch_cards(stage, sockets, cards):
    to_sockets, to_screen = [], []
    async with (
        async_playwright() as playwright,
        load.session_of(stage) as session,
        asyncio.TaskGroup() as tasks,
    ):
        crowd = Crowd(stage, session, tasks)
        await crowd.grow(sockets)
        page = await _open_page(playwright, stage)
        for _ in range(cards + 1):
            await page.evaluate(NOTE_WHEN_DRAWN)
            await load.say(session, stage, refund_request(), "waiting_approval")
            card, arrivals = await crowd.next_card()
            made = datetime.fromisoformat(card["created_at"]).timestamp()
            to_sockets += [(moment - made) * 1000 for moment in arrivals]
            to_screen.append(await page.evaluate("window.drawn") - made * 1000)
            await _reject(session, stage, card)
            await page.wait_for_function(NONE_WAITS)
            await asyncio.sleep(0.3)
        crowd.leave()
    return to_sockets[sockets:], to_screen[1:]  # The first card loads templates and fonts.


async def _open_page(playwright, stage):
    browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = await browser.new_page()
    cookie = {"name": "sessionid", "value": stage.owner.cookies["sessionid"], "url": stage.url}
    await page.context.add_cookies([cookie])
    await page.goto(f"{stage.url}/inbox/")
    await page.wait_for_selector("#connection[data-state=live]")
    return page


async def _reject(session, stage, card):
    address, headers = f"/api/v1/approvals/{card['id']}/reject", {"X-API-Key": stage.api.key}
    async with session.post(address, json={}, headers=headers | WAIT) as response:
        response.raise_for_status()
