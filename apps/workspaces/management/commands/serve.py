from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand
from django.db import connection

from apps.workspaces.rotation import check_keys
from apps.workspaces.runtime.server import make_server, migrate


class Command(BaseCommand):
    help = "Migrate the database, then run the pages, the API and the agent."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="The address to listen on.")
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *, host: str, port: int, **_: Any) -> None:
        migrate()
        check_keys()
        connection.close()
        make_server(host, port).run()
