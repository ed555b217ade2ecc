"""The embedded database as a file."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from django.core.management import CommandError
from django.db import connection
from django.utils import timezone


def embedded_file() -> Path:
    if connection.vendor != "sqlite":
        raise CommandError(
            "This is for the embedded database, but DATABASE_URL names PostgreSQL. Use its own "
            "pg_dump and pg_restore, and then `konektor restore --done-elsewhere`."
        )
    return Path(connection.settings_dict["NAME"])


def holds_data(file: Path) -> bool:
    return file.is_file() and file.stat().st_size > 0


def opened(file: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(file, timeout=20, isolation_level=None))


def applied_migrations(database: sqlite3.Connection) -> set[tuple[str, str]]:
    return set(database.execute("SELECT app, name FROM django_migrations"))


def set_aside(file: Path, why: str) -> Path | None:
    """Moves it to a new folder beside it, with its log, which would corrupt a successor."""
    parts = [part for end in ("", "-wal", "-shm") if (part := Path(f"{file}{end}")).exists()]
    if not parts:
        return None
    folder = Path(tempfile.mkdtemp(prefix=f"{why}-{timezone.now():%Y%m%d}-", dir=file.parent))
    for part in parts:
        part.rename(folder / part.name)
    return folder


def put_in_place(draft: Path, file: Path) -> None:
    """Whole or not at all, even after a power cut, and readable by its owner alone."""
    draft.chmod(0o600)
    _sync(draft)
    draft.replace(file)
    _sync(file.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
