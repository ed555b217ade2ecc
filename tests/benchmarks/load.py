"""Many customers, and many open inboxes, at once."""

import asyncio
import resource
import time
from datetime import datetime

import aiohttp
import orjson
import uvloop

from tests.benchmarks.stage import refund_request, unique
from tests.support.api import WAIT

AT_ONCE = 32
PATIENCE_SECONDS = 600


def turns(stage, texts, status):
    """Each text opens a conversation of its own."""

    async def customer(session, left):
        for text in left:
            await _say(session, stage, text, status)

    async def crowd():
        left = iter(texts)
        async with _session(stage) as session:
            await asyncio.gather(*(customer(session, left) for _ in range(AT_ONCE)))

    _run(crowd())


def card_delays(stage, sockets, cards):
    """Milliseconds from each card's making, before its commit, to each socket; and CPU a card."""
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    for pid in (0, stage.process.pid):
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (most_files, most_files))
    arrivals, cpu = _run(_watch_cards(stage, sockets, cards))
    made = {text: _made_at(text) for text in {text for _, text in arrivals}}
    return [(moment - made[text]) * 1000 for moment, text in arrivals], cpu / cards


async def _watch_cards(stage, sockets, cards):
    arrivals, all_heard = [], asyncio.Event()
    page = {"Cookie": f"sessionid={stage.owner.cookies['sessionid']}", "Origin": stage.url}

    async def listen(socket):
        async for frame in socket:
            if '"approval.created"' in frame.data:
                arrivals.append((time.time(), frame.data))
                if len(arrivals) % sockets == 0:
                    all_heard.set()

    async with _session(stage) as session, asyncio.TaskGroup() as tasks:
        listeners = []
        for _ in range(sockets):  # As a browser does, each offers compression and answers pings.
            socket = await session.ws_connect("/ws/inbox", headers=page, compress=15)
            listeners.append(tasks.create_task(listen(socket)))
        before = stage.cpu()
        for _ in range(cards):
            all_heard.clear()
            await _say(session, stage, refund_request(), "waiting_approval")
            await all_heard.wait()
            await asyncio.sleep(0.1)
        cpu = stage.cpu() - before
        for listener in listeners:
            listener.cancel()
    return arrivals, cpu


def _made_at(text):
    return datetime.fromisoformat(orjson.loads(text)["approval"]["created_at"]).timestamp()


def _session(stage):
    return aiohttp.ClientSession(stage.url, connector=aiohttp.TCPConnector(limit=0))


async def _say(session, stage, text, status):
    body, headers = {"conversation": unique(), "text": text}, WAIT | {"X-API-Key": stage.api.key}
    async with session.post("/api/v1/messages", json=body, headers=headers) as response:
        turn = await response.json()
    assert turn.get("status") == status, turn


def _run(work):
    return uvloop.run(asyncio.wait_for(work, PATIENCE_SECONDS))
