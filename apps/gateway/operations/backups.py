"""A backup is a ZIP file: the database, a manifest, and the generated keys if asked for."""

import tempfile
import zlib
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings
from django.core.management import CommandError
from django.utils import timezone
from pydantic import AwareDatetime, BaseModel

from apps.gateway.operations.sqlite_files import embedded_file, holds_data, opened, put_in_place
from apps.workspaces.rotation import fingerprint

DATABASE = "konektor.sqlite3"
ENCRYPTION_KEYS = "encryption-keys"
SECRET_KEY = "secret-key"
_MANIFEST = "konektor-backup.json"


class Manifest(BaseModel):
    made_at: AwareDatetime
    key_fingerprints: list[str]


def back_up(file: Path, *, with_keys: bool) -> Manifest:
    source = embedded_file()
    if not holds_data(source):
        raise CommandError(f"There is no database at {source}. Check KONEKTOR_HOME.")
    if file.exists():
        raise CommandError(f"{file} exists already. Name a new file.")
    keys = _generated_keys() if with_keys else []
    manifest = Manifest(
        made_at=timezone.now(),
        key_fingerprints=[fingerprint(key) for key in settings.KONEKTOR_ENCRYPTION_KEYS],
    )
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=file.parent) as scratch:
        snapshot, draft = Path(scratch, DATABASE), Path(scratch, "draft.zip")
        _take_snapshot(source, snapshot)
        with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(_MANIFEST, manifest.model_dump_json())
            for part in (snapshot, *keys):
                archive.write(part, part.name)
        put_in_place(draft, file)
    return manifest


def unpack(file: Path, folder: Path) -> Manifest:
    """Reading a member checks its checksum."""
    try:
        with ZipFile(file) as archive:
            manifest = Manifest.model_validate_json(archive.read(_MANIFEST))
            keys = {ENCRYPTION_KEYS, SECRET_KEY} & set(archive.namelist())
            archive.extractall(folder, [DATABASE, *keys])
    except (BadZipFile, KeyError, ValueError, EOFError, NotImplementedError, zlib.error):
        raise CommandError(f"{file} is damaged, or was not made by `konektor backup`.") from None
    with opened(folder / DATABASE) as database:
        if database.execute("PRAGMA integrity_check").fetchone() != ("ok",):
            raise CommandError(f"The database in {file} is damaged. Use an earlier backup.")
    return manifest


def keys_in(folder: Path) -> list[str]:
    file = folder / ENCRYPTION_KEYS
    return file.read_text().replace(",", " ").split() if file.exists() else []


def keys_are_generated() -> bool:
    """Whether those in use are the home's own, rather than the environment's."""
    return keys_in(settings.KONEKTOR_HOME) == settings.KONEKTOR_ENCRYPTION_KEYS


def _generated_keys() -> list[Path]:
    if not keys_are_generated():
        raise CommandError(
            "The keys come from KONEKTOR_ENCRYPTION_KEYS, so they are yours to keep. Leave out "
            "--with-keys."
        )
    files = [settings.KONEKTOR_HOME / name for name in (ENCRYPTION_KEYS, SECRET_KEY)]
    return [file for file in files if file.exists()]


def _take_snapshot(source: Path, snapshot: Path) -> None:
    with opened(source) as database:
        # One read transaction, which holds up no writer. It leaves out what has been erased.
        database.execute("VACUUM INTO ?", [str(snapshot)])
    with opened(snapshot) as database:
        database.execute("PRAGMA secure_delete = ON")
        database.execute("DELETE FROM django_session")  # Each would sign in whoever reads it.
