"""Column types: ordered ids, exact JSON, and values encrypted at rest."""

import os
import time
from functools import cache
from typing import Any
from uuid import UUID

from cryptography.fernet import Fernet, MultiFernet
from django.conf import settings
from django.db import models

from konektor.services import jsontext

SHORTEST_HINTED_SECRET = 12
_HIDDEN = "••••"
STORED_DEPTH = 4 * jsontext.MAX_DEPTH  # Our own wrapping adds levels to what came from outside.


def new_id() -> UUID:
    """UUID version 7. Ids sort by age, so indexes grow at one end and lists page by id."""
    milliseconds, nanoseconds = divmod(time.time_ns(), 1_000_000)
    moment = milliseconds << 16 | 0x7000 | nanoseconds * 4096 // 1_000_000
    return UUID(int=moment << 64 | 0b10 << 62 | int.from_bytes(os.urandom(8)) >> 2)


def secret_hint(secret: str) -> str:
    """All that is ever shown of a secret."""
    return _HIDDEN + (secret[-4:] if len(secret) >= SHORTEST_HINTED_SECRET else "")


def is_hint(text: str) -> bool:
    """A client that sends back what it was shown means to keep the secret."""
    return text.startswith(_HIDDEN)


@cache
def _cipher(*keys: str) -> MultiFernet:
    return MultiFernet([Fernet(key) for key in keys])


def cipher() -> MultiFernet:
    return _cipher(*settings.KONEKTOR_ENCRYPTION_KEYS)


class JsonText(models.Field[Any, Any]):
    """JSON kept as text, because a jsonb column would reorder keys and refuse NUL."""

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else jsontext.dumps(value)

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else jsontext.loads(value, max_depth=STORED_DEPTH)


class Encrypted(JsonText):
    """Any JSON value, under the newest of KONEKTOR_ENCRYPTION_KEYS."""

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else cipher().encrypt(jsontext.dump_bytes(value)).decode()

    def from_db_value(self, value: str | None, *_: object) -> Any:
        if value is None:
            return None
        return jsontext.loads(cipher().decrypt(value), max_depth=STORED_DEPTH)
