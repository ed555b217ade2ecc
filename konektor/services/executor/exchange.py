"""One attempt under one deadline: the token, the request, its redirects and the body."""

import asyncio
from dataclasses import dataclass, field, replace
from time import monotonic

import httpx

from konektor.services.errors import Refusal
from konektor.services.executor.building import overlaid
from konektor.services.executor.scrubbing import Scrubber
from konektor.services.executor.secrets import missing_secret
from konektor.services.executor.signing import OAUTH_KINDS, Signature, sign
from konektor.services.executor.tool import PreparedTool
from konektor.services.executor.values import CallIdentity, Credentials, FrozenRequest
from konektor.services.net.client import Answer, NetError, Network, timed_out
from konektor.services.net.egress import AddressRefused, origin_of, parse_url

MAX_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)


def too_many_redirects() -> Refusal:
    detail = f"This address redirects more than {MAX_REDIRECTS} times. Use the final address."
    return Refusal("too_many_redirects", detail)


@dataclass(slots=True, repr=False)
class Exchange:
    """Lives for a whole call, so that a token is renewed once and every one is scrubbed."""

    tool: PreparedTool
    request: FrozenRequest
    credentials: Credentials
    call: CallIdentity
    network: Network
    max_bytes: int
    secrets: list[str] = field(default_factory=list)
    renewed: bool = False
    _deadline: float = 0
    _at_home: bool = True

    async def attempt(self) -> Answer:
        """Raises NetError, which says whether the request may have arrived."""
        seconds = self.start()
        try:
            token = await self.token(None)
            answer = await self._follow(token)
            if answer.status == 401 and token and self._at_home and not self.renewed:
                self.renewed = True
                answer = await self._follow(await self.token(token))
        except Refusal as refusal:
            raise NetError(refusal.code, refusal.detail, sent=False) from None
        except TimeoutError:
            raise timed_out(seconds, sent=False) from None
        except NetError as error:
            if error.code == "timeout":  # Name the tool's time, not what was left of it.
                raise timed_out(seconds, sent=error.sent, status=error.status) from None
            raise
        return answer

    def start(self) -> float:
        """Sets the deadline of an attempt, and gives its seconds."""
        seconds = self.tool.definition.timeout_ms / 1000
        self._deadline = monotonic() + seconds
        return seconds

    async def token(self, rejected: str | None) -> str:
        kind, tokens = self.credentials.auth.kind, self.credentials.tokens
        if kind in ("none", "profile") and self.tool.definition.auth.kind != "none":
            raise missing_secret()
        if kind not in OAUTH_KINDS or tokens is None:
            return ""
        async with asyncio.timeout(self._deadline - monotonic()):
            return await tokens.access_token(rejected=rejected)

    def signature(self, token: str) -> Signature:
        signature = sign(self.tool.secret_pairs, self.tool.body_format, self.credentials, token)
        self.secrets += signature.secrets
        return signature

    @property
    def identity(self) -> list[tuple[str, str]]:
        return [
            ("X-Tenant-ID", self.call.workspace),
            ("X-Kernel-Request-ID", self.call.id),
            ("X-Idempotency-Key", self.call.id),
        ]

    async def _follow(self, token: str) -> Answer:
        signature = self.signature(token)
        signed = signature.apply(self.request)
        request = FrozenRequest(
            signed.method, signed.url, overlaid(self.identity, signed.headers), signed.body
        )
        self._at_home = True
        for _ in range(MAX_REDIRECTS + 1):
            answer = await self._send(request)
            moved = answer.status in _REDIRECTS and "location" in answer.headers
            if not moved or self.tool.definition.is_write:
                return answer
            request = self._redirected(request, answer, signature)
        raise too_many_redirects()

    async def _send(self, request: FrozenRequest) -> Answer:
        if (seconds := self._deadline - monotonic()) <= 0:
            raise TimeoutError
        return await self.network.send(
            request.method,
            request.url,
            headers=request.headers,
            body=None if request.body is None else request.body.encode(),
            seconds=seconds,
            max_bytes=self.max_bytes,
            # aiohttp repeats a read by itself on a dropped connection, which is harmless.
            once=self.tool.definition.is_write,
            certificate=self.credentials.certificate if self._at_home else None,
        )

    def _redirected(
        self, request: FrozenRequest, answer: Answer, signature: Signature
    ) -> FrozenRequest:
        source = parse_url(request.url)
        try:
            target = source.join(answer.headers["location"]).copy_with(fragment=None)
        except (httpx.InvalidURL, ValueError):
            raise AddressRefused("it redirects to something that is not a URL") from None
        request = replace(request, url=str(target))
        if answer.status == 303 and request.method != "HEAD":
            request = replace(request, method="GET", body=None)
        if self._at_home and origin_of(target) == origin_of(source):
            return signature.reapply(request)
        self._at_home = False
        if request.body is not None or Scrubber(self.secrets).text(request.url) != request.url:
            raise AddressRefused("it redirects your data or a secret to another site")
        if self.network.egress.is_listed(target) and not self.network.egress.is_listed(source):
            raise AddressRefused("it redirects from a public site into your own network")
        return replace(request, headers=[])
