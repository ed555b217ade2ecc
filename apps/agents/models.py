from django.db import models

from apps.tools.models import Tool
from apps.workspaces.fields import Encrypted
from apps.workspaces.models import Configuration, Environment
from konektor.services.agent.model import OPENROUTER, ModelEndpoint

DEFAULT_AGENT = "default"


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


class Agent(Configuration):
    slug = models.SlugField()
    name = models.CharField(max_length=100)
    instructions = models.TextField(blank=True)
    model = models.CharField(max_length=200, blank=True)  # Blank means the Replies model.
    auto_reply = models.BooleanField(default=True)
    wait_message = models.TextField(
        default="One moment, please. A teammate needs to confirm this, and then I will reply here."
    )
    handover_message = models.TextField(
        "hand-over message",
        default="I am passing this to our team. Someone will reply to you here.",
    )
    all_tools = models.BooleanField(default=False)
    tools = models.ManyToManyField(Tool, related_name="+", blank=True)
    environment = models.CharField(max_length=10, choices=Environment, default=Environment.PROD)
    sector = models.CharField(max_length=50, blank=True)
    revision = models.PositiveIntegerField(default=1)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "slug", name="one_agent_a_slug")]

    def __str__(self) -> str:
        return self.name
