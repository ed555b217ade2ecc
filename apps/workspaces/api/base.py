"""The base of every REST view.

A plain handler runs as DRF runs it, on a side thread. A handler that waits (for a model, a
tool or a person) is `async def`: it gets an AsyncRequest, and holds no thread meanwhile.
"""

import asyncio
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Concatenate, ParamSpec, TypeVar, cast

from django.db.models import QuerySet
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from apps.workspaces.access import Actor
from apps.workspaces.api.auth import actor_from_headers
from apps.workspaces.api.codec import parse_object
from apps.workspaces.runtime.asgi import MEGABYTE
from apps.workspaces.runtime.database import unit

P = ParamSpec("P")
T = TypeVar("T")

LONGEST_WAIT = 120
_WAIT = re.compile(r"\bwait\s*=\s*\"?(\d{1,9})", re.IGNORECASE)


class Endpoint(GenericAPIView[Any]):
    # A key needs one of these. A mapping gives them by method.
    scopes: ClassVar[tuple[str, ...] | Mapping[str, tuple[str, ...]]]
    max_body: ClassVar[int] = MEGABYTE
    http_method_names = ["get", "post", "put", "patch", "delete"]
    view_is_async = False

    @classmethod
    def scopes_for(cls, method: str) -> tuple[str, ...]:
        return cls.scopes if isinstance(cls.scopes, tuple) else cls.scopes[method]

    @property
    def actor(self) -> Actor:
        return cast(Actor, self.request.auth)

    @property
    def data(self) -> dict[str, Any]:
        return cast(dict[str, Any], self.request.data)  # The parser lets only an object through.

    def check_permissions(self, request: Request) -> None:
        self.actor.require(*self.scopes_for(str(request.method)))

    def page(self, queryset: QuerySet[Any], as_json: Callable[[Any], Any]) -> Response:
        found = self.paginate_queryset(queryset) or []
        return self.get_paginated_response([as_json(row) for row in found])


@dataclass(slots=True)
class AsyncRequest:
    headers: Mapping[str, str]
    scopes: tuple[str, ...]
    query: str
    body: bytes = b""
    _actor: Actor | None = None

    def act(
        self, work: Callable[Concatenate[Actor, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Check the key and run `work(actor, ...)`, in one unit. Do this before anything else."""
        return unit(lambda: work(self._authenticated(), *args, **kwargs))

    async def actor(self) -> Actor:
        return self._actor or await unit(self._authenticated)

    @property
    def data(self) -> dict[str, Any]:
        return parse_object(self.body)

    def wait_seconds(self, unless_stated: int = 0) -> int:
        asked = _WAIT.search(self.headers.get("prefer", ""))
        return min(int(asked[1]), LONGEST_WAIT) if asked else unless_stated

    def _authenticated(self) -> Actor:
        if self._actor is None:
            actor = actor_from_headers(self.headers)
            actor.require(*self.scopes)
            self._actor = actor
        return self._actor
