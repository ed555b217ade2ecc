from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from apps.gateway.management.base import DataCommand
from apps.gateway.operations.restoring import adopt_restored_database, restore


class Command(DataCommand):
    help = "Put a backup in the embedded database's place. Stop the server first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("file", nargs="?", type=Path, help="Made by `konektor backup`.")
        source.add_argument(
            "--done-elsewhere",
            action="store_true",
            help="After pg_restore or a disk snapshot: only keep open writes from being repeated.",
        )
        parser.add_argument("--force", action="store_true", help="Set existing data aside.")

    def handle(self, *, file: Path | None, force: bool, **_: Any) -> None:
        if file is None:
            doubts = adopt_restored_database()
        else:
            restored = restore(file, force=force)
            doubts, made_at = restored.doubts, restored.manifest.made_at
            self.stdout.write(f"Restored the backup of {made_at:%Y-%m-%d %H:%M} UTC.")
            if restored.replaced:
                self.stdout.write(f"The earlier database is in {restored.replaced}.")
        self.stdout.write(
            f"Writes to settle under “Outcome unknown” in the inbox: {doubts.writes:,}.\n"
            f"Conversations handed to the team: {doubts.conversations:,}.\n"
            "Keys, members and customers' data that were removed after the backup are back. "
            "Remove them again."
        )
