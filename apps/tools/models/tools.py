from functools import cached_property

from django.db import models
from django.utils import timezone

from apps.workspaces.fields import Encrypted, JsonText
from apps.workspaces.models import Configuration, Workspace
from konektor.services.executor.definition import ToolDefinition


class Tool(Configuration):
    """Change it through apps.tools.saving, which keeps the columns in step with the definition."""

    name = models.CharField(max_length=128)
    wire_name = models.CharField(max_length=64)
    enabled = models.BooleanField(default=False)
    stored_definition = JsonText()  # A ToolDefinition with its secrets left blank.
    secrets = Encrypted(default=dict)  # By slot, such as `auth.token`.
    revision = models.PositiveIntegerField(default=0)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint("workspace", "name", name="one_tool_a_name"),
            models.UniqueConstraint("workspace", "wire_name", name="one_tool_a_wire_name"),
        ]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def definition(self) -> ToolDefinition:
        return ToolDefinition.model_validate(self.stored_definition)


class Quota(models.Model):
    """Hands out call numbers. Locking it puts a workspace's calls in one order."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="+")
    last_number = models.BigIntegerField(default=0)


class Circuit(models.Model):
    """The state of a tool's circuit breaker."""

    tool = models.ForeignKey(Tool, models.CASCADE, related_name="circuits")
    environment = models.CharField(max_length=10)
    failures = models.PositiveIntegerField(default=0)  # In a row.
    open_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("tool", "environment", name="one_circuit")]
