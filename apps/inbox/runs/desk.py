"""What a reply and a suggestion share: the prompt, the tools, and the calls of a step."""

import asyncio
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from apps.activity.models import ModelUse, Origin
from apps.agents.roster import LiveAgent, roster_of
from apps.inbox import budget
from apps.inbox.models import Channel, Conversation
from apps.inbox.runs.transcript import Transcript
from apps.tools.calls.intents import Intent, Unavailable, intend, new_call, set_arguments
from apps.tools.calls.lookups import look_up
from apps.tools.calls.path import Opened, open_call, store_refused
from apps.tools.calls.sending import deliver
from apps.tools.catalogue import Caller, catalogue_of
from apps.workspaces.models import Workspace
from apps.workspaces.revisions import current_workspace
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.database import unit
from konektor.services import jsontext
from konektor.services.agent.completion import Completion, ToolRequest
from konektor.services.agent.hand_over import HAND_OVER
from konektor.services.agent.history import Step
from konektor.services.errors import Refusal

NO_MODEL = "No model is chosen yet. An owner or an admin can choose one on the Model page."
BYTES_IN_A_TOKEN = 4


@dataclass
class AgentDesk:
    """Methods that touch the database run inside a unit."""

    workspace: Workspace
    conversation: Conversation
    agent: LiveAgent
    origin: Origin
    transcript: Transcript
    tools: Sequence[dict[str, Any]] = ()
    with_lookups: Set[str] = frozenset()  # The wire names of offered tools that have one.
    budget_spent: str = ""

    def messages(self) -> list[dict[str, Any]]:
        return [self.agent.system_message, *self.transcript.messages()]

    def offer_tools(self) -> None:
        offered = catalogue_of(self.workspace).offered_to(self._caller(self.agent))
        self.tools = [tool.function for tool in offered]
        self.with_lookups = {tool.row.wire_name for tool in offered if tool.definition.lookup}
        if self.agent.may_hand_over and self.origin == Origin.AGENT:
            self.tools = [*self.tools, HAND_OVER]

    def check_budget(self, completion: Completion | None = None) -> None:
        """Counts the completion first. A teammate's suggestion is not the widget's doing."""
        workspace = current_workspace(self.workspace.pk)
        in_widget = self.conversation.channel == Channel.WIDGET and self.origin == Origin.AGENT
        if budget.covers(workspace, in_widget=in_widget):
            self.budget_spent = budget.spend(
                workspace,
                in_widget=in_widget,
                tokens=self._tokens_in(completion) if completion else 0,
                dollars=(completion.usage.cost or 0) if completion else 0,
            )

    async def look_up_records(self, completion: Completion) -> dict[ToolRequest, Any]:
        async def record_for(request: ToolRequest) -> Any:
            try:
                return await look_up(await unit(self._intend, request))
            except Refusal:
                return None  # Opening the call meets the same refusal, and records it.

        requests = [each for each in completion.requests if each.name in self.with_lookups]
        records = await asyncio.gather(*map(record_for, requests)) if requests else []
        return dict(zip(requests, records, strict=True))

    def open_calls(
        self, completion: Completion, records: Mapping[ToolRequest, Any]
    ) -> tuple[Step, list[Opened]]:
        # Rights are read again: they may have changed while the model was thinking.
        self.workspace = current_workspace(self.workspace.pk)
        opened = [self._open(request, records.get(request)) for request in completion.requests]
        step = Step.of(completion, [str(each.call.pk) for each in opened])
        # A joined call is the copy that is being sent, if this very step opened it.
        calls = [each.call for each in sorted(opened, key=lambda each: not each.joined)]
        self.transcript.add_step(step, calls)
        self.record_use(completion)
        return step, opened

    def record_use(self, completion: Completion) -> None:
        self.check_budget(completion)
        usage = completion.usage
        rows.insert(
            rows.new(
                ModelUse,
                workspace_id=self.workspace.pk,
                conversation_id=self.conversation.pk,
                model=self.agent.model.endpoint.name if self.agent.model else "",
                prompt_tokens=usage.prompt_tokens,
                completion_tokens=usage.completion_tokens,
                cost=usage.cost,
                duration_ms=usage.duration_ms,
            )
        )

    def _tokens_in(self, completion: Completion) -> int:
        """An estimate, if the server does not count them."""
        stated = completion.usage.prompt_tokens + completion.usage.completion_tokens
        if stated:
            return stated
        exchanged = jsontext.dump_bytes([self.messages(), self.tools, completion.text])
        return len(exchanged) // BYTES_IN_A_TOKEN

    def _intend(self, request: ToolRequest) -> Intent:
        agent = roster_of(self.workspace).by_id.get(self.agent.row.pk)
        tool = catalogue_of(self.workspace).by_wire_name.get(request.name)
        if agent is None or tool is None or not tool.is_open_to(caller := self._caller(agent)):
            raise Unavailable(request.name)
        return intend(self.workspace, caller, tool, request.parsed_arguments())

    def _open(self, request: ToolRequest, record: Any) -> Opened:
        try:
            return open_call(self._intend(request), record)
        except Refusal as refusal:
            tool = catalogue_of(self.workspace).by_wire_name.get(request.name)
            name = tool.row.name if tool else request.name
            call = new_call(self.workspace, self._caller(self.agent), name, tool)
            with suppress(Refusal):
                set_arguments(call, tool, request.parsed_arguments())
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
