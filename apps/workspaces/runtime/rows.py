"""ORM queries that are compiled once for each shape, for the paths that every turn takes.

Building a query's SQL costs the ORM several times what running it does. These functions let
it build each statement once, with slots for the values, and fill the slots on every call.
They send no signals and skip save(); everywhere else, use the ORM as usual.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models import sql

M = TypeVar("M", bound=models.Model)
AnyField = models.Field[Any, Any]


class _Slot(models.Expression):
    def __init__(self, index: int, field: AnyField) -> None:
        super().__init__(output_field=field)
        self.index = index

    def as_sql(self, *_: Any, **__: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


@dataclass(frozen=True, slots=True)
class _Statement:
    text: str
    constants: Sequence[Any]
    slots: Sequence[tuple[int, int, AnyField]]  # Where it goes, which value, and its column.

    @classmethod
    def of(cls, text: str, parameters: Sequence[Any]) -> "_Statement":
        slots = [
            (place, parameter.index, parameter.output_field)
            for place, parameter in enumerate(parameters)
            if isinstance(parameter, _Slot)
        ]
        return cls(text, parameters, slots)

    def run(self, connection: Any, values: Sequence[Any]) -> tuple[list[Any], int]:
        parameters = list(self.constants)
        for place, index, field in self.slots:
            value = values[index]
            parameters[place] = None if value is None else field.get_db_prep_save(value, connection)
        with connection.cursor() as cursor:
            cursor.execute(self.text, parameters)
            driver = cursor.cursor
            return driver.fetchall() if driver.description else [], driver.rowcount


def select(
    model: type[M],
    *fixed: models.Q,
    order_by: str = "",
    limit: int | None = None,
    lock: bool = False,
    **where: Any,
) -> list[M]:
    """`where` holds the model's own fields, with or without a lookup such as `__gt`.

    `fixed` conditions are part of the shape, so they must be constants.
    """
    statement, names, converters = _select(model, fixed, tuple(where), order_by, limit, lock)
    connection = connections[DEFAULT_DB_ALIAS]
    found = []
    for row in statement.run(connection, list(where.values()))[0]:
        values = list(row)
        for position, (functions, column) in converters:
            if (value := values[position]) is not None:
                for convert in functions:
                    value = convert(value, column, connection)
                values[position] = value
        found.append(model.from_db(DEFAULT_DB_ALIAS, names, values))
    return found


def first(
    model: type[M], *fixed: models.Q, order_by: str = "", lock: bool = False, **where: Any
) -> M | None:
    found = select(model, *fixed, order_by=order_by, limit=1, lock=lock, **where)
    return found[0] if found else None


def one(model: type[M], *, lock: bool = False, **where: Any) -> M:
    found = first(model, lock=lock, **where)
    if found is None:
        raise model._meta.model.DoesNotExist  # type: ignore[attr-defined]
    return found


def insert(row: M) -> M:
    statement, names = _insert(type(row))
    returned, _ = statement.run(connections[DEFAULT_DB_ALIAS], [getattr(row, n) for n in names])
    if returned:
        row.pk = returned[0][0]
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update(row: models.Model, *, only_if: Mapping[str, Any] | None = None, **values: Any) -> bool:
    """Changes the stored row and this copy of it, or neither if `only_if` no longer holds."""
    where = {"id": row.pk, **(only_if or {})}
    statement = _update(type(row), tuple(values), tuple(where))
    _, count = statement.run(connections[DEFAULT_DB_ALIAS], [*values.values(), *where.values()])
    if count:
        for name, value in values.items():
            setattr(row, name, value)
    return bool(count)


def _slots(model: type[models.Model], names: Iterable[str], start: int = 0) -> dict[str, _Slot]:
    fields = {field.attname: field for field in model._meta.concrete_fields}
    return {
        name: _Slot(index, fields[name.partition("__")[0]])
        for index, name in enumerate(names, start)
    }


@cache
def _select(
    model: type[models.Model],
    fixed: tuple[models.Q, ...],
    where: tuple[str, ...],
    order_by: str,
    limit: int | None,
    lock: bool,
) -> tuple[_Statement, list[str], list[tuple[int, Any]]]:
    query = model._base_manager.filter(*fixed, **_slots(model, where))
    query = query.order_by(order_by) if order_by else query
    query = query.select_for_update() if lock else query
    compiler = query[:limit].query.get_compiler(DEFAULT_DB_ALIAS)
    statement = _Statement.of(*compiler.as_sql())
    columns: list[Any] = [column for column, *_ in compiler.select]
    names = [column.target.attname for column in columns]
    return statement, names, list(compiler.get_converters(columns).items())


@cache
def _insert(model: type[models.Model]) -> tuple[_Statement, list[str]]:
    fields = [field for field in model._meta.concrete_fields if not field.db_returning]
    names = [field.attname for field in fields]
    query = sql.InsertQuery(model)
    query.insert_values(fields, [model(**_slots(model, names))], raw=True)
    compiler: Any = query.get_compiler(DEFAULT_DB_ALIAS)
    compiler.returning_fields = [f for f in model._meta.concrete_fields if f.db_returning]
    return _Statement.of(*compiler.as_sql()[0]), names


@cache
def _update(
    model: type[models.Model], values: tuple[str, ...], where: tuple[str, ...]
) -> _Statement:
    matching = model._base_manager.filter(**_slots(model, where, start=len(values)))
    query: Any = matching.query.chain(sql.UpdateQuery)
    query.add_update_values(_slots(model, values))
    return _Statement.of(*query.get_compiler(DEFAULT_DB_ALIAS).as_sql())
