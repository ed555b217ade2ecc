from typing import Any, Literal

from django.urls import path
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.response import Response

from apps.tools import mcp_reviews
from apps.tools.api.shapes import SavedTool
from apps.tools.api.tools import tool_json
from apps.tools.mcp_servers import ask_server, server_from
from apps.tools.models import Tool
from apps.workspaces.access import fetch
from apps.workspaces.api.base import AsyncRequest, Endpoint
from apps.workspaces.models import Scope
from apps.workspaces.runtime.database import aside
from konektor.services.executor.definition import Auth, Header, Part, Pin
from konektor.services.executor.parsing import parse_part
from konektor.services.executor.values import Offered


class McpServer(Part):
    url: str
    transport: Literal["streamable-http", "sse"] = "streamable-http"
    auth: Auth = Auth()
    headers: list[Header] = []
    mtls_profile: str = ""
    timeout_ms: int = 10_000


class McpTool(Pin):
    title: str
    claims_to_read: bool = Field(description="The server's word, which Konektor does not take.")


class McpTools(BaseModel):
    results: list[McpTool]
    next: None
    cut: bool = Field(description="The server has more tools than are listed.")


class McpReview(BaseModel):
    paused: bool
    changed: bool
    pinned: Pin | None
    offered: Pin | None = Field(description="Null if the server no longer has the tool.")
    digest: str | None = Field(description="Send it back to accept `offered`.")


class McpAcceptance(Part):
    digest: str


class ListTools(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(operation_id="mcp_servers_list", request=McpServer, responses=McpTools)
    async def post(self, request: AsyncRequest) -> Response:
        """Asks an MCP server for all its tools. Nothing is saved."""
        actor = await request.actor()
        settings = parse_part(McpServer, request.data).model_dump()
        mcp = {key: settings.pop(key) for key in ("url", "transport")}
        listing = await ask_server(actor, server_from(settings | {"mcp": mcp}))
        tools = [_tool_json(offered) for offered in listing.tools]
        return Response({"results": tools, "next": None, "cut": listing.cut})


class Review(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(responses=McpReview)
    async def get(self, request: AsyncRequest, id: str) -> Response:
        """How the server describes this tool now, beside what was pinned."""
        tool = await request.act(fetch, Tool, id)
        review = await mcp_reviews.review(await request.actor(), tool)
        return Response(McpReview.model_validate(review, from_attributes=True).model_dump())


class Accept(Endpoint):
    scopes = (Scope.CONFIGURE,)

    @extend_schema(request=McpAcceptance, responses=SavedTool)
    async def post(self, request: AsyncRequest, id: str) -> Response:
        """Pins what the server offers now, and switches a paused tool on again."""
        tool = await request.act(fetch, Tool, id)
        digest = parse_part(McpAcceptance, request.data).digest
        accepted = await mcp_reviews.accept(await request.actor(), tool, digest)
        return Response(await aside(tool_json, accepted))


def _tool_json(offered: Offered) -> dict[str, Any]:
    told = {"title": offered.title, "claims_to_read": offered.claims_to_read}
    return offered.pin.model_dump() | told


urlpatterns = [
    path("mcp-servers/list", ListTools.as_view()),
    path("tools/<str:id>/mcp", Review.as_view()),
    path("tools/<str:id>/mcp/accept", Accept.as_view()),
]
