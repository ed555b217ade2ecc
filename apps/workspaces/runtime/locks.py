"""Locks on things that are not rows."""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError
from django.db import DEFAULT_DB_ALIAS, connection, connections

_ALONE = (
    "another Konektor is already running on this database. Stop it first. To run several "
    "processes, give all of them the same DATABASE_URL (PostgreSQL) and REDIS_URL."
)
_OTHER_KEY = (
    "a running process of this cluster has another KONEKTOR_SECRET_KEY, so people would be signed "
    "out at random. Give all of them the same one. To change it, stop them all first."
)


def take_turns(*name: object) -> bool:
    """Until the transaction ends. False on SQLite, where all transactions take turns anyway."""
    if connection.vendor == "sqlite":
        return False
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_number(name)])
    return True


@contextmanager
def migrating() -> Iterator[None]:
    with _held("migrate", wait=True):
        yield


@contextmanager
def serving() -> Iterator[None]:
    """Without Redis, a second process would miss the first one's notices and limits."""
    with _held("serve", shared=bool(settings.KONEKTOR_REDIS_URL)) as got:
        if not got:
            raise ImproperlyConfigured(_ALONE)
        with _one_secret_key() if settings.KONEKTOR_REDIS_URL else nullcontext():
            yield


@contextmanager
def _one_secret_key() -> Iterator[None]:
    """Each process holds a lock that is named after its key, and looks for a different one."""
    kind, ours = (_number((name,)) % 2**31 for name in ("secret key", settings.SECRET_KEY))
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as own:
        with own.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock_shared(%s::int, %s::int)", [kind, ours])
            cursor.execute(
                "SELECT 1 FROM pg_locks JOIN pg_database ON pg_database.oid = database"
                " WHERE datname = current_database() AND locktype = 'advisory'"
                " AND objsubid = 2 AND classid = %s::oid AND objid <> %s::oid",
                [kind, ours],
            )
            if cursor.fetchone():
                raise ImproperlyConfigured(_OTHER_KEY)
        yield


@contextmanager
def stopped(sqlite_file: Path | None = None) -> Iterator[None]:
    """No process serves from the database, or from this file, and none can start."""
    with _held("serve", sqlite_file=sqlite_file) as got:
        if not got:
            raise CommandError("Konektor is running on this database. Stop it first.")
        yield


@contextmanager
def _held(
    name: str, *, wait: bool = False, shared: bool = False, sqlite_file: Path | None = None
) -> Iterator[bool]:
    """The operating system or PostgreSQL lets go of it when the process dies."""
    if sqlite_file or connection.vendor == "sqlite":
        database = sqlite_file or connection.settings_dict["NAME"]
        with Path(f"{database}.{name}.lock").open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                got = True
            except BlockingIOError:
                got = False
            yield got
        return
    function = f"pg_{'' if wait else 'try_'}advisory_lock{'_shared' if shared else ''}"
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as own:
        with own.cursor() as cursor:
            cursor.execute("SET lock_timeout = 0")
            cursor.execute(f"SELECT {function}(%s)", [_number((name,))])
            got = cursor.fetchone() != (False,)
        yield got


def _number(name: tuple[object, ...]) -> int:
    return int.from_bytes(hashlib.sha256(repr(name).encode()).digest()[:8], signed=True)
