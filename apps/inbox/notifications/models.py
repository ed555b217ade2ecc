from django.db import models

from apps.workspaces.fields import Encrypted
from apps.workspaces.models import Configuration, Membership
from konektor.services.net.egress import parse_url


class MailSubscription(Configuration):
    """This member wants an e-mail about each card that they may decide."""

    member = models.OneToOneField(Membership, models.CASCADE, related_name="+")


class SlackHook(Configuration):
    url = Encrypted()  # Whoever has it can post to the channel.

    class Meta:
        verbose_name = "Slack address"
        constraints = [models.UniqueConstraint("workspace", name="one_slack_hook")]

    def __str__(self) -> str:
        return parse_url(self.url).host
