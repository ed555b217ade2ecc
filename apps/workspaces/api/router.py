"""Serves /api/v1 without Django's middleware: keys need no session, cookie or CSRF token."""

import inspect
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote

from django.http import StreamingHttpResponse
from django.urls import Resolver404, ResolverMatch, get_resolver
from rest_framework.response import Response

from apps.workspaces.api.base import AsyncRequest, Endpoint
from apps.workspaces.api.errors import handle_exception
from apps.workspaces.runtime.asgi import (
    MEGABYTE,
    ClientLeft,
    Receive,
    Scope,
    Send,
    headers_of,
    read_body,
    request_of,
    send_bytes,
    until_hung_up,
)
from apps.workspaces.runtime.database import aside
from konektor.services import jsontext
from konektor.services.errors import Missing, Refusal


async def serve_api(scope: Scope, receive: Receive, send: Send) -> None:
    try:
        response = await _answer(scope, receive)
    except ClientLeft:
        return
    except Exception as error:
        response = handle_exception(error)
    if isinstance(response, StreamingHttpResponse):
        await _stream(response, receive, send)
        return
    body = b"" if response.data is None else jsontext.dump_bytes(response.data)
    headers = [header for header in response.items() if header[0] != "Content-Type"]
    await send_bytes(send, response.status_code, body, headers)


async def _stream(response: StreamingHttpResponse, receive: Receive, send: Send) -> None:
    headers = [(name.lower().encode(), value.encode()) for name, value in response.items()]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    with until_hung_up(receive, send) as send_part:
        async for chunk in response:
            await send_part({"type": "http.response.body", "body": chunk, "more_body": True})
        await send_part({"type": "http.response.body"})


async def _answer(scope: Scope, receive: Receive) -> Response | StreamingHttpResponse:
    match = scope["match"] = _resolve(scope["raw_path"])
    view: type[Endpoint] = match.func.view_class  # type: ignore[attr-defined]
    method = scope["method"].lower()
    if method not in view.http_method_names or not hasattr(view, method):
        allowed = ", ".join(name.upper() for name in view.http_method_names if hasattr(view, name))
        response = handle_exception(
            Refusal("method_not_allowed", f"This address takes {allowed}.", status=405)
        )
        response["Allow"] = allowed
        return response

    handler = getattr(view, method)
    if not inspect.iscoroutinefunction(handler):
        body = await read_body(receive, view.max_body)
        return await aside(_run_plain, match, scope, body)

    query = scope["query_string"].decode("latin-1")
    request = AsyncRequest(headers_of(scope), view.scopes_for(scope["method"]), query)
    if view.max_body > MEGABYTE:
        await request.actor()  # A stranger gets no more than a megabyte of our memory.
    request.body = await read_body(receive, view.max_body)
    answer: Response = await handler(view(), request, **match.kwargs)
    return answer


@lru_cache(maxsize=64)
def _resolve(raw_path: bytes) -> ResolverMatch:
    """Before decoding, so that an id such as `a%2Fclose` is not taken for an action on `a`."""
    if b"%00" not in raw_path:
        with suppress(Resolver404):
            match = get_resolver().resolve(raw_path.decode("latin-1"))
            match.kwargs |= {
                name: unquote(part) for name, part in match.kwargs.items() if isinstance(part, str)
            }
            return match
    raise Missing("address in this API. Addresses have no trailing slash")


def _run_plain(match: ResolverMatch, scope: Scope, body: bytes) -> Response:
    response: Response = match.func(request_of(scope, body), **match.kwargs)
    return response
