"""Reads what a model answered, trusting none of its shape."""

import re
import secrets
from dataclasses import dataclass
from typing import Any

from konektor.services import jsontext
from konektor.services.errors import Refusal

MOST_REQUESTS_IN_A_STEP = 16
LARGEST_COUNT = 10**9

_USABLE_ID = re.compile(r"[A-Za-z0-9_.:-]{1,128}")
# Local servers can leave a model's reasoning in its text, where a customer would read it.
_THOUGHTS = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class ToolRequest:
    id: str
    name: str
    arguments: str

    def parsed_arguments(self) -> Any:
        try:
            return jsontext.loads(self.arguments) if self.arguments.strip() else {}
        except ValueError as error:
            detail = f"The arguments are not valid JSON ({error}). Send them as one JSON object."
            raise Refusal("invalid_arguments", detail) from None


@dataclass(frozen=True, slots=True)
class Usage:
    prompt_tokens: int
    completion_tokens: int
    cost: float | None
    duration_ms: int


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    requests: list[ToolRequest]
    reasoning_details: list[Any] | None  # Must go back unchanged, even when empty.
    cut_short: bool
    usage: Usage


def read_completion(data: dict[str, Any], duration_ms: int) -> Completion:
    choices = data.get("choices")
    choice = _object(choices[0] if isinstance(choices, list) and choices else None)
    if choice.get("finish_reason") == "error":
        raise ValueError("it ended in an error")
    if not isinstance(message := choice.get("message"), dict):
        raise ValueError("it holds no message")
    calls = message.get("tool_calls")
    reasoning = message.get("reasoning_details")
    return Completion(
        text=_text(message.get("content")),
        requests=[_request(_object(call)) for call in calls] if isinstance(calls, list) else [],
        reasoning_details=reasoning if isinstance(reasoning, list) else None,
        cut_short=choice.get("finish_reason") in ("length", "content_filter"),
        usage=_usage(_object(data.get("usage")), duration_ms),
    )


def new_request_id() -> str:
    return secrets.token_hex(5)[:9]  # Mistral accepts exactly nine letters and digits.


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(content: Any) -> str:
    if isinstance(content, list):
        parts = [_object(part) for part in content]
        content = "".join(
            str(p.get("text") or "") for p in parts if p.get("type", "text") == "text"
        )
    if not isinstance(content, str):
        return ""
    return _THOUGHTS.sub("", content.replace("\x00", "")).strip()


def _request(call: dict[str, Any]) -> ToolRequest:
    function = _object(call.get("function"))
    arguments = function.get("arguments")
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else jsontext.dumps(arguments)
    given = call.get("id")
    request_id = (
        given if isinstance(given, str) and _USABLE_ID.fullmatch(given) else new_request_id()
    )
    name = re.sub(r"[^A-Za-z0-9_-]", "_", str(function.get("name") or "unnamed")[:64])
    return ToolRequest(request_id, name, arguments)


def _usage(usage: dict[str, Any], duration_ms: int) -> Usage:
    def count(name: str) -> int:
        value = usage.get(name)
        return value if type(value) is int and 0 <= value < LARGEST_COUNT else 0

    cost = usage.get("cost")
    known = isinstance(cost, int | float) and 0 <= cost < LARGEST_COUNT
    return Usage(
        count("prompt_tokens"), count("completion_tokens"), cost if known else None, duration_ms
    )
