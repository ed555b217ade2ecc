"""Sends a frozen request, with retries where they are safe, and says how it ended."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any

from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.exchange import Exchange
from konektor.services.executor.judging import Judge
from konektor.services.executor.mcp.loading import load
from konektor.services.executor.scrubbing import Scrubber
from konektor.services.executor.tool import PreparedTool, may_repeat
from konektor.services.executor.values import (
    CallIdentity,
    Credentials,
    FrozenRequest,
    Listing,
    Outcome,
)
from konektor.services.limits import Limits
from konektor.services.net.client import NetError, Network

BYTES_WITH_PARTS = 2 * 1024 * 1024
LONGEST_WAIT_SECONDS = 60

_MCP_CLIENT = "konektor.services.executor.mcp.client"


class _WorthRetrying(Exception):
    def __init__(self, after: float | None) -> None:
        self.after = after


async def execute(
    tool: PreparedTool,
    request: FrozenRequest,
    credentials: Credentials,
    *,
    call: CallIdentity,
    network: Network,
    limits: Limits,
    retry: bool = True,
    screen: Callable[[Any], Any] | None = None,
) -> Outcome:
    """`screen` gets a successful answer and returns what may be used of it, or raises Refusal."""
    started, definition = time.monotonic(), tool.definition
    max_bytes = max(limits.answer_bytes, BYTES_WITH_PARTS if definition.response_parts else 0)
    exchange = Exchange(tool, request, credentials, call, network, max_bytes)
    if retry and definition.retries and tool.may_repeat:
        outcome = await _with_retries(exchange, limits, screen)
    else:
        outcome, _ = await _attempt(exchange, Judge(tool, limits, screen))
    return replace(outcome, duration_ms=round((time.monotonic() - started) * 1000))


async def list_mcp_tools(
    server: PreparedTool,
    credentials: Credentials,
    *,
    call: CallIdentity,
    network: Network,
    only: str = "",
) -> Listing:
    """What the server of an MCP tool offers. Raises Refusal when it cannot be asked."""
    await load(_MCP_CLIENT)
    from konektor.services.executor.mcp import client

    exchange = Exchange(server, server.freeze({}, call), credentials, call, network, 0)
    return await client.list_tools(exchange, only=only)


def longest_seconds(definition: ToolDefinition) -> float:
    retries = definition.retries if may_repeat(definition) else 0
    return (retries + 1) * definition.timeout_ms / 1000 + retries * LONGEST_WAIT_SECONDS


async def _attempt(exchange: Exchange, judge: Judge) -> tuple[Outcome, str]:
    """The outcome, and the answer's Retry-After."""
    if exchange.tool.definition.kind == "mcp":
        await load(_MCP_CLIENT)
        from konektor.services.executor.mcp import client

        return await client.attempt(exchange, judge)
    try:
        answer = await exchange.attempt()
    except NetError as error:
        return judge.of_error(error), ""
    outcome = judge.of_answer(answer, Scrubber(exchange.secrets))
    return outcome, answer.headers.get("retry-after", "") if outcome.code else ""


async def _with_retries(
    exchange: Exchange, limits: Limits, screen: Callable[[Any], Any] | None
) -> Outcome:
    import stamina

    definition = exchange.tool.definition
    delay, grows = definition.retry_delay_ms / 1000, definition.retry_strategy == "exponential"
    unknown = None
    with suppress(_WorthRetrying):
        async for attempt in stamina.retry_context(
            on=lambda error: isinstance(error, _WorthRetrying) and (error.after or True),
            attempts=definition.retries + 1,
            timeout=None,
            wait_initial=delay,
            wait_max=LONGEST_WAIT_SECONDS,
            wait_jitter=delay if grows else 0,
            wait_exp_base=2 if grows else 1,
            name="tool call",
        ):
            with attempt:
                outcome, header = await _attempt(exchange, Judge(exchange.tool, limits, screen))
                unknown = outcome if outcome.status == "unknown" else unknown
                wait = _seconds_asked(header)
                passing = outcome.unhealthy or outcome.http_status == 408
                if passing and wait <= LONGEST_WAIT_SECONDS:
                    raise _WorthRetrying(wait if wait > attempt.next_wait else None)
    # A later refusal says nothing about what an earlier attempt did.
    return unknown if unknown and outcome.status == "failed" else outcome


def _seconds_asked(retry_after: str) -> float:
    if retry_after.isascii() and retry_after.isdigit():
        return float(retry_after)
    try:
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
