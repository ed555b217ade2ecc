"""/livez, /healthz and /metrics."""

import asyncio
import hmac
from collections.abc import Awaitable, Callable
from functools import cache
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import Error

from apps.workspaces.models import Workspace
from apps.workspaces.runtime.asgi import DRAINING, Scope, Send, headers_of, send_bytes
from apps.workspaces.runtime.database import unit
from konektor.services import jsontext

if TYPE_CHECKING:
    from redis.asyncio import Redis

DATABASE_SECONDS = 4
REDIS_SECONDS = 0.5


async def liveness(scope: Scope, send: Send) -> None:
    """Asks nothing of the database: restarting this process would not bring that back."""
    await _answer(send, 200, {"status": "ok"})


async def readiness(scope: Scope, send: Send) -> None:
    if DRAINING in scope["state"]:
        await _answer(send, 503, {"status": "draining"})
    elif not await _database_answers():
        await _answer(send, 503, {"status": "database unavailable"})
    elif settings.KONEKTOR_REDIS_URL:
        # Without Redis, work is stored and only delayed, so the process should keep its traffic.
        redis = "ok" if await _redis_answers() else "unavailable"
        await _answer(send, 200, {"status": "ok", "redis": redis})
    else:
        await _answer(send, 200, {"status": "ok"})


async def metrics(scope: Scope, send: Send) -> None:
    if not settings.KONEKTOR_METRICS_TOKEN:
        await not_found(scope, send)
        return
    scheme, _, token = headers_of(scope).get("authorization", "").partition(" ")
    known = hmac.compare_digest(token.strip().encode(), settings.KONEKTOR_METRICS_TOKEN.encode())
    if not known or scheme.lower() != "bearer":
        detail = b"Send KONEKTOR_METRICS_TOKEN as a bearer token."
        await send_bytes(send, 401, detail, [("WWW-Authenticate", "Bearer")], b"text/plain")
        return
    from apps.gateway.operations.gauges import CONTENT_TYPE, scrape

    redis_up = await _redis_answers() if settings.KONEKTOR_REDIS_URL else None
    await send_bytes(send, 200, await scrape(redis_up), content_type=CONTENT_TYPE)


async def not_found(scope: Scope, send: Send) -> None:
    await send_bytes(send, 404, b"Not found.", content_type=b"text/plain")


PROBES: dict[str, Callable[[Scope, Send], Awaitable[None]]] = {
    "/livez": liveness,
    "/healthz": readiness,
    "/metrics": metrics,
}


async def _redis_answers() -> bool:
    from redis.exceptions import RedisError

    try:
        async with asyncio.timeout(REDIS_SECONDS):
            return bool(await _redis().ping())
    except (RedisError, OSError):
        return False


async def _database_answers() -> bool:
    try:
        await asyncio.wait_for(unit(Workspace.objects.exists), DATABASE_SECONDS)
    except (Error, TimeoutError):
        return False
    return True


@cache
def _redis() -> "Redis":
    from redis.asyncio import Redis

    return Redis.from_url(settings.KONEKTOR_REDIS_URL)


async def _answer(send: Send, status: int, body: dict[str, str]) -> None:
    await send_bytes(send, status, jsontext.dump_bytes(body))
