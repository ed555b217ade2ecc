"""Choosing who is told about waiting cards."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from apps.inbox.notifications import wording
from apps.inbox.notifications.models import MailSubscription, SlackHook
from apps.inbox.notifications.sending import post_to_slack
from apps.inbox.notifications.shapes import SlackSerializer, slack_json
from apps.inbox.webhooks.deliveries import Receipt
from apps.inbox.webhooks.posting import checked_url
from apps.workspaces import audit
from apps.workspaces.access import Actor
from apps.workspaces.api.errors import validated
from apps.workspaces.fields import is_hint
from apps.workspaces.models import Scope
from konektor.services.errors import Missing


@transaction.atomic
def choose_mail(actor: Actor, wanted: bool) -> None:
    """For the acting member alone: nobody can sign another up."""
    assert actor.member
    if wanted:
        MailSubscription.objects.get_or_create(workspace=actor.workspace, member=actor.member)
    elif subscription := MailSubscription.objects.filter(member=actor.member).first():
        subscription.delete()


def find_slack(actor: Actor) -> SlackHook | None:
    actor.require(Scope.CONFIGURE)
    return SlackHook.objects.filter(workspace=actor.workspace).select_related("workspace").first()


def access_slack(actor: Actor) -> SlackHook:
    if hook := find_slack(actor):
        return hook
    raise Missing("Slack address yet")


@transaction.atomic
def set_slack(actor: Actor, data: Mapping[str, Any]) -> SlackHook:
    hook, url = find_slack(actor), validated(SlackSerializer(), data)["url"]
    if hook and is_hint(url):
        return hook
    before = slack_json(hook) if hook else None
    hook = hook or SlackHook(workspace=actor.workspace)
    hook.url = checked_url(url)
    hook.save()
    action = "changed" if before else "created"
    audit.record(actor, action, hook, before=before, after=slack_json(hook))
    return hook


@transaction.atomic
def remove_slack(actor: Actor) -> None:
    hook = access_slack(actor)
    audit.record(actor, "deleted", hook, before=slack_json(hook))
    hook.delete()


async def send_test(hook: SlackHook) -> Receipt:
    return await post_to_slack(hook, wording.slack_test(hook.workspace))
