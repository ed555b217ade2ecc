"""The protocol, which the official SDK speaks. Import it only through `executor.mcp.loading`."""

import asyncio
from collections.abc import Mapping
from contextvars import ContextVar
from importlib.metadata import version
from typing import Any

from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import (
    DEFAULT_NEGOTIATED_VERSION,
    INVALID_PARAMS,
    CallToolRequestParams,
    CallToolResult,
    ListToolsResult,
    PaginatedRequestParams,
)
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import ValidationError

from apps.gateway.mcp import shapes, tools
from apps.tools.calls.intents import Unavailable
from apps.workspaces.api.base import AsyncRequest
from apps.workspaces.runtime.asgi import Scope
from konektor.services import jsontext
from konektor.services.errors import Refusal

_request = ContextVar[AsyncRequest]("request")


async def _list_tools(
    context: ServerRequestContext[Any], params: PaginatedRequestParams | None
) -> ListToolsResult:
    return ListToolsResult.model_validate({"tools": await tools.list_tools(_request.get())})


async def _call_tool(
    context: ServerRequestContext[Any], params: CallToolRequestParams
) -> CallToolResult:
    return CallToolResult.model_validate(await _result_of(_request.get(), params))


async def _result_of(request: AsyncRequest, params: CallToolRequestParams) -> shapes.Json:
    try:
        return await tools.call_tool(request, params.name, params.arguments, params.meta or {})
    except Unavailable as refusal:
        raise MCPError(INVALID_PARAMS, refusal.detail, {"code": refusal.code}) from None
    except Refusal as refusal:
        return shapes.result_of_refusal(refusal)


server = Server[Any](
    "konektor",
    title="Konektor",
    version=version("konektor"),
    instructions=(
        "Reads answer at once. A change may wait for a person's approval: it then answers with "
        "a call_id, and get_call_status waits for the outcome."
    ),
    on_list_tools=_list_tools,
    on_call_tool=_call_tool,
    # Only the body is ever read. Without this, the SDK would list the tools before each call.
    get_tool_input_schema=lambda _: None,
)
server.middleware.clear()


async def exchange(
    scope: Scope, request: AsyncRequest, message: Mapping[str, Any]
) -> tuple[int, bytes]:
    """One message in, and its answer's status and JSON out. It never learns of a hang-up."""
    if params := _plain_call(request.headers, message):
        try:
            answer = {"result": await _result_of(request, params)}
        except MCPError as error:
            answer = {"error": error.error.model_dump(exclude_none=True)}
        return 200, jsontext.dump_bytes({"jsonrpc": "2.0", "id": message["id"], **answer})
    return await _through_transport(scope, request)


def _plain_call(
    headers: Mapping[str, str], message: Mapping[str, Any]
) -> CallToolRequestParams | None:
    """A valid call in a revision with a handshake.

    For each of these the SDK's transport would build a whole session, with its streams and tasks,
    which costs as much as the call itself.
    """
    revision = headers.get("mcp-protocol-version", DEFAULT_NEGOTIATED_VERSION)
    if (
        revision not in HANDSHAKE_PROTOCOL_VERSIONS
        or (message.get("jsonrpc"), message.get("method")) != ("2.0", "tools/call")
        or type(message.get("id")) not in (str, int)
    ):
        return None
    try:
        return CallToolRequestParams.model_validate(message.get("params"), by_name=False)
    except ValidationError:
        return None


async def _through_transport(scope: Scope, request: AsyncRequest) -> tuple[int, bytes]:
    _request.set(request)
    sent: list[Mapping[str, Any]] = []
    unread = asyncio.Queue[dict[str, Any]]()
    unread.put_nowait({"type": "http.request", "body": request.body})

    async def send(part: Mapping[str, Any]) -> None:
        sent.append(part)

    manager = StreamableHTTPSessionManager(server, stateless=True, json_response=True)
    async with manager.run():
        await manager.handle_request(scope, unread.get, send)
    return sent[0]["status"], b"".join(part.get("body", b"") for part in sent)
