"""The built-in tool with which the model passes a conversation to the team."""

from contextlib import suppress
from typing import Any

from konektor.services.agent.completion import Completion
from konektor.services.errors import Refusal
from konektor.services.executor.wire_names import HAND_OVER_TOOL

LONGEST_SUMMARY = 1_000

HAND_OVER: dict[str, Any] = {
    "type": "function",
    "function": {
        "name": HAND_OVER_TOOL,
        "description": "Pass the conversation to the team when the customer asks for a person. "
        "The customer is told for you.",
        "parameters": {
            "type": "object",
            "properties": {
                "summary": {
                    "type": "string",
                    "description": "For the team: what the customer wants, and what was done.",
                }
            },
            "required": ["summary"],
        },
    },
}


def summary_in(completion: Completion) -> str | None:
    """None unless it asks for a hand-over. Broken arguments keep nobody from a person."""
    request = next((each for each in completion.requests if each.name == HAND_OVER_TOOL), None)
    if request is None:
        return None
    with suppress(Refusal):
        given = request.parsed_arguments()
        if isinstance(given, dict) and isinstance(summary := given.get("summary"), str):
            return summary.replace("\x00", "").strip()[:LONGEST_SUMMARY]
    return ""
