"""Every error leaves the API as {"code", "detail"}, with "fields" on a 400."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from apps.workspaces.runtime.database import DatabaseDown
from apps.workspaces.runtime.process import log
from konektor.services.errors import Refusal, TooMany

MOST_FIELDS = 20  # Named in one error.


def validated(serializer: Serializer[Any], data: Any) -> dict[str, Any]:
    """For actions that the admin shares with REST, and that therefore raise only Refusal."""
    try:
        return dict(serializer.run_validation(data))
    except exceptions.ValidationError as error:
        raise as_refusal(error) from None


def handle_exception(error: Exception, context: object = None) -> Response:
    refusal = as_refusal(error)
    body: dict[str, Any] = {"code": refusal.code, "detail": refusal.detail}
    headers = {}
    if refusal.status == 400:
        body["fields"] = refusal.fields
    elif refusal.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    elif isinstance(refusal, TooMany):
        headers["Retry-After"] = str(refusal.retry_after)
    return Response(body, refusal.status, headers=headers)


def as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, exceptions.ValidationError):
        fields = dict(islice(_flatten(error.detail, ""), MOST_FIELDS))
        detail = " ".join(f"{name}: {' '.join(problems)}" for name, problems in fields.items())
        return Refusal("invalid", detail, fields=fields)
    if isinstance(error, exceptions.APIException):
        return Refusal(error.default_code, str(error.detail), status=error.status_code)
    if isinstance(error, DatabaseDown):
        log.warning("The database is not available: %s", error)
        detail = "The database is not available. Try again."
        return TooMany(detail, retry_after=5, code="unavailable", status=503)
    log.error("A request failed", exc_info=error)
    return Refusal("server_error", "Konektor failed. Its log has the cause.", status=500)


def _flatten(detail: Any, path: str) -> Iterator[tuple[str, list[str]]]:
    if isinstance(detail, list) and detail and all(isinstance(item, str) for item in detail):
        yield path or "body", [str(item) for item in detail]
        return
    for key, inner in detail.items() if isinstance(detail, dict) else enumerate(detail):
        step = "" if key == "non_field_errors" else str(key)
        yield from _flatten(inner, ".".join(filter(None, [path, step])))
