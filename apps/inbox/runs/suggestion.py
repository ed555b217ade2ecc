"""A reply that a teammate asks for by hand. It may read, but it changes and says nothing."""

from uuid import UUID

from apps.activity.models import Origin
from apps.agents.roster import roster_of
from apps.inbox.runs.desk import NO_MODEL, AgentDesk, deliver_all
from apps.inbox.runs.transcript import Transcript
from apps.inbox.thread import access_conversation
from apps.workspaces.access import Actor
from apps.workspaces.models import Scope
from apps.workspaces.runtime.database import unit
from konektor.services.agent.completion import Completion
from konektor.services.agent.history import Cue, Said
from konektor.services.agent.loop import Ending, HandOver, Reply, advance
from konektor.services.agent.model import ModelError
from konektor.services.errors import Conflict


class Suggestion(AgentDesk):
    async def use_tools(self, completion: Completion) -> Ending | None:
        _, opened = await unit(self.open_calls, completion, {})
        await deliver_all(opened)
        return None


async def suggest_reply(actor: Actor, conversation_id: str | UUID) -> str:
    desk = await unit(_begin, actor, conversation_id)
    if desk.agent.model is None:
        raise Conflict("no_model", NO_MODEL)
    ending = await advance(desk.agent.model, desk, desk.workspace.limits.steps)
    assert isinstance(ending, Reply | HandOver), "Nothing that a suggestion may use can wait."
    if ending.completion:
        await unit(desk.record_use, ending.completion)
    if isinstance(ending, HandOver) and ending.cause == "budget":
        raise Conflict("budget_spent", ending.reason)
    if isinstance(ending, HandOver):
        raise ModelError(ending.reason)
    return ending.completion.text


def _begin(actor: Actor, conversation_id: str | UUID) -> Suggestion:
    actor.require(Scope.CONVERSE)
    conversation = access_conversation(actor, conversation_id)
    agent = roster_of(actor.workspace).by_id.get(conversation.agent_id)
    if agent is None:
        raise Conflict("unknown_agent", "This conversation's agent was deleted.")
    transcript = Transcript.load(conversation)
    last = transcript.entries[-1] if transcript.entries else None
    if isinstance(last, Said) and last.by != "customer":
        transcript.entries.append(Cue("Write the next message to the customer."))
    desk = Suggestion(actor.workspace, conversation, agent, Origin.SUGGESTION, transcript)
    desk.offer_tools()
    desk.check_budget()
    return desk
