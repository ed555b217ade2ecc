import asyncio
import signal
from argparse import ArgumentParser
from typing import Any

import uvloop
from django.conf import settings
from django.core.management import BaseCommand, CommandError

from apps.workspaces.runtime.lifespan import running
from apps.workspaces.runtime.process import log
from apps.workspaces.runtime.server import make_server, ready_to_serve


class Command(BaseCommand):
    help = "Join a cluster, and run its agents, approved writes and deliveries."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="The address to listen on.")
        parser.add_argument("--port", type=int, help="Serve /livez, /healthz and /metrics here.")

    def handle(self, *, host: str, port: int | None, **_: Any) -> None:
        if not settings.KONEKTOR_REDIS_URL:
            raise CommandError(
                "A worker joins a cluster: set DATABASE_URL and REDIS_URL as for its servers. "
                "On one machine, `konektor serve` does everything."
            )
        with ready_to_serve():
            if port is None:
                uvloop.run(_work())
            else:
                make_server(host, port, settings.KONEKTOR_WORKER_APPLICATION).run()


async def _work() -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with running():
        log.info("The worker is ready")
        await stop.wait()
        log.info("Stopping, once the work under way is done")
