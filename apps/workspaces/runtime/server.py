import fcntl

import uvicorn
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor


def migrate() -> None:
    with (settings.KONEKTOR_HOME / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0)
    connection.close()


def make_server(host: str, port: int) -> uvicorn.Server:
    config = uvicorn.Config(
        ":".join(settings.ASGI_APPLICATION.rsplit(".", 1)),
        host=host,
        port=port,
        lifespan="on",
        interface="asgi3",
        log_config=None,
        access_log=False,  # A path can hold a customer's id.
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=10,
        ws_max_size=65_536,
    )
    return uvicorn.Server(config)
