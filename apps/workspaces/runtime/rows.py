"""ORM queries that are compiled once for each shape, for what every turn and open inbox runs.

Building a query's SQL costs the ORM several times what running it does. These functions let
it build each statement once, with slots for the values, and fill the slots on every call.
They send no signals and skip save(); everywhere else, use the ORM as usual.
"""

from collections.abc import Callable, Iterable, Mapping, Set
from functools import cache
from itertools import cycle, islice
from operator import itemgetter
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, models
from django.db.models import sql
from django.db.models.base import ModelState

from apps.workspaces.runtime.statements import Slot, Statement

M = TypeVar("M", bound=models.Model)


def select(
    model: type[M],
    *fixed: models.Q,
    order_by: str = "",
    limit: int | None = None,
    lock: bool = False,
    **where: Any,
) -> list[M]:
    """`where` holds the model's own fields, with or without a lookup such as `__gt`.

    `fixed` conditions are part of the shape, so they must be constants. `order_by` may name
    several fields, with spaces between them.
    """
    statement = _select(model, fixed, tuple(where), order_by, limit, lock)
    found, _ = statement.run(list(where.values()))
    return _instances(model, statement, found)


def in_bulk(model: type[M], keys: Set[Any]) -> dict[Any, M]:
    """The keys are repeated up to a power of two, so that there are few shapes."""
    if not keys:
        return {}
    size = 1 << (len(keys) - 1).bit_length()
    statement = _select_keys(model, size)
    found, _ = statement.run(list(islice(cycle(keys), size)))
    return {row.pk: row for row in _instances(model, statement, found)}


def column(
    model: type[M], name: str, *fixed: models.Q, order_by: str = "", limit: int, **where: Any
) -> list[Any]:
    """As `select`, but gives one field of each row."""
    statement = _select(model, fixed, tuple(where), order_by, limit, False, name)
    found, _ = statement.run(list(where.values()))
    return [statement.fields_of(row)[name] for row in found]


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


def new(model: type[M], /, **fields: Any) -> M:
    """As `model(**fields)`, with relations given by their ids."""
    fixed, made = _defaults(model)
    assert fields.keys() <= fixed.keys(), fields.keys() - fixed.keys()
    fresh = {name: make() for name, make in made if name not in fields}
    return _instance(model, fixed | fresh | fields)


def insert(row: M) -> M:
    statement, values_in = _insert(type(row))
    returned, _ = statement.run(values_in(vars(row)))
    if returned:
        row.pk = returned[0][0]
    return _stored(row)


def update(row: models.Model, *, only_if: Mapping[str, Any] | None = None, **values: Any) -> bool:
    """Changes the stored row and this copy of it, or neither if `only_if` no longer holds."""
    where = {"id": row.pk, **(only_if or {})}
    statement = _update(type(row), tuple(values), tuple(where))
    _, count = statement.run([*values.values(), *where.values()])
    if count:
        present = vars(row)
        for name, value in values.items():
            if name not in present or present[name] is not value:
                setattr(row, name, value)
    return bool(count)


def _instances(model: type[M], statement: Statement, found: list[Any]) -> list[M]:
    return [_stored(_instance(model, statement.fields_of(row))) for row in found]


def _instance(model: type[M], fields: dict[str, Any]) -> M:
    """As unpickling does it: the constructor would set each field through its descriptor."""
    row = model.__new__(model)
    row.__dict__ = fields
    row._state = ModelState()
    return row


def _stored(row: M) -> M:
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


@cache
def _defaults(model: type[models.Model]) -> tuple[dict[str, Any], list[tuple[str, Any]]]:
    fields = model._meta.concrete_fields
    made = [
        (field.attname, field.default)
        for field in fields
        if field.has_default() and callable(field.default)
    ]
    return {field.attname: field.get_default() for field in fields}, made


def _slots(model: type[models.Model], names: Iterable[str], start: int = 0) -> dict[str, Slot]:
    fields = {field.attname: field for field in model._meta.concrete_fields}
    return {
        name: Slot(index, fields[name.partition("__")[0]])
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
    *only: str,
) -> Statement:
    query = model._base_manager.filter(*fixed, **_slots(model, where))
    query = query.order_by(*order_by.split())
    query = query.select_for_update() if lock else query
    return _compiled((query.values(*only) if only else query)[:limit])


@cache
def _select_keys(model: type[models.Model], size: int) -> Statement:
    slots = [Slot(index, model._meta.pk) for index in range(size)]
    return _compiled(model._base_manager.filter(pk__in=slots))


def _compiled(query: models.QuerySet[Any, Any]) -> Statement:
    compiler = query.query.get_compiler(DEFAULT_DB_ALIAS)
    text, parameters = compiler.as_sql()
    return Statement(text, parameters, [column for column, *_ in compiler.select])


@cache
def _insert(model: type[models.Model]) -> tuple[Statement, Callable[[Any], Any]]:
    fields = [field for field in model._meta.concrete_fields if not field.db_returning]
    names = [field.attname for field in fields]
    query = sql.InsertQuery(model)
    query.insert_values(fields, [model(**_slots(model, names))], raw=True)
    compiler: Any = query.get_compiler(DEFAULT_DB_ALIAS)
    compiler.returning_fields = [f for f in model._meta.concrete_fields if f.db_returning]
    return Statement(*compiler.as_sql()[0]), itemgetter(*names)


@cache
def _update(
    model: type[models.Model], values: tuple[str, ...], where: tuple[str, ...]
) -> Statement:
    matching = model._base_manager.filter(**_slots(model, where, start=len(values)))
    query: Any = matching.query.chain(sql.UpdateQuery)
    query.add_update_values(_slots(model, values))
    return Statement(*query.get_compiler(DEFAULT_DB_ALIAS).as_sql())
