"""Copies the embedded database into PostgreSQL, in one transaction.

Values go as SQLite stores them, which PostgreSQL's COPY can read: nothing is decrypted.
"""

import sqlite3
from itertools import chain, islice
from pathlib import Path

import psycopg
from django.apps import apps
from django.core.management import CommandError
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader

from apps.gateway.operations.sqlite_files import applied_migrations, holds_data, opened, set_aside
from apps.workspaces.models import User, Workspace
from apps.workspaces.rotation import check_keys
from apps.workspaces.runtime import locks
from apps.workspaces.runtime.server import migrate

BATCH = 1_000

_quoted = connection.ops.quote_name


def move(file: Path) -> tuple[dict[str, int], Path | None]:
    """Gives the rows of each table, and where the SQLite file is now."""
    if connection.vendor != "postgresql":
        raise CommandError("Set DATABASE_URL to the empty PostgreSQL database to move into.")
    if not holds_data(file):
        raise CommandError(f"There is no database at {file}. Check KONEKTOR_HOME, or give --from.")
    with locks.stopped(file), locks.stopped():
        with opened(file) as source:
            _check_version(source)
            _check_is_ours(source)
            migrate()
            counts = _copy_everything(source)
        # Served again, the file would offer the same cards, and each could be sent twice.
        return counts, set_aside(file, "moved")


def _check_version(source: sqlite3.Connection) -> None:
    if applied_migrations(source) != MigrationLoader(None).disk_migrations.keys():
        raise CommandError(
            "The SQLite database was last used with another version or other settings. Start this "
            "Konektor on it once, without DATABASE_URL and with the same KONEKTOR_OIDC_ variables."
        )


def _check_is_ours(source: sqlite3.Connection) -> None:
    known = {name for (name,) in source.execute("SELECT name FROM sqlite_master")}
    present = set(connection.introspection.table_names())
    used = any(m._meta.db_table in present and m.objects.exists() for m in (Workspace, User))
    if used or present - known:
        raise CommandError("The PostgreSQL database is not empty. Create a new one for Konektor.")


@transaction.atomic
def _copy_everything(source: sqlite3.Connection) -> dict[str, int]:
    tables = sorted(set(connection.introspection.table_names()) - {"django_migrations"})
    models = list(apps.get_models(include_auto_created=True))
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        cursor.execute(f"TRUNCATE {', '.join(map(_quoted, tables))}")  # What migrating put there.
        counts = {table: _copy(source, table) for table in tables}
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
        connection.check_constraints()
        cursor.execute(f"ANALYZE {', '.join(map(_quoted, tables))}")
    check_keys()
    return counts


def _copy(source: sqlite3.Connection, table: str) -> int:
    rows = source.execute(f"SELECT * FROM {_quoted(table)}")
    columns = ", ".join(_quoted(column[0]) for column in rows.description)
    counting = f"SELECT count(*) FROM {_quoted(table)}"
    try:
        with connection.connection.cursor() as cursor:
            for first in rows:  # Streamed, since a row may hold an attachment.
                with cursor.copy(f"COPY {_quoted(table)} ({columns}) FROM STDIN") as copy:
                    for row in chain([first], islice(rows, BATCH - 1)):
                        copy.write_row(row)
            arrived: int = cursor.execute(counting).fetchone()[0]
    except psycopg.Error as error:
        why = error.diag.message_primary or error  # Its details would quote the row.
        raise CommandError(f"Nothing was moved. PostgreSQL refused {table}: {why}") from None
    if (arrived,) != source.execute(counting).fetchone():
        raise CommandError(f"Nothing was moved, because {table} changed while it was copied.")
    return arrived
