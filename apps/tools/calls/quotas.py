"""The workspace's calls an hour and each tool's calls a minute, both over a sliding window."""

from datetime import timedelta

from apps.activity.models import Call, Origin
from apps.tools.catalogue import LiveTool, catalogue_of
from apps.tools.models import Quota
from apps.workspaces.models import Workspace
from apps.workspaces.runtime import rows
from konektor.services.errors import Refusal

HOUR = timedelta(hours=1)
MINUTE = timedelta(minutes=1)
IDENTIFYING_ATTEMPTS = 5


def lock(workspace: Workspace) -> Quota:
    return rows.one(Quota, workspace_id=workspace.pk, lock=True)


def take(quota: Quota, workspace: Workspace, tool: LiveTool, call: Call) -> None:
    if call.origin == Origin.TEST:
        return
    number = quota.last_number + 1
    hourly = workspace.limits.calls_per_hour
    # The hour is full exactly when the call that came `hourly` calls ago is still inside it.
    if number > hourly and rows.first(
        Call,
        workspace_id=workspace.pk,
        number=number - hourly,
        created_at__gt=call.created_at - HOUR,
    ):
        raise Refusal(
            "rate_limited",
            f"This workspace has reached its limit of {hourly:,} tool calls an hour "
            "(calls_per_hour). Try again later, or ask an owner to raise it in Settings.",
        )
    if per_minute := tool.definition.rate_limit_per_minute:
        recent = Call.objects.filter(
            tool_id=call.tool_id, created_at__gt=call.created_at - MINUTE, number__isnull=False
        )
        if recent[:per_minute].count() >= per_minute:
            raise Refusal(
                "rate_limited",
                f"This tool has reached its limit of {per_minute:,} calls a minute "
                "(rate_limit_per_minute). Try again shortly.",
            )
    if tool.definition.identifies:
        _check_attempts(workspace, call)
    rows.update(quota, last_number=number)
    call.number = number


def _check_attempts(workspace: Workspace, call: Call) -> None:
    """Guessing an order number and an e-mail must not pay."""
    tools = catalogue_of(workspace).by_id
    identifying = [key for key, tool in tools.items() if tool.definition.identifies]
    attempts = Call.objects.filter(
        conversation_id=call.conversation_id, tool_id__in=identifying, number__isnull=False
    )
    if attempts.count() >= IDENTIFYING_ATTEMPTS:
        raise Refusal(
            "too_many_attempts",
            f"The customer could not be identified in {IDENTIFYING_ATTEMPTS} attempts. "
            "Only a teammate can help with their orders now.",
        )
