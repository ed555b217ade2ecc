"""What happens to calls with nobody asking: expiry, voiding, and recovery after a crash."""

from uuid import UUID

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
from apps.workspaces.runtime.database import aside, unit
from apps.workspaces.runtime.sweeper import SWEEP_BATCH, lease_end, sweep
from apps.workspaces.runtime.tasks import broker, enqueue
from konektor.services.policy.masks import Masks

REVIEW_AT_ONCE = 200
REVIEW_BATCH = 20

_UNSENT = (*ON_A_CARD, CallStatus.APPROVED)


@outbox.workspace_created.subscribe
def _start_quota(workspace: Workspace) -> None:
    Quota.objects.create(workspace=workspace)


@events.tools_changed.subscribe
def _review_cards_of(changed: list[Tool]) -> None:
    workspace_id = changed[0].workspace_id
    if not _unsent(workspace_id).exists():
        return  # Spares building the catalogue inside the transaction.
    tools = catalogue_of(current_workspace(workspace_id)).by_id
    looking_up = [key for key, other in tools.items() if other.definition.lookup]
    keys = [*(tool.pk for tool in changed), *looking_up]
    _review(workspace_id, Q(call__tool_id__in=keys) | Q(call__parent_id__isnull=False))


@outbox.rights_changed.subscribe
def _review_all_cards(workspace: Workspace) -> None:
    _review(workspace.pk, Q())


def _unsent(workspace_id: UUID) -> QuerySet[Approval]:
    return Approval.objects.filter(call__workspace=workspace_id, call__status__in=_UNSENT)


def _review(workspace_id: UUID, affected: Q) -> None:
    """Checking thousands at once would hold up every conversation, so most are left to a task.

    If that is lost, no harm comes: each card is checked again before it is sent.
    """
    found = _unsent(workspace_id).filter(affected).values_list("pk", flat=True)
    card_ids = sorted(found[: REVIEW_AT_ONCE + 1])
    _void_fallen(workspace_id, card_ids)
    if len(card_ids) > REVIEW_AT_ONCE:
        enqueue(review_cards, str(workspace_id))


@broker.task("review_cards")
async def review_cards(workspace_id: str) -> None:
    key = UUID(workspace_id)
    card_ids = await aside(lambda: sorted(_unsent(key).values_list("pk", flat=True)))
    for start in range(0, len(card_ids), REVIEW_BATCH):
        await unit(_void_fallen, key, card_ids[start : start + REVIEW_BATCH])


def _void_fallen(workspace_id: UUID, card_ids: list[UUID]) -> None:
    workspace = current_workspace(workspace_id)
    for card_id in card_ids:
        if card := rows.first(Approval, id=card_id, lock=True):
            card.call = rows.one(Call, id=card.call_id)
            if card.call.status in _UNSENT:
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
