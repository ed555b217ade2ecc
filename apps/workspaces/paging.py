"""Lists go newest first, by id, so that a page costs the same however deep it is."""

from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet

from konektor.services.errors import Missing

M = TypeVar("M", bound=Model)


def page_of(found: QuerySet[M], cursor: str | None, size: int) -> tuple[list[M], Any]:
    """The rows before the cursor, and the cursor of the next page if there is one."""
    if cursor:
        try:
            found = found.filter(pk__lt=found.model._meta.pk.clean(cursor, None))
        except ValidationError:
            raise Missing("page") from None
    page = list(found.order_by("-pk")[: size + 1])
    return page[:size], page[size - 1].pk if len(page) > size else None
