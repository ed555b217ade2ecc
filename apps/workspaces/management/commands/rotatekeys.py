from argparse import ArgumentParser
from typing import Any

from cryptography.fernet import Fernet
from django.core.management import BaseCommand, CommandError

from apps.workspaces import rotation
from apps.workspaces.runtime.server import migrate


class Command(BaseCommand):
    help = "Encrypt every stored secret again, under the first of KONEKTOR_ENCRYPTION_KEYS."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--new-key", action="store_true", help="Only print a new key.")

    def handle(self, *, new_key: bool, **_: Any) -> None:
        if new_key:
            self.stdout.write(Fernet.generate_key().decode())
            return
        migrate()
        lost = 0
        for column in rotation.columns():
            moved, unreadable = rotation.rotate(column)
            lost += unreadable
            if moved or unreadable:
                self.stdout.write(f"{column}: {moved:,} encrypted again, {unreadable:,} unreadable")
        if lost:
            raise CommandError(f"No key opens {lost:,} of the secrets. {rotation.KEY_FIX}")
        self.stdout.write("Every secret is under the newest key. The older keys can go.")
