"""What every request to /mcp passes: host, origin, size and key. It does not import the SDK."""

from collections.abc import Mapping

from django.conf import settings
from django.http.request import split_domain_port, validate_host

from apps.workspaces.api.base import AsyncRequest
from apps.workspaces.api.codec import parse_object
from apps.workspaces.api.errors import handle_exception
from apps.workspaces.models import Scope as KeyScope
from apps.workspaces.runtime.asgi import (
    MEGABYTE,
    ClientLeft,
    Receive,
    Scope,
    Send,
    headers_of,
    read_body,
    send_bytes,
)
from konektor.services import jsontext
from konektor.services.errors import Forbidden, Refusal
from konektor.services.executor.mcp.loading import is_loaded, load

PATHS = ("/mcp", "/mcp/")

_SERVER = "apps.gateway.mcp.server"
_PARSE_ERROR, _REFUSED = -32700, -32000


async def serve_mcp(scope: Scope, receive: Receive, send: Send) -> None:
    try:
        status, body = await _answer(scope, receive)
    except ClientLeft:
        return
    except Exception as error:
        await _refuse(send, error)
    else:
        await send_bytes(send, status, body)


async def _answer(scope: Scope, receive: Receive) -> tuple[int, bytes]:
    request = AsyncRequest(headers_of(scope), (KeyScope.CALL,), "")
    _check_site(request.headers)
    request.body = await read_body(receive, MEGABYTE)
    try:
        if scope["method"] != "POST":
            detail = "Send MCP messages with POST. This server keeps no sessions or streams."
            raise Refusal("method_not_allowed", detail, status=405)
        message = parse_object(request.body)
        # A tool call checks its key in the database unit that opens it.
        if message.get("method") != "tools/call" or not is_loaded(_SERVER):
            await request.actor()
            await load(_SERVER)
        from apps.gateway.mcp.server import exchange

        return await exchange(scope, request, message)
    finally:
        await request.actor()  # Whatever else happened, a bad key hears only that.


def _check_site(headers: Mapping[str, str]) -> None:
    """Keeps out web pages, even one whose domain name has been pointed at this machine."""
    host = headers.get("host", "").lower()
    if not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        detail = "Konektor does not answer under this host name. Use the one in KONEKTOR_URL."
        raise Refusal("wrong_host", detail, status=421)
    origin = headers.get("origin")
    if origin is not None and origin.lower() not in (settings.KONEKTOR_URL, f"http://{host}"):
        raise Forbidden("wrong_origin", "Pages of other sites cannot use this MCP server.")


async def _refuse(send: Send, error: Exception) -> None:
    response = handle_exception(error)
    code, detail = response.data["code"], response.data["detail"]
    problem = {
        "code": _PARSE_ERROR if code == "invalid_json" else _REFUSED,
        "message": detail,
        "data": {"code": code},
    }
    headers = [header for header in response.items() if header[0] != "Content-Type"]
    if response.status_code == 405:
        headers.append(("Allow", "POST"))
    body = jsontext.dump_bytes({"jsonrpc": "2.0", "id": None, "error": problem})
    await send_bytes(send, response.status_code, body, headers)
