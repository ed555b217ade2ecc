"""The limits of a workspace, by their public names."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Limits:
    tools: int = 10
    parameters: int = 8
    headers: int = 5
    response_parts: int = 20
    description_characters: int = 500
    requests_per_minute: int = 6_000
    answer_bytes: int = 65_536
    agent_characters: int = 4_000
    calls_per_hour: int = 300
    steps: int = 4
    approval_seconds: int = 1_800
    message_characters: int = 16_000
