from django.core.validators import MaxValueValidator
from django.db import models

from apps.tools.models import Tool
from apps.workspaces.fields import Encrypted
from apps.workspaces.models import Configuration, Environment
from konektor.services.agent.model import OPENROUTER, ModelEndpoint

DEFAULT_AGENT = "default"
MOST_QUIET_SECONDS = 20
LONGEST_GATHERING = 4  # In quiet periods, so that a customer who keeps typing is answered too.


class ModelConnection(Configuration):
    base_url = models.CharField("address", max_length=500, default=OPENROUTER)
    api_key = Encrypted(default=str)
    name = models.CharField("Replies model", max_length=200, blank=True)
    supports_tools = models.BooleanField(null=True)  # Null where the server does not say.
    notice = models.CharField(max_length=300, blank=True)  # Shown on every page while it is set.

    class Meta:
        verbose_name = "model"
        constraints = [models.UniqueConstraint("workspace", name="one_model_connection")]

    def __str__(self) -> str:
        return self.name or self.base_url

    def endpoint(self, name: str = "") -> ModelEndpoint:
        return ModelEndpoint(self.base_url, self.api_key, name or self.name)


def _sentence(
    label: str, text: str, *, when: str, blank: bool = False
) -> "models.TextField[str, str]":
    """Fixed words that a customer can see."""
    return models.TextField(label, max_length=1_000, default=text, help_text=when, blank=blank)


class Agent(Configuration):
    """A field added here is at once on the settings page, in REST and in the definition."""

    slug = models.SlugField()
    name = models.CharField(max_length=100, help_text="The agent calls itself this.")
    instructions = models.TextField(
        max_length=20_000,
        blank=True,
        help_text="What you would tell a new colleague: what you sell, your tone, your policies.",
    )
    model = models.CharField(
        max_length=200, blank=True, help_text="Leave it blank to use the Replies model."
    )
    auto_reply = models.BooleanField(
        "auto-reply",
        default=True,
        help_text="When this is off, every message goes straight to your team.",
    )
    hands_over = models.BooleanField(
        "hand over on request",
        default=True,
        help_text="When a customer asks for a person, your team gets the conversation and a "
        "summary.",
    )
    quiet_seconds = models.PositiveSmallIntegerField(
        "quiet period in seconds",
        default=0,
        validators=[MaxValueValidator(MOST_QUIET_SECONDS)],
        help_text="It waits this long for more, so that several short messages get one reply. "
        f"From 0, which answers at once, to {MOST_QUIET_SECONDS}.",
    )
    wait_message = _sentence(
        "wait message",
        "One moment, please. A teammate needs to confirm this, and then I will reply here.",
        when="Sent when a tool waits for a teammate's approval.",
    )
    handover_message = _sentence(
        "hand-over message",
        "I am passing this to our team. Someone will reply to you here.",
        when="Sent when the agent passes the conversation to your team.",
    )
    away_message = _sentence(
        "away message",
        "Our team is away right now, and will be back on {date} at {time} ({zone}).",
        when="Sent when a customer must wait for your team outside opening hours. {date}, {day}, "
        "{month}, {time} and {zone} are filled in with digits. Leave it blank to say nothing.",
        blank=True,
    )
    all_tools = models.BooleanField(default=False)
    tools = models.ManyToManyField(Tool, related_name="+", blank=True)
    environment = models.CharField(
        max_length=10,
        choices=Environment,
        default=Environment.PROD,
        help_text="It is offered only the tools that run in this environment.",
    )
    sector = models.CharField(
        max_length=50,
        blank=True,
        help_text="Such as billing. A tool that is kept to sectors is offered only in those.",
    )
    revision = models.PositiveIntegerField(default=1)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "slug", name="one_agent_a_slug")]

    def __str__(self) -> str:
        return self.name


_NOT_SETTINGS = ("id", "workspace", "created_at", "slug", "all_tools", "revision")
SETTINGS = {field.name: field for field in Agent._meta.fields if field.name not in _NOT_SETTINGS}
