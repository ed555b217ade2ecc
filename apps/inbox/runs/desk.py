"""What a reply and a suggestion share: the prompt, the tools, and the calls of a step."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from apps.activity.models import ModelUse, Origin
from apps.agents.roster import LiveAgent, roster_of
from apps.inbox.models import Conversation
from apps.inbox.runs.transcript import Transcript
from apps.tools.calls.path import Opened, Unavailable, new_call, open_call, store_refused
from apps.tools.calls.sending import deliver
from apps.tools.catalogue import Caller, catalogue_of
from apps.workspaces.models import Workspace
from apps.workspaces.revisions import current_workspace
from apps.workspaces.runtime import rows
from konektor.services.agent.completion import Completion, ToolRequest
from konektor.services.agent.history import Step
from konektor.services.errors import Refusal

NO_MODEL = "No model is chosen yet. An owner or an admin can choose one on the Model page."


@dataclass
class AgentDesk:
    """Methods that touch the database run inside a unit."""

    workspace: Workspace
    conversation: Conversation
    agent: LiveAgent
    origin: Origin
    transcript: Transcript
    tools: Sequence[dict[str, Any]] = ()

    def messages(self) -> list[dict[str, Any]]:
        return [self.agent.system_message, *self.transcript.messages()]

    def offer_tools(self) -> None:
        available = catalogue_of(self.workspace).open_to(self._caller(self.agent))
        self.tools = [tool.function for tool in available]

    def open_calls(self, completion: Completion) -> tuple[Step, list[Opened]]:
        # Rights are read again: they may have changed while the model was thinking.
        self.workspace = current_workspace(self.workspace.pk)
        agent = roster_of(self.workspace).by_id.get(self.agent.row.pk)
        opened = [self._open(agent, request) for request in completion.requests]
        step = Step.of(completion, [str(each.call.pk) for each in opened])
        # A joined call is the copy that is being sent, if this very step opened it.
        calls = [each.call for each in sorted(opened, key=lambda each: not each.joined)]
        self.transcript.add_step(step, calls)
        self.record_use(completion)
        return step, opened

    def record_use(self, completion: Completion) -> None:
        usage = completion.usage
        rows.insert(
            ModelUse(
                workspace_id=self.workspace.pk,
                conversation_id=self.conversation.pk,
                model=self.agent.model.endpoint.name if self.agent.model else "",
                prompt_tokens=usage.prompt_tokens,
                completion_tokens=usage.completion_tokens,
                cost=usage.cost,
                duration_ms=usage.duration_ms,
            )
        )

    def _open(self, agent: LiveAgent | None, request: ToolRequest) -> Opened:
        caller = self._caller(agent or self.agent)
        tool = catalogue_of(self.workspace).by_wire_name.get(request.name)
        arguments = None
        try:
            if agent is None or tool is None or not tool.is_open_to(caller):
                raise Unavailable(request.name)
            arguments = request.parsed_arguments()
            return open_call(self.workspace, caller, tool, arguments)
        except Refusal as refusal:
            call = new_call(self.workspace, caller, tool.row.name if tool else request.name, tool)
            call.arguments = arguments
            return Opened(store_refused(call, refusal))

    def _caller(self, agent: LiveAgent) -> Caller:
        return agent.as_caller(
            self.origin,
            customer=self.conversation.customer,
            reads_only=self.origin == Origin.SUGGESTION,
            conversation_id=self.conversation.pk,
            conversation_name=self.conversation.name,
        )


async def deliver_all(opened: list[Opened]) -> None:
    departures = [each.departure for each in opened if each.departure]
    if len(departures) == 1:
        await deliver(departures[0])
    elif departures:
        await asyncio.gather(*map(deliver, departures))
