"""The protocol, which the official SDK speaks. Import it only through `mcp_loading`."""

from collections.abc import Mapping
from contextvars import ContextVar
from importlib.metadata import version
from typing import Any

from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import (
    INVALID_PARAMS,
    CallToolRequestParams,
    CallToolResult,
    ListToolsResult,
    PaginatedRequestParams,
)

from apps.gateway.mcp import shapes, tools
from apps.tools.calls.intents import Unavailable
from apps.workspaces.api.base import AsyncRequest
from apps.workspaces.runtime.asgi import Scope
from konektor.services.errors import Refusal

_request = ContextVar[AsyncRequest]("request")


async def _list_tools(
    context: ServerRequestContext[Any], params: PaginatedRequestParams | None
) -> ListToolsResult:
    return ListToolsResult.model_validate({"tools": await tools.list_tools(_request.get())})


async def _call_tool(
    context: ServerRequestContext[Any], params: CallToolRequestParams
) -> CallToolResult:
    try:
        result = await tools.call_tool(
            _request.get(), params.name, params.arguments, params.meta or {}
        )
    except Unavailable as refusal:
        raise MCPError(INVALID_PARAMS, refusal.detail, {"code": refusal.code}) from None
    except Refusal as refusal:
        result = shapes.result_of_refusal(refusal)
    return CallToolResult.model_validate(result)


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
    _request.set(request)
    sent: list[Mapping[str, Any]] = []

    async def receive() -> dict[str, Any]:
        return {"type": "http.request", "body": request.body}

    async def send(part: Mapping[str, Any]) -> None:
        sent.append(part)

    manager = StreamableHTTPSessionManager(server, stateless=True, json_response=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)
    return sent[0]["status"], b"".join(part.get("body", b"") for part in sent)
