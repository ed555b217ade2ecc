from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from apps.gateway.management.base import DataCommand
from apps.gateway.operations.backups import back_up


class Command(DataCommand):
    help = "Write the embedded database to a file. The server may go on running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="A new file, such as konektor.zip.")
        parser.add_argument(
            "--with-keys",
            action="store_true",
            help="Add the generated keys. Whoever has the file can then read every secret.",
        )

    def handle(self, *, file: Path, with_keys: bool, **_: Any) -> None:
        manifest = back_up(file, with_keys=with_keys)
        self.stdout.write(f"Wrote {file} ({file.stat().st_size:,} bytes).")
        if with_keys:
            self.stdout.write("It holds the keys: whoever has it can read every secret.")
        else:
            self.stdout.write(
                "It holds no keys, and cannot be restored without them. Keep a copy of "
                "KONEKTOR_ENCRYPTION_KEYS or, if that is not set, of the file encryption-keys in "
                f"KONEKTOR_HOME (fingerprints: {', '.join(manifest.key_fingerprints)})."
            )
