"""The client for OpenRouter and other OpenAI-compatible servers."""

import asyncio
import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from konektor.services import jsontext
from konektor.services.agent.completion import Completion, read_completion
from konektor.services.errors import Refusal
from konektor.services.executor.scrubbing import Scrubber
from konektor.services.net.client import Answer, NetError, Network
from konektor.services.net.egress import origin_of

OPENROUTER = "https://openrouter.ai/api/v1"
OPENAI = "https://api.openai.com/v1"

ATTEMPTS = 3
FIRST_DELAY_SECONDS = 0.5
LONGEST_DELAY_SECONDS = 20
TOTAL_SECONDS = 90
LOOKUP_SECONDS = 15
MAX_TOKENS = 4_096  # OpenRouter holds credit against this figure, so it stays modest.
ANSWER_BYTES = 2 * 1024 * 1024
MODEL_LIST_BYTES = 16 * 1024 * 1024

_PASSING_STATUSES = {408, 429, 500, 502, 503, 504, 529}
_ADVICE = {
    401: "The model's server refused the key. Save a valid key on the Model page.",
    402: "The model's account is out of credit, or all of it is held for other requests.",
    403: "The model's server declined this request: moderation, a guardrail or a spent budget.",
    404: "The model's server knows no such model or address. Check how both are spelt.",
    429: "The model's server is limiting requests.",
}


class ModelError(Refusal):
    def __init__(self, detail: str, *, passing: bool = False, retry_after: float = 0) -> None:
        super().__init__("model_failed", detail, status=502)
        self.passing = passing  # Trying again may help.
        self.retry_after = retry_after


class KeyRefused(ModelError):
    pass


@dataclass(frozen=True, slots=True)
class ModelEndpoint:
    base_url: str
    api_key: str = field(repr=False)
    name: str = ""

    @property
    def is_openrouter(self) -> bool:
        return origin_of(self.base_url) == origin_of(OPENROUTER)


@dataclass(frozen=True, slots=True)
class ListedModel:
    id: str
    name: str
    supports_tools: bool | None  # None where the server does not say.


class ModelClient:
    def __init__(self, network: Network, endpoint: ModelEndpoint) -> None:
        self._network = network
        self.endpoint = endpoint
        # A local server takes any word for a key, and that word may well be in a reply.
        self._scrubber = Scrubber([endpoint.api_key] if len(endpoint.api_key) >= 8 else [])
        self._headers = [("content-type", "application/json")]
        if endpoint.api_key:
            self._headers.append(("authorization", f"Bearer {endpoint.api_key}"))
        if endpoint.is_openrouter:
            self._headers.append(("x-openrouter-title", "Konektor"))
        # OpenAI's reasoning models refuse the usual name, and some servers know no other.
        at_openai = origin_of(endpoint.base_url) == origin_of(OPENAI)
        self._cap = "max_completion_tokens" if at_openai else "max_tokens"

    async def complete(
        self,
        messages: Sequence[Mapping[str, Any]],
        tools: Sequence[Mapping[str, Any]],
        *,
        may_use_tools: bool = True,
    ) -> Completion:
        request = {"model": self.endpoint.name, "messages": messages, self._cap: MAX_TOKENS}
        if tools:
            # A history that holds tool calls needs the tools, even on the last step.
            request |= (
                {"tools": tools} if may_use_tools else {"tools": tools, "tool_choice": "none"}
            )
        body = jsontext.dump_bytes(request)
        deadline = time.monotonic() + TOTAL_SECONDS
        attempt = 1
        while True:
            try:
                return await self._complete_once(body, deadline - time.monotonic())
            except ModelError as error:
                backoff = FIRST_DELAY_SECONDS * 2 ** (attempt - 1) * random.uniform(0.5, 1)
                delay = max(error.retry_after, backoff)
                in_time = delay <= min(LONGEST_DELAY_SECONDS, deadline - time.monotonic() - 1)
                if not (error.passing and in_time and attempt < ATTEMPTS):
                    raise
            await asyncio.sleep(delay)
            attempt += 1

    async def list_models(self, seconds: float = LOOKUP_SECONDS) -> list[ListedModel]:
        answer = await self._ask("GET", "/models", seconds=seconds, max_bytes=MODEL_LIST_BYTES)
        listed = answer.get("data")
        if not isinstance(listed, list):
            raise ModelError("The model's server sent no list of models.")
        models = []
        for entry in listed:
            if isinstance(entry, dict) and isinstance(entry.get("id"), str):
                supported = entry.get("supported_parameters")
                tools = "tools" in supported if isinstance(supported, list) else None
                models.append(
                    ListedModel(entry["id"], str(entry.get("name") or entry["id"]), tools)
                )
        return models

    async def check_key(self) -> None:
        """Only OpenRouter has this. Its list of models answers without a key, so proves nothing."""
        await self._ask("GET", "/key")

    async def _complete_once(self, body: bytes, seconds: float) -> Completion:
        started = time.monotonic()
        data = await self._ask("POST", "/chat/completions", body=body, seconds=seconds)
        try:
            return read_completion(data, round(1000 * (time.monotonic() - started)))
        except ValueError as error:
            raise ModelError(f"The model's answer cannot be used: {error}.", passing=True) from None

    async def _ask(
        self,
        method: str,
        path: str,
        *,
        body: bytes | None = None,
        seconds: float = LOOKUP_SECONDS,
        max_bytes: int = ANSWER_BYTES,
    ) -> dict[str, Any]:
        url = self.endpoint.base_url + path
        try:
            answer = await self._network.send(
                method, url, headers=self._headers, body=body, seconds=seconds, max_bytes=max_bytes
            )
        except NetError as error:
            passing = error.code != "address_refused"
            raise ModelError(f"The model's server: {error.detail}", passing=passing) from None
        if answer.too_large and answer.status == 200:
            raise ModelError(f"The model's server sent more than {max_bytes // 2**20} MB.")
        try:
            data = jsontext.loads(self._scrubber.text(answer.body.decode(errors="replace")))
        except ValueError:
            data = None
        error_part = _error_in(data)
        if answer.status != 200 or error_part is not None:
            raise _failure(answer, error_part or {})
        if not isinstance(data, dict):
            detail = "The model's server did not answer in JSON. Check its address."
            raise ModelError(detail, passing=True)
        return data


def _error_in(data: Any) -> dict[str, Any] | None:
    """A 200 can hold an error too: at its top, or in its choice."""
    if not isinstance(data, dict):
        return None
    choices = data.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices else None
    error = data.get("error") or (choice.get("error") if isinstance(choice, dict) else None)
    if not error:
        return None
    return error if isinstance(error, dict) else {"message": error}


def _failure(answer: Answer, error: dict[str, Any]) -> ModelError:
    status = answer.status
    if status == 200:
        status = error["code"] if isinstance(error.get("code"), int) else 502
    retry_after = answer.headers.get("retry-after", "")
    availability = error.get("availability")
    passing = (
        status in _PASSING_STATUSES
        or (status == 402 and bool(retry_after))
        or (
            status == 404 and isinstance(availability, dict) and bool(availability.get("retryable"))
        )
    )
    detail = _ADVICE.get(status, f"The model's server answered with status {status}.")
    # Only the message: the metadata can quote the customer.
    if said := str(error.get("message") or "").replace("\x00", "")[:300]:
        detail += f" It said: {said}"
    kind = KeyRefused if status == 401 else ModelError
    seconds = int(retry_after[:9]) if retry_after.isdecimal() else 0
    return kind(detail, passing=passing, retry_after=seconds)
