"""The daily model budget. A conversation that no budget covers costs no query here."""

from datetime import UTC, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Count, Q, Sum
from django.utils import timezone

from apps.activity.models import ModelUse
from apps.inbox.models import Spending
from apps.workspaces.models import Workspace
from apps.workspaces.preferences import budget_json
from apps.workspaces.runtime import rows

_UNTIL = "It starts again at midnight, and an owner can raise it under Settings."


def covers(workspace: Workspace, *, in_widget: bool) -> bool:
    return in_widget or workspace.daily_dollars is not None


def spend(workspace: Workspace, *, in_widget: bool, tokens: int = 0, dollars: float = 0) -> str:
    """Gives why no more may be spent today, if that is so. Call it before storing the ModelUse."""
    spending = _locked(workspace)
    if tokens or dollars:
        rows.update(
            spending,
            widget_tokens=spending.widget_tokens + (tokens if in_widget else 0),
            dollars=spending.dollars + dollars,
        )
    if (limit := workspace.daily_dollars) is not None and spending.dollars >= limit:
        return f"Today's model budget of ${limit:,.2f} is used up. {_UNTIL}"
    if in_widget and spending.widget_tokens >= (limit := workspace.daily_widget_tokens):
        return f"The chat widget's budget of {limit:,} tokens a day is used up. {_UNTIL}"
    return ""


def budget_and_use(workspace: Workspace) -> dict[str, Any]:
    spending = rows.first(Spending, workspace_id=workspace.pk, since__gte=_midnight(workspace))
    tokens = {"widget_tokens": spending.widget_tokens if spending else 0}
    return budget_json(workspace) | {"today": tokens | _costs(workspace)}


def _locked(workspace: Workspace) -> Spending:
    spending = rows.first(Spending, workspace_id=workspace.pk, lock=True)
    midnight = _midnight(workspace)
    if spending is None:
        Spending.objects.bulk_create(
            [Spending(workspace=workspace, since=midnight)], ignore_conflicts=True
        )
        spending = rows.one(Spending, workspace_id=workspace.pk, lock=True)
    if spending.since < midnight:
        rows.update(spending, since=midnight, widget_tokens=0, revision="")
    # Dollars are counted only while they have a limit, so a new one starts from the records.
    if workspace.daily_dollars is not None and spending.revision != workspace.revision:
        rows.update(spending, dollars=_costs(workspace)["dollars"], revision=workspace.revision)
    return spending


def _midnight(workspace: Workspace) -> datetime:
    zone = ZoneInfo(workspace.time_zone)
    return datetime.combine(timezone.localdate(timezone=zone), time(), zone).astimezone(UTC)


def _costs(workspace: Workspace) -> dict[str, Any]:
    uses = ModelUse.objects.filter(workspace=workspace, created_at__gte=_midnight(workspace))
    return uses.aggregate(
        dollars=Sum("cost", default=0.0), calls_without_cost=Count("pk", filter=Q(cost=None))
    )
