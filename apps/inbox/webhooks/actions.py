"""What an admin does with webhooks. Where a secret is returned, that is its one showing."""

import base64
import secrets
from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from apps.inbox.webhooks.deliveries import send_now
from apps.inbox.webhooks.models import Delivery, Webhook
from apps.inbox.webhooks.publishing import SECRET_PREFIX
from apps.inbox.webhooks.shapes import WebhookSerializer
from apps.workspaces import audit
from apps.workspaces.access import Actor, parse_id
from apps.workspaces.api.errors import validated
from apps.workspaces.models import Scope
from apps.workspaces.runtime import rows
from konektor.services.errors import Conflict, Missing, Refusal
from konektor.services.net.egress import origin_of

MOST_WEBHOOKS = 10


def webhooks_of(actor: Actor) -> QuerySet[Webhook]:
    return Webhook.objects.filter(workspace=actor.workspace)


def deliveries_of(webhook: Webhook) -> QuerySet[Delivery]:
    return Delivery.objects.filter(receiver=webhook.pk)


@transaction.atomic
def create_webhook(actor: Actor, data: Mapping[str, Any]) -> tuple[Webhook, str]:
    actor.require(Scope.CONFIGURE)
    values = validated(WebhookSerializer(), data)
    if webhooks_of(actor).count() >= MOST_WEBHOOKS:
        detail = f"A workspace may have {MOST_WEBHOOKS} webhooks at most. Delete one first."
        raise Refusal("webhook_limit", detail)
    webhook = Webhook.objects.create(workspace=actor.workspace, secret=_new_secret(), **values)
    audit.record(actor, "created", webhook, after=_audited(webhook))
    return webhook, webhook.secret


@transaction.atomic
def change_webhook(
    actor: Actor, webhook_id: str, data: Mapping[str, Any]
) -> tuple[Webhook, str | None]:
    """A secret is bound to its scheme, host and port, so another origin gets a new one."""
    webhook = _locked(actor, webhook_id)
    before, origin = _audited(webhook), origin_of(webhook.url)
    values = validated(WebhookSerializer(partial=True), data)
    webhook.url = values.get("url", webhook.url)
    webhook.events = values.get("events", webhook.events)
    secret = _new_secret() if origin_of(webhook.url) != origin else None
    webhook.secret = secret or webhook.secret
    webhook.save()
    audit.record(actor, "changed", webhook, before=before, after=_audited(webhook))
    return webhook, secret


@transaction.atomic
def renew_secret(actor: Actor, webhook_id: str) -> tuple[Webhook, str]:
    webhook = _locked(actor, webhook_id)
    webhook.secret = _new_secret()
    webhook.save()
    audit.record(actor, "renewed the secret of", webhook)
    return webhook, webhook.secret


@transaction.atomic
def delete_webhook(actor: Actor, webhook_id: str) -> None:
    webhook = _locked(actor, webhook_id)
    audit.record(actor, "deleted", webhook, before=_audited(webhook))
    deliveries_of(webhook).delete()
    webhook.delete()


@transaction.atomic
def resend(actor: Actor, webhook_id: str, delivery_id: str) -> Delivery:
    """Under the same id. For one that waits for its next attempt, that attempt is now."""
    receiver = _locked(actor, webhook_id).pk
    key = parse_id(delivery_id, "delivery")
    delivery = rows.first(Delivery, id=key, receiver=receiver, lock=True)
    if delivery is None:
        raise Missing("delivery")
    if delivery.lease_until:
        raise Conflict("being_sent", "This is being sent right now. Wait for its outcome.")
    if delivery.is_held:
        detail = "This waits behind an earlier message of its conversation. Resend that one."
        raise Conflict("held_in_order", detail)
    send_now(delivery)
    return delivery


def _locked(actor: Actor, webhook_id: str) -> Webhook:
    actor.require(Scope.CONFIGURE)
    key = parse_id(webhook_id, "webhook")
    webhook = webhooks_of(actor).select_for_update().filter(pk=key).first()
    if webhook is None:
        raise Missing("webhook")
    return webhook


def _new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(33)).decode()


def _audited(webhook: Webhook) -> dict[str, Any]:
    return {"url": str(webhook), "events": webhook.events}
