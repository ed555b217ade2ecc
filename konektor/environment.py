"""Reads the operator's settings, and refuses the ones that would be silently wrong."""

import hashlib
import ipaddress
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from email.utils import parseaddr
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import environ
from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured

from konektor.services.limits import Limits

env = environ.Env()

_SQLITE = "django.db.backends.sqlite3"
_DATABASE_OPTIONS: dict[str, dict[str, Any]] = {
    _SQLITE: {
        # Writers queue at BEGIN, so a transaction never acts on rows that have since changed.
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "cached_statements": 512,
        # Without temp_store, each savepoint's journal would spill into a file.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; "
        "PRAGMA temp_store=MEMORY; PRAGMA wal_autocheckpoint=4000",
    },
    "django.db.backends.postgresql": {
        "connect_timeout": 5,
        # A process that freezes inside a transaction must not keep its locks from the others.
        "options": "-c idle_in_transaction_session_timeout=10s -c lock_timeout=20s",
    },
}

_PUBLIC_URL = re.compile(
    r"(?P<origin>(?P<scheme>https?)://([a-z0-9._-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?)/*"
)
_SHORTEST_TOKEN = 16
_MAIL_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}


def home() -> Path:
    folder = Path(env.str("KONEKTOR_HOME", "") or "~/.konektor").expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"KONEKTOR_HOME cannot be made: {error}") from error
    return folder


def public_url() -> SplitResult:
    text = env.str("KONEKTOR_URL", "").strip() or "http://127.0.0.1:8000"
    found = _PUBLIC_URL.fullmatch(text.lower())
    if found is None:
        raise ImproperlyConfigured("KONEKTOR_URL must look like https://support.example.com")
    # A browser leaves the usual port out of the origin that we compare this with.
    usual = ":443" if found["scheme"] == "https" else ":80"
    return urlsplit(found["origin"].removesuffix(usual))


def database(folder: Path) -> dict[str, Any]:
    text = env.str("DATABASE_URL", "").strip()
    chosen: dict[str, Any] = (
        {"ENGINE": _SQLITE, "NAME": folder / "konektor.sqlite3"} if not text else {}
    )
    with suppress(ValueError):
        if text.partition("://")[0] in env.DB_SCHEMES:
            chosen = env.db_url_config(text)
    if chosen.get("ENGINE") not in _DATABASE_OPTIONS:
        raise ImproperlyConfigured("DATABASE_URL must look like postgres://user:password@host/name")
    return chosen | {"OPTIONS": _DATABASE_OPTIONS[chosen["ENGINE"]] | chosen.get("OPTIONS", {})}


def redis_url(database: dict[str, Any]) -> str:
    """With it, this process is one of several, which must all agree on the data and the keys."""
    url: str = env.str("REDIS_URL", "").strip()
    if not url:
        return ""
    if not url.startswith(("redis://", "rediss://", "unix://")):
        raise ImproperlyConfigured("REDIS_URL must look like redis://host:6379/0")
    if database["ENGINE"] == _SQLITE:
        raise ImproperlyConfigured(
            "REDIS_URL is set, but the database is SQLite, which other machines cannot share. "
            "Set DATABASE_URL to PostgreSQL, or leave REDIS_URL out."
        )
    for name in ("KONEKTOR_ENCRYPTION_KEYS", "KONEKTOR_SECRET_KEY"):
        if not env.str(name, "").strip():
            raise ImproperlyConfigured(
                f"{name} is missing. With REDIS_URL, set it to the same value for every process: "
                "each would otherwise make up its own. `konektor rotatekeys --new-key`, run "
                "without REDIS_URL, prints a value that suits either."
            )
    return url


def number(variable: str, *, default: int, least: int) -> int:
    text = env.str(variable, "").strip() or str(default)
    if not text.isdecimal() or int(text) < least:
        raise ImproperlyConfigured(f"{variable} must be a number of {least} or more.")
    return int(text)


def choice(variable: str, default: str, *others: str) -> str:
    text: str = env.str(variable, "").strip().lower() or default
    if text not in (default, *others):
        raise ImproperlyConfigured(f"{variable} must be {' or '.join((default, *others))}.")
    return text


def trusted_proxies() -> list[str]:
    """The server would take a slip for a host name, and silently trust nobody."""
    entries = _items(env.str("KONEKTOR_TRUSTED_PROXIES", "")) or ["127.0.0.1", "::1"]
    if entries == ["none"]:
        return []
    try:
        return [str(ipaddress.ip_network(entry, strict=False)) for entry in entries]
    except ValueError:
        raise ImproperlyConfigured(
            "KONEKTOR_TRUSTED_PROXIES must hold addresses or networks, such as "
            "10.0.0.5,172.18.0.0/16, or be none."
        ) from None


def metrics_token() -> str:
    token: str = env.str("KONEKTOR_METRICS_TOKEN", "").strip()
    if token and not re.fullmatch(rf"[!-~]{{{_SHORTEST_TOKEN},}}", token):
        raise ImproperlyConfigured(
            f"KONEKTOR_METRICS_TOKEN must be {_SHORTEST_TOKEN} or more ASCII characters, without "
            "spaces. `openssl rand -hex 16` prints one."
        )
    return token


def wants_traces() -> bool:
    endpoint = env.str("OTEL_EXPORTER_OTLP_ENDPOINT", "").strip()
    if not endpoint:
        return False
    if not endpoint.startswith(("http://", "https://")):
        raise ImproperlyConfigured("OTEL_EXPORTER_OTLP_ENDPOINT must look like http://host:4318")
    choice("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf")
    try:
        version("opentelemetry-exporter-otlp-proto-http")
    except PackageNotFoundError:
        raise ImproperlyConfigured(
            "OTEL_EXPORTER_OTLP_ENDPOINT is set, but the extra for traces is not installed. In "
            "Konektor's folder, run `pip install -c requirements/dev.txt '.[traces]'`, or leave "
            "the variable out."
        ) from None
    return True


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


def mail() -> dict[str, Any]:
    """Django's EMAIL_ settings. EMAIL_HOST is empty when no mail can be sent."""
    text = env.str("EMAIL_URL", "").strip()
    if not text:
        return {"EMAIL_HOST": ""}
    wrong = ImproperlyConfigured("EMAIL_URL must look like smtp+tls://user:password@host:587")
    try:
        url = urlsplit(text)
        port = url.port or _MAIL_PORTS[url.scheme]
    except (KeyError, ValueError):
        raise wrong from None
    if url.scheme not in _MAIL_PORTS or not url.hostname:
        raise wrong
    return {
        "EMAIL_HOST": url.hostname,
        "EMAIL_PORT": port,
        "EMAIL_HOST_USER": unquote(url.username or ""),
        "EMAIL_HOST_PASSWORD": unquote(url.password or ""),
        "EMAIL_USE_TLS": url.scheme == "smtp+tls",
        "EMAIL_USE_SSL": url.scheme == "smtp+ssl",
    }


def sender(host: str) -> str:
    text: str = env.str("KONEKTOR_FROM_EMAIL", "").strip()
    if text and "@" not in parseaddr(text)[1]:
        raise ImproperlyConfigured("KONEKTOR_FROM_EMAIL must look like support@example.com")
    return text or f"Konektor <konektor@{host}>"


def openid_provider() -> dict[str, Any] | None:
    """The provider as django-allauth describes one, if the operator named it."""
    names = ["KONEKTOR_OIDC_ISSUER", "KONEKTOR_OIDC_CLIENT_ID", "KONEKTOR_OIDC_CLIENT_SECRET"]
    issuer, client_id, secret = values = [env.str(name, "").strip() for name in names]
    if not any(values):
        return None
    if not all(values):
        raise ImproperlyConfigured(f"OpenID Connect needs all of {', '.join(names)}.")
    if not re.match(r"https://|http://(localhost|127\.0\.0\.1)(:\d+)?(/|$)", issuer):
        raise ImproperlyConfigured("KONEKTOR_OIDC_ISSUER must look like https://id.example.com")
    return {
        # Two issuers may give the same id to different people.
        "provider_id": hashlib.sha256(issuer.rstrip("/").encode()).hexdigest()[:16],
        "name": env.str("KONEKTOR_OIDC_NAME", "").strip() or "single sign-on",
        "client_id": client_id,
        "secret": secret,
        "settings": {
            "server_url": issuer.rstrip("/"),
            "oauth_pkce_enabled": True,
            "verified_email": env.bool("KONEKTOR_OIDC_TRUST_EMAIL", False),
        },
    }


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
