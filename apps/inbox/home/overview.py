"""The figures of the home page and of GET /statistics."""

from typing import Any

from django.db.models import Min
from django.utils import timezone

from apps.activity.ids import id_at
from apps.activity.models import Call
from apps.activity.periods import Period, figures_of
from apps.inbox.pages import lists
from apps.tools.calls.quotas import HOUR
from apps.tools.models import Quota
from apps.workspaces.access import Actor
from apps.workspaces.models import Workspace
from apps.workspaces.runtime import rows

NEEDS_A_PERSON = {
    "approvals": lists.APPROVAL,
    "unknown": lists.UNKNOWN,
    "handed_over": lists.HANDED_OVER,
    "drafts": lists.DRAFTS,
}
OUT_OF_ORDER = 50  # Calls that race may get their ids and their numbers in different orders.


def overview(actor: Actor, period: Period) -> dict[str, Any]:
    workspace = actor.workspace
    return figures_of(actor, period) | {
        "quota": {"used": _calls_this_hour(workspace), "limit": workspace.limits.calls_per_hour},
        "waiting": {name: lists.tab_of(actor, view).count for name, view in NEEDS_A_PERSON.items()},
    }


def calls_ever(workspace: Workspace) -> int:
    return rows.one(Quota, workspace_id=workspace.pk).last_number


def _calls_this_hour(workspace: Workspace) -> int:
    recent = Call.objects.filter(
        workspace=workspace, pk__gte=id_at(timezone.now() - HOUR), number__isnull=False
    )
    first = recent.order_by("pk")[:OUT_OF_ORDER].aggregate(first=Min("number"))["first"]
    return 0 if first is None else int(calls_ever(workspace) - first + 1)
