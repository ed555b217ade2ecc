"""What the request id and the spans cost with nothing configured, and with metrics on.

.venv/bin/python -m tests.benchmarks.operations
"""

import asyncio
import contextvars
import os
import time

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"

import django

django.setup()

from apps.gateway.operations.counts import counted  # noqa: E402
from apps.gateway.operations.front import operated  # noqa: E402
from apps.workspaces.runtime.trail import carried, fresh_context, span, watchers  # noqa: E402

ROUNDS = 5_000
UNITS, COMMIT_HOOKS = 6, 6  # About what a turn has.
SCOPE = {
    "type": "http",
    "method": "POST",
    "path": "/api/v1/messages",
    "client": ("127.0.0.1", 1),
    "headers": [(b"header-%d" % number, b"value") for number in range(10)],
}


async def ignore(message):
    pass


async def request(scope, receive, send):
    await send({"type": "http.response.start", "status": 200, "headers": SCOPE["headers"][:4]})
    await send({"type": "http.response.body", "body": b""})


async def plain_turn(scope, receive, send):
    for _ in range(COMMIT_HOOKS):
        contextvars.Context()
    await request(scope, receive, send)


async def watched_turn(scope, receive, send):
    for _ in range(UNITS):
        carried(int)()
    for _ in range(COMMIT_HOOKS):
        fresh_context()
    for kind in ("run", "model call", "tool call", "model call"):
        with span(kind, model="m"):
            pass
    await request(scope, receive, send)


async def microseconds(application):
    """CPU time, in the best of five runs."""
    runs = []
    for _ in range(5):
        started = time.process_time()
        for _ in range(ROUNDS):
            await application(SCOPE, None, ignore)
        runs.append(1e6 * (time.process_time() - started) / ROUNDS)
    return min(runs)


async def report(title):
    for name, before, after in [("request", request, request), ("turn", plain_turn, watched_turn)]:
        added = await microseconds(operated(after)) - await microseconds(before)
        print(f"{title}: {added:.1f} microseconds more for a {name}")


if __name__ == "__main__":
    asyncio.run(report("Nothing configured"))
    watchers.append(counted)
    asyncio.run(report("With metrics"))
