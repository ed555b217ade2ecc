"""What happens to calls with nobody asking: expiry, voiding, and recovery after a crash."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.activity.models import ON_A_CARD, UNDER_WAY, Call, CallStatus
from apps.tools import events
from apps.tools.calls import cards, code_runs
from apps.tools.calls.approved import send_approved
from apps.tools.calls.sending import interrupted, record_outcome
from apps.tools.catalogue import catalogue_of
from apps.tools.models import Approval, ApprovalStatus, Quota, Tool
from apps.workspaces import outbox
from apps.workspaces.models import Workspace
from apps.workspaces.revisions import current_workspace
from apps.workspaces.runtime import capacity, rows
from apps.workspaces.runtime.sweeper import SWEEP_BATCH, lease_end, sweep
from apps.workspaces.runtime.tasks import enqueue
from konektor.services.policy.masks import Masks


@outbox.workspace_created.subscribe
def _start_quota(workspace: Workspace) -> None:
    Quota.objects.create(workspace=workspace)


@events.tool_changed.subscribe
def _review_cards_of(tool: Tool) -> None:
    if not _unsent(tool.workspace).exists():
        return  # An import of many tools would otherwise build the catalogue for each.
    tools = catalogue_of(current_workspace(tool.workspace_id)).by_id
    looking_up = [key for key, other in tools.items() if other.definition.lookup]
    affected = Q(call__tool_id__in=[tool.pk, *looking_up]) | Q(call__parent_id__isnull=False)
    _review(tool.workspace, _unsent(tool.workspace).filter(affected))


@outbox.rights_changed.subscribe
def _review_all_cards(workspace: Workspace) -> None:
    _review(workspace, _unsent(workspace))


def _unsent(workspace: Workspace) -> QuerySet[Approval]:
    unsent = (*ON_A_CARD, CallStatus.APPROVED)
    found = Approval.objects.filter(call__workspace=workspace, call__status__in=unsent)
    return found.select_related("call").select_for_update()


def _review(workspace: Workspace, unsent: QuerySet[Approval]) -> None:
    workspace = current_workspace(workspace.pk)
    for card in unsent:
        cards.void_unless_standing(workspace, card)


@sweep
def expire_cards() -> int:
    overdue = Approval.objects.filter(status=ApprovalStatus.PENDING, expires_at__lte=timezone.now())
    found = list(overdue.select_related("call")[:SWEEP_BATCH])
    for card in found:
        cards.close_card(card, ApprovalStatus.EXPIRED, reason="Nobody decided in time.")
    return len(found)


@sweep
def recover_calls() -> int:
    lapsed = rows.select(Call, lease_until__lt=timezone.now(), limit=SWEEP_BATCH, lock=True)
    for call in lapsed:
        if code_runs.queue_again(call):
            continue
        if call.status == CallStatus.APPROVED:
            rows.update(call, lease_until=lease_end())
            enqueue(send_approved, str(call.approval_id))
        else:  # It may have left, so it is never sent again.
            record_outcome(call, interrupted(call), Masks(None, None))
    return len(lapsed)


capacity.backlogs.append(lambda: Call.objects.filter(status__in=UNDER_WAY, conversation_id=None))
