"""The agent loop: ask the model, use the tools that it asks for, and go round until it replies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from konektor.services.agent.completion import MOST_REQUESTS_IN_A_STEP, Completion
from konektor.services.agent.hand_over import HAND_OVER, summary_in
from konektor.services.agent.model import ModelClient, ModelError


@dataclass(frozen=True, slots=True)
class Reply:
    completion: Completion


@dataclass(frozen=True, slots=True)
class Pause:
    """A card is waiting. Nothing of the run stays in memory."""


@dataclass(frozen=True, slots=True)
class HandOver:
    reason: str  # For the team.
    completion: Completion | None = None  # Of no use, but paid for.
    cause: Literal["failed", "asked", "budget"] = "failed"
    summary: str = ""


Ending = Reply | Pause | HandOver


class Desk(Protocol):
    """The conversation as the loop sees it."""

    @property
    def tools(self) -> Sequence[Mapping[str, Any]]: ...

    @property
    def budget_spent(self) -> str:
        """Why the model may not be asked again, if that is so."""

    def messages(self) -> Sequence[Mapping[str, Any]]: ...

    async def use_tools(self, completion: Completion) -> Ending | None:
        """Store the step and its results. None means that the model may read them and go on."""


async def advance(model: ModelClient, desk: Desk, steps: int) -> Ending:
    completion = None
    for steps_left in reversed(range(steps)):
        if desk.budget_spent:
            return HandOver(desk.budget_spent, cause="budget")
        try:
            completion = await model.complete(
                desk.messages(), desk.tools, may_use_tools=steps_left > 0
            )
        except ModelError as error:
            return HandOver(error.detail)
        if problem := _unusable(completion):
            return HandOver(problem, completion)
        if not completion.requests:
            return Reply(completion)
        if (summary := summary_in(completion)) is not None and HAND_OVER in desk.tools:
            return HandOver("The customer asked for a person.", completion, "asked", summary)
        # Some servers ignore tool_choice, so the last step is enforced here too.
        if steps_left and (ending := await desk.use_tools(completion)):
            return ending
    return HandOver(
        "The agent used up its steps (the limit `steps`) without an answer.", completion
    )


def _unusable(completion: Completion) -> str:
    if completion.cut_short:
        return "The model's answer was cut short, so none of it was used."
    if len(completion.requests) > MOST_REQUESTS_IN_A_STEP:
        return f"The model asked for more than {MOST_REQUESTS_IN_A_STEP} tools at once."
    if not completion.requests and (not completion.text or "<tool_call>" in completion.text):
        return "The model gave no answer that a customer could read."
    return ""
