import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socket import socket

import uvicorn
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from apps.workspaces.rotation import check_keys
from apps.workspaces.runtime import capacity, locks
from apps.workspaces.runtime.asgi import DRAINING
from apps.workspaces.runtime.process import log

LAST_WAIT_SECONDS = 5


def migrate() -> None:
    try:
        with locks.migrating():
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", interactive=False, verbosity=0)
    except OperationalError as error:
        raise ImproperlyConfigured(f"the database cannot be used: {error}") from None
    connection.close()


@contextmanager
def ready_to_serve() -> Iterator[None]:
    """Refuses a set-up that would be silently wrong."""
    migrate()
    with locks.serving():
        check_keys()
        connection.close()
        with suppress(KeyboardInterrupt):  # Uvicorn raises Ctrl-C again once it has stopped.
            yield


class _Server(uvicorn.Server):
    async def startup(self, sockets: list[socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            log.info("Ready at %s", settings.KONEKTOR_URL)

    async def shutdown(self, sockets: list[socket] | None = None) -> None:
        """A long poll gets its usual answer, rather than a 500 when uvicorn's patience ends."""
        self.lifespan.state[DRAINING] = True
        last_wait = settings.KONEKTOR_STOP_DELAY + LAST_WAIT_SECONDS
        asyncio.get_running_loop().call_later(last_wait, capacity.end_waits)
        await super().shutdown(sockets)


def make_server(host: str, port: int, application: str = "") -> uvicorn.Server:
    config = uvicorn.Config(
        ":".join((application or settings.ASGI_APPLICATION).rsplit(".", 1)),
        host=host,
        port=port,
        lifespan="on",
        interface="asgi3",
        log_config=None,
        access_log=False,  # A path can hold a customer's id.
        server_header=False,
        forwarded_allow_ips=settings.KONEKTOR_TRUSTED_PROXIES,
        timeout_keep_alive=75,
        timeout_lame_duck=settings.KONEKTOR_STOP_DELAY,
        timeout_graceful_shutdown=10,
        ws_per_message_deflate=False,  # Notices are small, and it costs each socket CPU and memory.
        ws_max_size=65_536,
    )
    return _Server(config)
