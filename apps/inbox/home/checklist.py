"""The steps that set a new workspace up. Each ticks itself."""

from dataclasses import dataclass

from apps.activity.models import Call, CallStatus, Origin
from apps.agents.models import ModelConnection
from apps.inbox.home.overview import calls_ever
from apps.inbox.models import Conversation
from apps.tools.models import Tool
from apps.workspaces.access import Actor
from apps.workspaces.models import Invitation, Membership, Scope

IN_USE_AFTER = 100  # Calls. Someone who works alone is not asked for a teammate for ever.
NEWEST_LOOKED_AT = 500


@dataclass(frozen=True, slots=True)
class Step:
    title: str
    why: str
    url_name: str
    done: bool


def checklist(actor: Actor) -> list[Step]:
    """Empty for a member, and once the workspace is set up or in use."""
    workspace = actor.workspace
    if not actor.may(Scope.CONFIGURE) or calls_ever(workspace) >= IN_USE_AFTER:
        return []
    switches = list(Tool.objects.filter(workspace=workspace).values_list("enabled", flat=True))
    passed = Call.objects.filter(workspace=workspace, status=CallStatus.SUCCEEDED).order_by("-pk")
    steps = [
        Step(
            "Choose a model",
            "It writes the agent's replies.",
            "admin:model",
            ModelConnection.objects.filter(workspace=workspace).exclude(name="").exists(),
        ),
        Step(
            "Add your first tool",
            "One address of your API, such as a stock check.",
            "admin:tools_tool_add",
            bool(switches),
        ),
        Step(
            "Test it",
            "Open the tool and press Run test to see what the agent would get.",
            "admin:tools_tool_changelist",
            Origin.TEST in passed.values_list("origin", flat=True)[:NEWEST_LOOKED_AT],
        ),
        Step(
            "Switch it on",
            "The agent uses only the tools that are on.",
            "admin:tools_tool_changelist",
            any(switches),
        ),
        Step(
            "Try it as a customer",
            "Ask a question, and watch the agent use the tool.",
            "inbox:try_it",
            Conversation.objects.filter(workspace=workspace).exists(),
        ),
        Step(
            "Invite a teammate",
            "They approve requests and take over conversations.",
            "admin:members",
            Membership.objects.filter(workspace=workspace).count() > 1
            or Invitation.objects.filter(workspace=workspace).exists(),
        ),
    ]
    return [] if all(step.done for step in steps) else steps
