"""Many customers at once."""

import asyncio

import aiohttp
import uvloop

from tests.benchmarks.stage import unique
from tests.support.api import WAIT

AT_ONCE = 32
PATIENCE_SECONDS = 600


def turns(stage, texts, status):
    """Each text opens a conversation of its own."""

    async def customer(session, left):
        for text in left:
            await say(session, stage, text, status)

    async def crowd():
        left = iter(texts)
        async with session_of(stage) as session:
            await asyncio.gather(*(customer(session, left) for _ in range(AT_ONCE)))

    run(crowd())


def session_of(stage):
    return aiohttp.ClientSession(stage.url, connector=aiohttp.TCPConnector(limit=0))


async def say(session, stage, text, status):
    body, headers = {"conversation": unique(), "text": text}, WAIT | {"X-API-Key": stage.api.key}
    async with session.post("/api/v1/messages", json=body, headers=headers) as response:
        turn = await response.json()
    assert turn.get("status") == status, turn


def run(work):
    return uvloop.run(asyncio.wait_for(work, PATIENCE_SECONDS))
