"""Lists and calls the tools of an MCP server. Import it through `loading`."""

from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

import httpx
from mcp import ClientSession, MCPError
from mcp_types import (
    CONNECTION_CLOSED,
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    PARSE_ERROR,
    CallToolResult,
    ContentBlock,
    EmbeddedResource,
    ResourceLink,
    TextContent,
    TextResourceContents,
    Tool,
)

from konektor.services import jsontext
from konektor.services.errors import Refusal
from konektor.services.executor.definition import Pin
from konektor.services.executor.exchange import Exchange
from konektor.services.executor.judging import Judge
from konektor.services.executor.mcp.sessions import Ending, in_session, tools_of
from konektor.services.executor.reading import read_content
from konektor.services.executor.scrubbing import Scrubber
from konektor.services.executor.values import TOOL_CHANGED, Listing, Offered, Outcome
from konektor.services.limits import Limits
from konektor.services.net.client import Answer, NetError

MOST_TOOLS = 300


async def list_tools(exchange: Exchange, *, only: str = "") -> Listing:
    """Raises Refusal when the server cannot be asked."""

    async def work(session: ClientSession) -> list[Tool]:
        return await _find(session, only, 1 if only else MOST_TOOLS + 1)

    ending = await in_session(exchange, work)
    scrubber = Scrubber(exchange.secrets)
    if ending.value is None:
        outcome = McpJudge(exchange.tool, Limits(), None).of_failure(ending, scrubber)
        raise Refusal(outcome.code, outcome.message, field="mcp.url")
    offered = [_offered(tool, scrubber) for tool in ending.value[:MOST_TOOLS]]
    return Listing(offered, cut=len(ending.value) > MOST_TOOLS)


async def attempt(exchange: Exchange, judge: Judge) -> tuple[Outcome, str]:
    """The outcome, and the answer's Retry-After."""
    mcp, call = (
        exchange.tool.definition.mcp,
        jsontext.loads(exchange.request.body or "", max_depth=99),
    )
    assert mcp

    async def work(session: ClientSession) -> object:
        found = await _find(session, call["name"], 1)
        if not found or _offered(found[0], Scrubber(exchange.secrets)).pin != mcp.pinned:
            raise _changed(gone=not found, unseen=mcp.pinned is None)
        # Unlike the client, its session never sends a call again.
        return await session.call_tool(call["name"], call["arguments"], allow_input_required=True)

    ending = await in_session(exchange, work)
    verdict, scrubber = McpJudge(judge.tool, judge.limits, judge.screen), Scrubber(exchange.secrets)
    if ending.value is not None:
        return verdict.of_result(ending.value, exchange.max_bytes, scrubber), ""
    headers = ending.failure.headers if isinstance(ending.failure, Answer) else httpx.Headers()
    return verdict.of_failure(ending, scrubber), headers.get("retry-after", "")


@dataclass(slots=True)
class McpJudge(Judge):
    """A 200 says nothing here: only a result without `isError` is a success."""

    def of_result(self, result: object, max_bytes: int, scrubber: Scrubber) -> Outcome:
        if not isinstance(result, CallToolResult):
            message = "The MCP server asked for more input, which Konektor cannot give."
            return self._failure("mcp_error", message, unsure=True)
        answer = _as_answer(result, max_bytes)
        if not result.is_error:
            return self.of_answer(answer, scrubber)
        self.status, self.content = answer.status, read_content(answer, scrubber)
        # Servers also report their own crashes and timeouts so, after which a write is unknown.
        return self._rule_error() or self._failure(
            "answer_error", "The MCP tool reported an error.", said=self.content.text, unsure=True
        )

    def of_failure(self, ending: Ending[Any], scrubber: Scrubber) -> Outcome:
        failure, left = ending.failure, ending.call_left
        if isinstance(failure, Answer):
            self.status, self.content = failure.status, read_content(failure, scrubber)
            return self._bad_status(sent=left)
        if isinstance(failure, NetError):
            return self.of_error(NetError(failure.code, failure.detail, sent=left))
        if isinstance(failure, MCPError) and left and failure.code != CONNECTION_CLOSED:
            return self._failure(
                "answer_error",
                "The MCP server answered with an error.",
                said=_said(failure, scrubber),
                unsure=failure.code not in (INVALID_PARAMS, METHOD_NOT_FOUND),
            )
        message = "The MCP server's answer broke off, or could not be read."
        if not left:
            message = "This does not answer as an MCP server. Check the address and the transport."
        return self._failure("mcp_error", message, unsure=left, unhealthy=True)


async def _find(session: ClientSession, name: str, most: int) -> list[Tool]:
    found: dict[str, Tool] = {}
    async with aclosing(tools_of(session)) as tools:
        async for tool in tools:
            if name in ("", tool.name):
                found.setdefault(tool.name, tool)
            if len(found) == most:
                break
    return list(found.values())


def _offered(tool: Tool, scrubber: Scrubber) -> Offered:
    told = {
        "name": tool.name,
        "description": tool.description or "",
        "input_schema": tool.input_schema,
        "output_schema": tool.output_schema,
    }
    hints = tool.annotations
    return Offered(
        Pin(**{key: scrubber.value(value) for key, value in told.items()}),
        title=scrubber.value(tool.title or (hints and hints.title) or ""),
        claims_to_read=bool(hints and hints.read_only_hint),
    )


def _changed(*, gone: bool, unseen: bool) -> NetError:
    problem = "The MCP server has changed this tool's description or schema"
    if gone:
        problem = "The MCP server does not offer this tool"
    elif unseen:
        problem = "Nobody has yet seen how the MCP server describes this tool"
    detail = f"{problem}, so nothing was sent. Staff must review it on the tool's page."
    return NetError(TOOL_CHANGED, detail, sent=False)


def _said(error: MCPError, scrubber: Scrubber) -> str:
    """The SDK quotes what it cannot parse in pieces, in which a secret would not be found."""
    return "" if error.code == PARSE_ERROR else str(scrubber.value(error.message))


def _as_answer(result: CallToolResult, max_bytes: int) -> Answer:
    body = "\n".join(map(_text_of, result.content)).encode(errors="replace")
    if result.structured_content is not None and not (result.is_error and body):
        body = jsontext.dump_bytes(result.structured_content)
    return Answer(200, httpx.Headers(), body[:max_bytes], len(body) > max_bytes)


def _text_of(block: ContentBlock) -> str:
    match block:
        case TextContent(text=text) | EmbeddedResource(resource=TextResourceContents(text=text)):
            return text
        case ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"({block.type} left out)"
