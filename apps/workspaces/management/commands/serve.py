from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from apps.workspaces.runtime.process import process
from apps.workspaces.runtime.server import make_server, ready_to_serve


class Command(BaseCommand):
    help = "Migrate the database, then run the pages, the API and the agent."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="The address to listen on.")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument(
            "--no-worker", action="store_true", help="In a cluster, leave tasks to the workers."
        )

    def handle(self, *, host: str, port: int, no_worker: bool, **_: Any) -> None:
        if no_worker and not settings.KONEKTOR_REDIS_URL:
            raise CommandError("--no-worker needs REDIS_URL, or nothing would answer customers.")
        process.takes_tasks = not no_worker
        with ready_to_serve():
            make_server(host, port).run()
