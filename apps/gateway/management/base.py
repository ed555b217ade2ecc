import sqlite3
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError


class DataCommand(BaseCommand):
    """A missing folder, a full disk or a database that is down gets one line, not a traceback."""

    requires_system_checks = []

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except (OSError, sqlite3.Error, DatabaseError) as error:
            raise CommandError(f"It could not be done: {error}") from error
