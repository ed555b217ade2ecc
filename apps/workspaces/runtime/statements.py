"""A statement that the ORM has compiled, ready to be run with other values.

On SQLite a query takes a few microseconds, so Django's wrappers around each value and cursor
would be most of its cost. There the common column types are converted directly, to and from
exactly what Django stores.
"""

import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.sqlite3.base import Database  # type: ignore[attr-defined]

from apps.workspaces.fields import JsonText

AnyField = models.Field[Any, Any]
Convert = Callable[[Any], Any]

_AS_THEY_ARE = (models.CharField, models.TextField, models.IntegerField, models.BooleanField)
_uuid = lru_cache(maxsize=4_096)(UUID)  # A turn reads the same few ids many times.


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.connection: Any = connections[DEFAULT_DB_ALIAS]


this_thread = _PerThread()  # Django's own look-up of the connection is slower than a query.


class Slot(models.Expression):
    """Stands for the value at `index` while the ORM compiles."""

    def __init__(self, index: int, field: AnyField) -> None:
        super().__init__(output_field=field)
        self.index = index

    def as_sql(self, *_: Any, **__: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class Statement:
    def __init__(self, text: str, parameters: Sequence[Any], columns: Sequence[Any] = ()) -> None:
        self._sqlite = connections[DEFAULT_DB_ALIAS].vendor == "sqlite"
        self._text = text % (("?",) * len(parameters)) if self._sqlite else text
        # Django's cursor for PostgreSQL quotes each value in Python; psycopg's sends them apart.
        self._cursor_on = connections[DEFAULT_DB_ALIAS].Database.Cursor  # type: ignore[attr-defined]
        self._constants = parameters
        self._gives_rows = bool(columns) or " RETURNING " in text
        self._slots = [
            (place, slot.index, self._writer(slot.output_field))
            for place, slot in enumerate(parameters)
            if isinstance(slot, Slot)
        ]
        self._names = [column.target.attname for column in columns]
        self._readers = [
            (column.target.attname, reader)
            for column in columns
            if (reader := self._reader(column))
        ]

    def run(self, values: Sequence[Any]) -> tuple[list[Any], int]:
        """The rows that came back, and how many were changed."""
        parameters = list(self._constants)
        for place, index, write in self._slots:
            value = values[index]
            parameters[place] = write(value) if write and value is not None else value
        connection = this_thread.connection
        if connection.connection is None or connection.needs_rollback:
            connection.validate_no_broken_transaction()
            connection.ensure_connection()
        try:
            cursor = self._cursor_on(connection.connection).execute(self._text, parameters)
            return cursor.fetchall() if self._gives_rows else [], cursor.rowcount
        except Exception:
            with connection.wrap_database_errors:
                raise

    def fields_of(self, row: Sequence[Any]) -> dict[str, Any]:
        fields = dict(zip(self._names, row, strict=True))
        for name, read in self._readers:
            if (value := fields[name]) is not None:
                fields[name] = read(value)
        return fields

    def _writer(self, field: AnyField) -> Convert | None:
        stored = field.target_field if isinstance(field, models.ForeignKey) else field
        if isinstance(stored, JsonText):
            return stored.get_prep_value
        if isinstance(stored, _AS_THEY_ARE):
            return None
        if self._sqlite and isinstance(stored, models.UUIDField):
            return _uuid_text
        if self._sqlite and isinstance(stored, models.DateTimeField):
            return _utc_text
        return lambda value: field.get_db_prep_save(value, connections[DEFAULT_DB_ALIAS])

    def _reader(self, column: Any) -> Convert | None:
        field = column.output_field
        if isinstance(field, JsonText):
            return field.from_db_value
        if self._sqlite and isinstance(field, models.UUIDField):
            return _uuid
        ready = (*_AS_THEY_ARE, models.FloatField, models.DateTimeField)
        assert isinstance(field, ready) or not self._sqlite, field
        return None


def _uuid_text(value: UUID | str) -> str:
    return (_uuid(value) if isinstance(value, str) else value).hex


def _utc_text(value: datetime) -> str:
    return value.astimezone(UTC).isoformat(" ").removesuffix("+00:00")


def _in_utc(stored: bytes) -> datetime:
    return datetime.fromisoformat(f"{stored.decode()}Z")


# Django's own converter gives a naive time, in three calls, which it then has to make aware.
Database.register_converter("datetime", _in_utc)
