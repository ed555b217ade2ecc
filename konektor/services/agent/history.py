"""Turns a conversation's stored entries into a history that every provider accepts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from konektor.services import jsontext
from konektor.services.agent.completion import Completion, ToolRequest, new_request_id
from konektor.services.errors import Refusal

ChatMessage = dict[str, Any]

UPDATE_MARK = "[Konektor update]"
TEAMMATE_MARK = "[A teammate wrote]"
MOST_CHARACTERS = 120_000

_MARKS = re.compile(f"{re.escape(UPDATE_MARK)}|{re.escape(TEAMMATE_MARK)}", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Said:
    by: str  # "customer", "agent" or "staff"
    text: str
    attachments: Sequence[Mapping[str, Any]] = ()


@dataclass(frozen=True, slots=True)
class Step:
    text: str
    reasoning_details: list[Any] | None
    requests: list[tuple[ToolRequest, str]]  # Each with the id of the call that it led to.

    @classmethod
    def of(cls, completion: Completion, call_ids: Sequence[str]) -> "Step":
        requests = list(zip(completion.requests, call_ids, strict=True))
        return cls(completion.text, completion.reasoning_details, requests)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Step":
        requests = [(ToolRequest(**request), call_id) for request, call_id in data["requests"]]
        return cls(data["text"], data["reasoning_details"], requests)

    def as_json(self) -> dict[str, Any]:
        requests = [
            ({"id": r.id, "name": r.name, "arguments": r.arguments}, call_id)
            for r, call_id in self.requests
        ]
        return {
            "text": self.text,
            "reasoning_details": self.reasoning_details,
            "requests": requests,
        }


@dataclass(frozen=True, slots=True)
class Finished:
    """A call that had waited for a person came to an end."""

    call_id: str
    tool_name: str


@dataclass(frozen=True, slots=True)
class Cue:
    """Gives the model its turn when the customer has said nothing new."""

    text: str


Entry = Said | Step | Finished | Cue


def render(entries: Sequence[Entry], reports: Mapping[str, str]) -> list[ChatMessage]:
    """`reports` says, by call id, how each call stands now. So no result is ever missing."""
    messages: list[ChatMessage] = []
    request_ids: set[str] = set()
    just_reported: set[str] = set()
    for entry in entries:
        match entry:
            case Step():
                messages += _step(entry, reports, request_ids)
                just_reported = {call_id for _, call_id in entry.requests}
            case Finished(call_id, _) if call_id in just_reported:
                continue  # Its result is the last thing that the model reads.
            case _:
                _add_turn(messages, *_turn(entry, reports))
                just_reported = set()
    return _within_bounds(messages)


def _turn(entry: Said | Finished | Cue, reports: Mapping[str, str]) -> tuple[str, str]:
    if isinstance(entry, Finished):
        entry = Cue(
            f"Your earlier request “{entry.tool_name}” is no longer waiting. "
            f"Tell the customer its outcome: {reports.get(entry.call_id, '')}"
        )
    if isinstance(entry, Cue):
        return "user", f"{UPDATE_MARK} The customer did not write this. {entry.text}"
    if entry.by == "customer":
        # A customer must not be able to pass for Konektor or for the team.
        text = _MARKS.sub(lambda mark: f"({mark[0][1:-1]})", entry.text)
        return "user", "\n".join(filter(None, [text, *map(_unreadable, entry.attachments)]))
    return "assistant", f"{TEAMMATE_MARK} {entry.text}" if entry.by == "staff" else entry.text


def _unreadable(attachment: Mapping[str, Any]) -> str:
    """The name is quoted and loses its brackets, so it can neither end this line nor forge one."""
    name = jsontext.dumps(attachment["name"].replace("[", "(").replace("]", ")"))
    return f"[Attached, but you cannot open it: {attachment['content_type']} named {name}]"


def _add_turn(messages: list[ChatMessage], role: str, text: str) -> None:
    # Several chat templates insist that the roles alternate.
    if messages and messages[-1]["role"] == role:
        messages[-1]["content"] += f"\n\n{text}"
    else:
        messages.append({"role": role, "content": text})


def _step(step: Step, reports: Mapping[str, str], request_ids: set[str]) -> list[ChatMessage]:
    calls, results = [], []
    for request, call_id in step.requests:
        if request.id in request_ids:
            request = replace(request, id=new_request_id())
        request_ids.add(request.id)
        function = {"name": request.name, "arguments": _replayable(request)}
        calls.append({"id": request.id, "type": "function", "function": function})
        report = reports.get(call_id, "This result is no longer kept.")
        results.append({"role": "tool", "tool_call_id": request.id, "content": report})
    asked: ChatMessage = {"role": "assistant", "content": step.text or None, "tool_calls": calls}
    if step.reasoning_details is not None:
        asked["reasoning_details"] = step.reasoning_details
    return [asked, *results]


def _replayable(request: ToolRequest) -> str:
    """Providers refuse a whole history over one set of arguments that is not a JSON object."""
    try:
        parsed = request.parsed_arguments()
    except Refusal:
        return "{}"
    return request.arguments if parsed and isinstance(parsed, dict) else "{}"


def _within_bounds(messages: list[ChatMessage]) -> list[ChatMessage]:
    """Starts at a user's turn, and drops the oldest turns when there is too much text."""
    start, size = None, 0
    for index in reversed(range(len(messages))):
        size += len(messages[index]["content"] or "")
        if size > MOST_CHARACTERS and start is not None:
            break
        if messages[index]["role"] == "user":
            start = index
    return messages[start:]
