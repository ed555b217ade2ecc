"""One run of the agent: from reading the conversation to a reply, a pause or a hand-over.

A conversation's token is the right to speak for its agent. Every unit checks it, so a run that
was overtaken by a teammate, or by the sweeper, stores nothing and sends nothing more.
"""

import asyncio
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

from apps.activity.models import Origin
from apps.agents.roster import roster_of
from apps.inbox import away, thread
from apps.inbox.models import Conversation, Kind, Status
from apps.inbox.runs import quiet
from apps.inbox.runs.desk import NO_MODEL, AgentDesk, deliver_all
from apps.inbox.runs.transcript import Transcript
from apps.tools.calls.path import Opened
from apps.workspaces.revisions import current_workspace
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.database import DatabaseDown, unit
from apps.workspaces.runtime.process import log
from apps.workspaces.runtime.sweeper import Leases, lease_end
from apps.workspaces.runtime.tasks import broker, enqueue
from apps.workspaces.runtime.trail import span
from konektor.services.agent.completion import Completion, ToolRequest
from konektor.services.agent.loop import Ending, HandOver, Pause, Reply, advance

leases = Leases(Conversation, "run_token")


def start_run(conversation: Conversation, *, again: bool = False) -> None:
    """The caller holds the lock, and saves. `again` takes up a run whose process died."""
    conversation.status = Status.WORKING
    conversation.run_token, conversation.lease_until = secrets.token_hex(16), lease_end()
    conversation.lapses = max(conversation.lapses, 1) if again else 0
    if not again or conversation.due:
        conversation.steps_used = 0
    conversation.due = False
    enqueue(answer, str(conversation.pk), conversation.run_token)


def give_up(conversation: Conversation, ending: HandOver, *, read_up_to: int | None = None) -> None:
    """Tells the customer, and hands the conversation to the team."""
    workspace = current_workspace(conversation.workspace_id)
    agent = roster_of(workspace).by_id.get(conversation.agent_id)
    answers = read_up_to or conversation.length
    say = partial(thread.add, conversation, author=agent.row.name if agent else "", answers=answers)
    if agent:
        say(Kind.NOTICE, agent.row.handover_message)
        away.tell_when_back(workspace, conversation, answers=answers)
    why = f"Handed to the team. {ending.reason}"
    thread.hand_over(conversation, why, ending.cause, summary=ending.summary)
    if ending.cause == "asked":
        say(Kind.SUMMARY, ending.summary)


@broker.task("answer")
async def answer(conversation_id: str, token: str) -> None:
    with leases.hold(token), span("run", conversation_id=conversation_id):
        try:
            await _answer(UUID(conversation_id), token)
        except DatabaseDown:
            raise  # The lease lapses, and the run is taken up from its last stored step.
        except Exception:
            log.exception("The run of conversation %s broke off", conversation_id)
            await unit(_break_off, UUID(conversation_id), token)


async def _answer(conversation_id: UUID, token: str) -> None:
    run = await unit(_begin, conversation_id, token)
    while isinstance(run, float):
        await asyncio.sleep(run)
        run = await unit(_begin, conversation_id, token)
    if not isinstance(run, Run):
        return
    model, steps = run.agent.model, run.workspace.limits.steps - run.conversation.steps_used
    ending = await advance(model, run, steps) if model else HandOver(NO_MODEL)
    if not run.over:
        await unit(run.end, ending)


def _break_off(conversation_id: UUID, token: str) -> None:
    if conversation := rows.first(Conversation, id=conversation_id, run_token=token, lock=True):
        give_up(conversation, HandOver("Konektor failed while answering. Its log has the cause."))
        thread.save(conversation)


@dataclass(kw_only=True)
class Run(AgentDesk):
    token: str
    read_up_to: int
    over: bool = False
    asked_to_wait: bool = False

    async def use_tools(self, completion: Completion) -> Ending | None:
        opened = await unit(self._store_step, completion, await self.look_up_records(completion))
        if opened is None:
            self.over = True
            return Pause()
        await deliver_all(opened)
        # Asked again, since a code tool makes its cards only as it runs.
        if any(each.made_a_card for each in opened):
            self.over = not any(each.departure for each in opened)
            return Pause()
        if any(each.departure and each.departure.screen.identity for each in opened):
            await unit(self._meet_customer)
        return None

    def end(self, ending: Ending) -> None:
        is_ours = self._still_ours()  # The conversation's lock always comes before the budget's.
        if not isinstance(ending, Pause) and ending.completion:
            self.record_use(ending.completion)
        if not is_ours:
            return
        if isinstance(ending, HandOver):
            give_up(self.conversation, ending, read_up_to=self.read_up_to)
        elif isinstance(ending, Reply):
            self._say(Kind.AGENT, ending.completion.text)
            self._let_go()
        else:
            self._ask_to_wait()
            self._let_go()
        thread.save(self.conversation)

    def _store_step(
        self, completion: Completion, records: Mapping[ToolRequest, Any]
    ) -> list[Opened] | None:
        if not self._still_ours():
            self.record_use(completion)
            return None
        step, opened = self.open_calls(completion, records)
        thread.add(self.conversation, Kind.STEP, step=step.as_json(), answers=self.read_up_to)
        self.conversation.steps_used += 1
        if any(each.made_a_card for each in opened):
            self._ask_to_wait()
            if not any(each.departure for each in opened):
                self._let_go(Status.WAITING_APPROVAL)
        thread.save(self.conversation)
        return opened

    def _ask_to_wait(self) -> None:
        if not self.asked_to_wait:
            self._say(Kind.NOTICE, self.agent.row.wait_message)
            away.tell_when_back(self.workspace, self.conversation, answers=self.read_up_to)
        self.asked_to_wait = True

    def _meet_customer(self) -> None:
        self._still_ours()
        self.offer_tools()

    def _still_ours(self) -> bool:
        held = rows.first(Conversation, id=self.conversation.pk, run_token=self.token, lock=True)
        self.conversation = held or self.conversation
        return held is not None

    def _say(self, kind: Kind, text: str) -> None:
        thread.add(
            self.conversation, kind, text, author=self.agent.row.name, answers=self.read_up_to
        )

    def _let_go(self, status: Status | None = None) -> None:
        self.conversation.answered = self.read_up_to
        if self.conversation.due:
            start_run(self.conversation)
        else:
            thread.rest(self.conversation, status)


def _begin(conversation_id: UUID, token: str) -> Run | float | None:
    """A number is the seconds to wait for more messages, before trying again."""
    conversation = rows.first(Conversation, id=conversation_id, run_token=token, lock=True)
    if conversation is None:
        return None
    workspace = current_workspace(conversation.workspace_id)
    agent = roster_of(workspace).by_id.get(conversation.agent_id)
    if agent is None or not agent.row.auto_reply:
        thread.leave_to_team(conversation)
        away.tell_when_back(workspace, conversation, answers=conversation.length)
        thread.save(conversation)
        return None
    if seconds := quiet.seconds_left(conversation, agent.row.quiet_seconds):
        return seconds
    if conversation.lapses:  # Counted here: time in a queue, or with Redis down, is no crash.
        rows.update(conversation, lapses=conversation.lapses + 1)
    if conversation.due:  # It came before this run had read anything, so this run answers it.
        rows.update(conversation, due=False, steps_used=0)
    run = Run(
        workspace,
        conversation,
        agent,
        Origin.AGENT,
        Transcript.load(conversation),
        token=token,
        read_up_to=conversation.length,
    )
    run.offer_tools()
    run.check_budget()
    return run
