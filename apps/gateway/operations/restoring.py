"""A backup is checked and made safe beside the database, and only then takes its place."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from apps.gateway.operations import backups
from apps.gateway.operations.backups import DATABASE, ENCRYPTION_KEYS, SECRET_KEY, Manifest
from apps.gateway.operations.doubts import Doubts, put_open_work_in_doubt
from apps.gateway.operations.sqlite_files import embedded_file, holds_data, put_in_place, set_aside
from apps.workspaces.rotation import check_keys
from apps.workspaces.runtime import locks
from apps.workspaces.runtime.server import migrate


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    doubts: Doubts
    replaced: Path | None  # Where the database that was there before is now.


def restore(file: Path, *, force: bool) -> Restored:
    target = embedded_file()
    with (
        locks.stopped(),
        tempfile.TemporaryDirectory(prefix=".restore-", dir=target.parent) as scratch,
    ):
        had_data, folder = holds_data(target), Path(scratch)
        if had_data and not force:
            raise CommandError(f"{target} holds data. Add --force to set it aside and replace it.")
        manifest = backups.unpack(file, folder)
        key_files = _take_up_keys(folder, had_data=had_data)
        with _connected_to(folder / DATABASE):
            _bring_up_to_date(manifest)
            doubts = put_open_work_in_doubt()
        for key_file in key_files:
            put_in_place(key_file, settings.KONEKTOR_HOME / key_file.name)
        replaced = set_aside(target, "replaced")
        put_in_place(folder / DATABASE, target)
    return Restored(manifest, doubts, replaced)


def adopt_restored_database() -> Doubts:
    """For one that other tools have put back."""
    with locks.stopped():
        migrate()
        check_keys()
        return put_open_work_in_doubt()


def _take_up_keys(folder: Path, *, had_data: bool) -> list[Path]:
    """Uses the backup's keys from here on, and gives the files to install. None is ever dropped."""
    theirs, ours = backups.keys_in(folder), settings.KONEKTOR_ENCRYPTION_KEYS
    if not theirs or not backups.keys_are_generated():
        return []
    # A home with data may have left the backup's key behind for a reason.
    keys = list(dict.fromkeys([*ours, *theirs] if had_data else [*theirs, *ours]))
    settings.KONEKTOR_ENCRYPTION_KEYS = keys
    (folder / ENCRYPTION_KEYS).write_text(",".join(keys) + "\n")
    names = [ENCRYPTION_KEYS] if had_data else [ENCRYPTION_KEYS, SECRET_KEY]
    return [folder / name for name in names if (folder / name).exists()]


def _bring_up_to_date(manifest: Manifest) -> None:
    loader = MigrationLoader(connection)
    ours = {key for key in loader.applied_migrations if key[0] in loader.migrated_apps}
    if ours - loader.disk_migrations.keys():
        raise CommandError("A newer Konektor made this backup. Upgrade this one first.")
    migrate()
    try:
        check_keys()
    except ImproperlyConfigured:
        raise CommandError(
            "These encryption keys do not open the backup. Put those that it was made under "
            f"(fingerprints: {', '.join(manifest.key_fingerprints)}) into KONEKTOR_ENCRYPTION_KEYS "
            f"or, if that is not set, into {settings.KONEKTOR_HOME / ENCRYPTION_KEYS}."
        ) from None


@contextmanager
def _connected_to(file: Path) -> Iterator[None]:
    usual = connection.settings_dict["NAME"]
    connection.close()
    connection.settings_dict["NAME"] = file
    try:
        yield
    finally:
        connection.close()  # Which also folds the write-ahead log into the file.
        connection.settings_dict["NAME"] = usual
