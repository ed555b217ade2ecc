"""The demo's folder, ports and environment: all that is settled before Django starts."""

import fcntl
import os
import secrets
import socket
import ssl
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import trustme

from konektor import environment
from konektor.services.net.egress import host_and_port, parse_url

LOOPBACK = "127.0.0.1"
_REAL_SETTINGS = ("DATABASE_URL", "REDIS_URL", "KONEKTOR_SECRET_KEY", "KONEKTOR_ENCRYPTION_KEYS")


@dataclass(frozen=True)
class Stage:
    folder: Path
    konektor: socket.socket
    shop: socket.socket
    stand_in: socket.socket
    storefront: socket.socket
    shop_tls: ssl.SSLContext

    @property
    def shop_url(self) -> str:
        return f"https://{_address(self.shop)}"

    @property
    def storefront_url(self) -> str:
        return f"http://{_address(self.storefront)}"

    @property
    def stand_in_url(self) -> str:
        return f"http://{_address(self.stand_in)}/v1"

    @property
    def shop_token(self) -> str:
        return environment.kept(self.folder / "shop-token", lambda: secrets.token_urlsafe(24))

    @property
    def password(self) -> str:
        return environment.kept(
            self.folder / "password", lambda: "-".join(secrets.token_hex(3) for _ in range(3))
        )


def set_stage(port: int) -> Stage:
    os.environ["KONEKTOR_HOME"] = str(environment.home() / "demo")
    folder = environment.home()
    konektor = _listen(port)
    _claim(folder)
    shop, stand_in = _listen_again(folder / "shop-port"), _listen_again(folder / "stand-in-port")
    storefront = _listen_again(folder / "storefront-port")
    stage = Stage(folder, konektor, shop, stand_in, storefront, _certify(folder / "shop-ca.pem"))
    listed = {*environment.listed_hosts(), _address(shop), _address(stand_in), *_local_model()}
    for name in _REAL_SETTINGS:
        os.environ.pop(name, None)
    os.environ.update(
        DJANGO_SETTINGS_MODULE="konektor.demo.settings",
        KONEKTOR_URL=f"http://{_address(konektor)}",
        KONEKTOR_CA_FILE=str(folder / "shop-ca.pem"),
        KONEKTOR_EGRESS_ALLOW=",".join(listed),
    )
    return stage


def _address(listener: socket.socket) -> str:
    return f"{LOOPBACK}:{listener.getsockname()[1]}"


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno or 0) if isinstance(error, OSError) else "No such port"
        other = 8002 if port == 8001 else 8001
        sys.exit(
            f"The demo cannot use port {port}. {cause}. "
            f"Choose another: make demo PORT={other}, or konektor demo --port {other}"
        )


def _claim(folder: Path) -> None:
    """The lock lasts as long as the process."""
    try:
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit(f"A demo is already running on {folder}. Stop it, or set another KONEKTOR_HOME.")


def _listen_again(note: Path) -> socket.socket:
    """On the port of last time if it is free, since a tool's new address voids waiting cards."""
    with suppress(OSError, ValueError):
        return socket.create_server((LOOPBACK, int(note.read_text())))
    listener = socket.create_server((LOOPBACK, 0))
    note.write_text(str(listener.getsockname()[1]))
    return listener


def _certify(ca_file: Path) -> ssl.SSLContext:
    """The authority is new at each start and its key is never kept, so it can sign nothing else."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca_file)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(LOOPBACK).configure_cert(context)
    return context


def _local_model() -> list[str]:
    if not (text := os.environ.get("OPENAI_BASE_URL", "").strip()):
        return []
    url = parse_url(text)
    return [host_and_port(url)] if url.host in (LOOPBACK, "localhost", "::1") else []
