"""What goes into the executor and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from konektor.services.executor.definition import Auth, Pin
from konektor.services.net.connections import ClientCertificate

TOOL_CHANGED = "mcp_tool_changed"


@dataclass(frozen=True, slots=True)
class CallIdentity:
    id: str  # Also its idempotency key, which so survives retries and restarts.
    workspace: str


@dataclass(frozen=True, slots=True)
class FrozenRequest:
    """Everything that will be sent except credentials, which are added as it leaves."""

    method: str
    url: str
    headers: list[tuple[str, str]]
    body: str | None


class TokenSource(Protocol):
    async def access_token(self, *, rejected: str | None = None) -> str:
        """A token other than `rejected`. Raises Refusal when none can be had."""


@dataclass(frozen=True, slots=True, repr=False)
class Credentials:
    auth: Auth = field(default_factory=Auth)  # With its secrets; a profile is already resolved.
    secrets: Mapping[str, str] = field(default_factory=dict)  # The tool's own, by slot.
    certificate: ClientCertificate | None = None
    tokens: TokenSource | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    """Every text in it is already scrubbed of secrets."""

    status: Literal["succeeded", "failed", "unknown"]
    code: str = ""
    message: str = ""  # For staff and the model: the cause, with an excerpt of any error.
    result: Any = None  # What the model gets.
    note: str = ""  # Told to the model beside the result, such as what was cut.
    mismatch: str = ""  # How the answer differs from the return type or the output schema.
    http_status: int | None = None
    duration_ms: int = 0
    preview: str = ""  # The start of the answer.
    answer: Any = None  # The whole parsed answer; shown by a test, never stored.
    unhealthy: bool = False  # Counts toward the circuit breaker: no answer, a 429 or a 5xx.


@dataclass(frozen=True, slots=True)
class Offered:
    """A tool in an MCP server's list."""

    pin: Pin
    title: str
    claims_to_read: bool  # Shown to staff, and never believed.


@dataclass(frozen=True, slots=True)
class Listing:
    tools: list[Offered]
    cut: bool  # The server has more than these.
