from collections.abc import Mapping, Sequence
from typing import Any

from apps.workspaces.runtime.trail import span
from konektor.services.agent.completion import Completion
from konektor.services.agent.model import ModelClient


class WatchedModel(ModelClient):
    """Each completion, with its retries, is a span."""

    async def complete(
        self,
        messages: Sequence[Mapping[str, Any]],
        tools: Sequence[Mapping[str, Any]],
        *,
        may_use_tools: bool = True,
    ) -> Completion:
        with span("model call", model=self.endpoint.name) as facts:
            completion = await super().complete(messages, tools, may_use_tools=may_use_tools)
            facts["prompt_tokens"] = completion.usage.prompt_tokens
            facts["completion_tokens"] = completion.usage.completion_tokens
            return completion
