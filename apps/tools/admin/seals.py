"""Carries secrets from one request to the next through a page that cannot read them."""

import zlib
from typing import Any

from cryptography.fernet import InvalidToken

from apps.workspaces.access import Actor
from apps.workspaces.fields import cipher
from konektor.services import jsontext

SEAL_SECONDS = 4 * 3600


def seal(actor: Actor, purpose: str, value: Any) -> str:
    packed = zlib.compress(jsontext.dump_bytes(value), 1)
    return cipher().encrypt(_label(actor, purpose) + packed).decode()


def unseal(actor: Actor, purpose: str, sealed: str) -> Any:
    """None unless it was sealed lately, for this member and this purpose."""
    try:
        opened = cipher().decrypt(sealed.encode(), ttl=SEAL_SECONDS)
    except InvalidToken:
        return None
    label = _label(actor, purpose)
    if not opened.startswith(label):
        return None
    return jsontext.loads(zlib.decompress(opened.removeprefix(label)))


def _label(actor: Actor, purpose: str) -> bytes:
    assert actor.member
    return f"{actor.member.pk} {purpose}\n".encode()
