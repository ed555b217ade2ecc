"""Reads the operator's settings, and refuses the ones that would be silently wrong."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

import environ
from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured

from konektor.services.limits import Limits

env = environ.Env()


def home() -> Path:
    folder = Path(env.str("KONEKTOR_HOME", "") or "~/.konektor").expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"KONEKTOR_HOME cannot be made: {error}") from error
    return folder


def public_url() -> SplitResult:
    text = env.str("KONEKTOR_URL", "").strip() or "http://127.0.0.1:8000"
    url = urlsplit(text.lower().rstrip("/"))
    if url.scheme not in ("http", "https") or not url.hostname or url.path:
        raise ImproperlyConfigured("KONEKTOR_URL must look like https://support.example.com")
    return url


def kept(path: Path, generate: Callable[[], str]) -> str:
    """Made once, readable by its owner alone, and whole even if two processes start at once."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            print(generate(), file=draft, flush=True)
            os.fsync(draft.fileno())
            try:
                os.link(draft.name, path)
            except FileExistsError:
                return path.read_text().strip()
    return path.read_text().strip()


def encryption_keys(folder: Path) -> list[str]:
    keys = _items(env.str("KONEKTOR_ENCRYPTION_KEYS", "")) or _items(
        kept(folder / "encryption-keys", lambda: Fernet.generate_key().decode())
    )
    try:
        for key in keys:
            Fernet(key)
    except ValueError as error:
        raise ImproperlyConfigured(
            "KONEKTOR_ENCRYPTION_KEYS must hold Fernet keys, newest first, with commas between."
        ) from error
    return keys


def listed_hosts() -> set[str]:
    entries = {entry.lower() for entry in _items(env.str("KONEKTOR_EGRESS_ALLOW", ""))}
    for entry in entries:
        host, _, port = entry.rpartition(":")
        if not host or not port.isdecimal() or "/" in host:
            raise ImproperlyConfigured(f"KONEKTOR_EGRESS_ALLOW: write {entry!r} as host:port.")
    return entries


def ca_file() -> str | None:
    path: str = env.str("KONEKTOR_CA_FILE", "")
    if path and not Path(path).is_file():
        raise ImproperlyConfigured(f"KONEKTOR_CA_FILE: there is no file at {path}.")
    return path or None


def limits(variable: str) -> dict[str, int]:
    known = [field.name for field in fields(Limits)]
    values = {}
    for item in _items(env.str(variable, "")):
        name, _, value = (part.strip() for part in item.partition("="))
        if name not in known or not value.isdecimal() or int(value) < 1:
            raise ImproperlyConfigured(
                f"{variable}: write {item!r} as name=number, with a number of 1 or more. "
                f"The names are {', '.join(known)}."
            )
        values[name] = int(value)
    return values


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
