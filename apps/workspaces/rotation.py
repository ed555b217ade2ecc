"""Everything that is encrypted at rest: whether the keys open it, and moving it to the newest."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from allauth.mfa.models import Authenticator
from cryptography.fernet import Fernet, InvalidToken
from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import models, transaction
from django.db.models.functions import Cast

from apps.workspaces.fields import Encrypted, cipher
from apps.workspaces.models import KeyWitness

BATCH = 200
SAMPLE = 200
KEY_FIX = (
    "Put the key that they were stored under back into KONEKTOR_ENCRYPTION_KEYS, after the newest "
    "and with a comma between (or, if that is not set, into the file encryption-keys in "
    "KONEKTOR_HOME)."
)


@dataclass(frozen=True)
class Column:
    """An Encrypted field, read and written as its tokens."""

    model: type[models.Model]
    name: str

    def __str__(self) -> str:
        return f"{self.model._meta.verbose_name}: {self.name}"

    def rows(self) -> Any:
        filled = self.model._base_manager.filter(**{f"{self.name}__isnull": False})
        tokens = filled.annotate(stored_token=Cast(self.name, models.TextField()))
        return tokens.order_by("pk").values_list("pk", "stored_token")

    def replace(self, pk: Any, old: str, new: str) -> int:
        """Leaves alone a value that the server has written since it was read."""
        unchanged = self.rows().filter(pk=pk, stored_token=old)
        count: int = unchanged.update(**{self.name: models.Value(new, models.TextField())})
        return count


@dataclass(frozen=True)
class TwoFactorSecret(Column):
    """A token inside django-allauth's JSON."""

    def rows(self) -> Any:
        found = Authenticator.objects.filter(data__has_key=self.name)
        return found.order_by("pk").values_list("pk", f"data__{self.name}")

    def replace(self, pk: Any, old: str, new: str) -> int:
        row = Authenticator.objects.select_for_update().filter(pk=pk).first()
        if row is None or row.data[self.name] != old:
            return 0
        row.data[self.name] = new
        row.save(update_fields=["data"])
        return 1


def columns() -> Iterator[Column]:
    for model in apps.get_models():
        for field in model._meta.local_fields:
            if isinstance(field, Encrypted) and not model._meta.proxy:
                yield Column(model, field.name)
    yield TwoFactorSecret(Authenticator, "secret")
    yield TwoFactorSecret(Authenticator, "seed")


def fingerprint(key: str) -> str:
    """Tells keys apart without giving one away."""
    return hashlib.sha256(key.encode()).hexdigest()[:8]


def check_keys() -> None:
    if not KeyWitness.objects.exists():
        _check_samples()  # Before keys that may be wrong are made the measure.
        KeyWitness.objects.bulk_create([KeyWitness(pk=1, value="")], ignore_conflicts=True)
    _check_samples()


def _check_samples() -> None:
    """Tries the oldest and the newest rows, so that it is quick however many there are."""
    for column in columns():
        ids = column.model._base_manager.order_by("pk").values("pk")
        ends = models.Q(pk__in=ids[:SAMPLE]) | models.Q(pk__in=ids.reverse()[:SAMPLE])
        for _, token in column.rows().filter(ends):
            try:
                cipher().decrypt(token)
            except InvalidToken:
                raise ImproperlyConfigured(
                    f"the encryption keys do not open the stored secrets ({column}). {KEY_FIX}"
                ) from None


def rotate(column: Column) -> tuple[int, int]:
    """Returns how many values were moved to the newest key, and how many no key opens."""
    newest = Fernet(settings.KONEKTOR_ENCRYPTION_KEYS[0])
    moved = unreadable = 0
    batch = list(column.rows()[:BATCH])
    while batch:
        renewed = []
        for pk, token in batch:
            try:
                if not _opens(newest, token):
                    renewed.append((pk, token, cipher().rotate(token).decode()))
            except InvalidToken:
                unreadable += 1
        with transaction.atomic():
            moved += sum(column.replace(*change) for change in renewed)
        batch = list(column.rows().filter(pk__gt=batch[-1][0])[:BATCH])
    return moved, unreadable


def _opens(key: Fernet, token: str) -> bool:
    try:
        key.extract_timestamp(token)
    except InvalidToken:
        return False
    return True
