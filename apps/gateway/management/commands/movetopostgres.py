from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from apps.gateway.management.base import DataCommand
from apps.gateway.operations.backups import DATABASE
from apps.gateway.operations.moving import move


class Command(DataCommand):
    help = "Move the embedded database into the empty PostgreSQL database at DATABASE_URL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--from",
            dest="file",
            type=Path,
            default=settings.KONEKTOR_HOME / DATABASE,
            help="The SQLite file, if it is not the one in KONEKTOR_HOME.",
        )

    def handle(self, *, file: Path, **_: Any) -> None:
        counts, folder = move(file)
        for table, count in counts.items():
            if count:
                self.stdout.write(f"{count:>12,}  {table}")
        self.stdout.write(
            f"Moved {sum(counts.values()):,} rows, and the counts of all {len(counts)} tables "
            f"agree. The SQLite file is now in {folder}.\n"
            "Start Konektor with this DATABASE_URL and the same keys."
        )
