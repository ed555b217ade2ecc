"""Tells people that a card waits, and reminds them once. Both are deliveries, written with it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.utils import timezone

from apps.activity.models import Call
from apps.inbox.notifications import wording
from apps.inbox.notifications.models import MailSubscription, SlackHook
from apps.inbox.webhooks.deliveries import MOST_AT_ONCE, Receipt, Send, carriers, queue
from apps.inbox.webhooks.models import Delivery, DeliveryStatus
from apps.inbox.webhooks.posting import post
from apps.tools import events
from apps.tools.models import Approval, ApprovalStatus
from apps.workspaces import mail
from apps.workspaces.access import Actor
from apps.workspaces.models import Membership, Scope, Workspace
from apps.workspaces.revisions import current_workspace, per_revision
from apps.workspaces.runtime import rows
from konektor.services import jsontext
from konektor.services.net.egress import parse_url

MAIL, SLACK = "mail", "slack"
WAITING, REMINDER = "card.waiting", "card.reminder"
MAIL_SERVER = UUID(int=0)  # Every e-mail has this one receiver, which bounds its connections.

_mail_threads = ThreadPoolExecutor(MOST_AT_ONCE, thread_name_prefix="mail")


def reminder_time(workspace: Workspace, card: Approval) -> datetime | None:
    """When a third of a card's open time is left. A draft has no deadline, and so no reminder."""
    if card.expires_at is None:
        return None
    now, third = timezone.now(), timedelta(seconds=workspace.limits.approval_seconds / 3)
    return workspace.hours.after(now, workspace.hours.open_between(now, card.expires_at) - third)


@dataclass(frozen=True, slots=True)
class _Audience:
    members: dict[str, Actor]  # By the member's id.
    slack: SlackHook | None


@per_revision
def _audience(workspace: Workspace) -> _Audience:
    chosen = MailSubscription.objects.filter(workspace=workspace).values("member")
    members = Membership.objects.filter(pk__in=chosen).select_related("workspace", "user")
    return _Audience(
        {str(member.pk): Actor.of_member(member) for member in members},
        SlackHook.objects.filter(workspace=workspace).first(),
    )


def _may_decide(actor: Actor, card: Approval) -> bool:
    return actor.may(Scope.DECIDE) and actor.covers(card.call.sector)


@events.card_opened.subscribe
def _notify(card: Approval) -> None:
    workspace = current_workspace(card.workspace_id)
    audience = _audience(workspace)
    targets: list[dict[str, Any]] = [
        {"carrier": MAIL, "receiver": MAIL_SERVER, "payload": {"member": key}}
        for key, actor in audience.members.items()
        if mail.is_set_up() and _may_decide(actor, card)
    ]
    if audience.slack:
        targets.append({"carrier": SLACK, "receiver": audience.slack.pk})
    if targets and card.version > 1:  # It asks again, with a new deadline.
        earlier = Delivery.objects.filter(call_id=card.call_id, type__in=(WAITING, REMINDER))
        earlier.filter(due_at__isnull=False).update(status=DeliveryStatus.DROPPED, due_at=None)
    about = {"conversation_id": card.call.conversation_id, "call_id": card.call_id}
    for target in targets:
        delivery = partial(Delivery, workspace_id=workspace.pk, **target, **about)
        queue(delivery(type=WAITING))
        if remind_at := reminder_time(workspace, card):
            queue(delivery(type=REMINDER), at=remind_at)


def _open_card(delivery: Delivery) -> Approval | None:
    card = rows.first(Approval, call_id=delivery.call_id, status=ApprovalStatus.PENDING)
    if card is None or (card.expires_at and card.expires_at <= timezone.now()):
        return None
    card.call = rows.one(Call, id=card.call_id)
    return card


def _by_mail(delivery: Delivery) -> Send | None:
    """Rights are read again, and whoever has said yes already is left in peace."""
    workspace, key = current_workspace(delivery.workspace_id), delivery.payload["member"]
    card, actor = _open_card(delivery), _audience(workspace).members.get(key)
    if not (card and actor and _may_decide(actor, card) and mail.is_set_up()):
        return None
    active = Membership.objects.filter(pk=key, user__is_active=True)
    address = active.values_list("user__email", flat=True).first()
    if address is None or any(approver["id"] == key for approver in card.approvers):
        return None
    subject, body = wording.mail_for(workspace, card, reminder=delivery.type == REMINDER)
    return partial(_mail, subject, body, address)


async def _mail(subject: str, body: str, address: str) -> Receipt:
    loop = asyncio.get_running_loop()
    taken = await loop.run_in_executor(_mail_threads, mail.deliver, subject, body, address)
    return Receipt(taken, "" if taken else "The mail server did not take it.")


def _by_slack(delivery: Delivery) -> Send | None:
    workspace = current_workspace(delivery.workspace_id)
    card, hook = _open_card(delivery), _audience(workspace).slack
    if not (card and hook):
        return None
    message = wording.slack_for(workspace, card, reminder=delivery.type == REMINDER)
    return partial(post_to_slack, hook, message)


async def post_to_slack(hook: SlackHook, message: dict[str, Any]) -> Receipt:
    url = parse_url(hook.url)
    parts = [*url.path.split("/"), *url.params.values()]
    # An error page may quote the address, or only the token in it.
    secrets = [hook.url, url.path, *(part for part in parts if len(part) >= 12)]
    return await post(hook.url, jsontext.dump_bytes(message), secrets=secrets)


carriers.update({MAIL: _by_mail, SLACK: _by_slack})
