"""What happened. Tools, conversations and keys are named by id and name, so this outlives them."""

from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.activity.ids import FIRST_ID
from apps.workspaces.fields import Encrypted, JsonText, new_id
from apps.workspaces.models import Configuration, Workspace


class CallStatus(models.TextChoices):
    DRAFT = "draft"
    WAITING = "waiting", "Waiting for approval"
    APPROVED = "approved", "Approved, queued"
    SENDING = "sending"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNKNOWN = "unknown", "Outcome unknown"
    REJECTED = "rejected"
    EXPIRED = "expired"
    VOIDED = "voided"


ON_A_CARD = (CallStatus.DRAFT, CallStatus.WAITING)
UNDER_WAY = (CallStatus.APPROVED, CallStatus.SENDING)
OPEN = (*ON_A_CARD, *UNDER_WAY)


class Origin(models.TextChoices):
    AGENT = "agent"
    SUGGESTION = "suggestion"
    TEST = "test"
    REST = "rest", "REST"
    MCP = "mcp", "MCP"


def _index_where_set(*fields: str, name: str) -> models.Index:
    return models.Index(fields=fields, name=name, condition=Q(**{f"{fields[0]}__isnull": False}))


class Call(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    created_at = models.DateTimeField("when", default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    # Counts up through the calls that use the hourly quota.
    number = models.BigIntegerField(null=True)

    tool_id = models.UUIDField(null=True)
    tool_name = models.CharField("tool", max_length=128)
    is_write = models.BooleanField(default=False)

    origin = models.CharField(max_length=12, choices=Origin)
    caller_id = models.UUIDField(null=True)  # An agent, an API key or a member.
    caller_name = models.CharField("caller", max_length=300)
    environment = models.CharField(max_length=10)
    sector = models.CharField(max_length=50, blank=True)
    conversation_id = models.UUIDField(null=True)
    conversation_name = models.CharField("conversation", max_length=255, blank=True)
    customer_id = models.CharField("customer", max_length=255, null=True)  # noqa: DJ001

    status = models.CharField(max_length=10, choices=CallStatus)
    code = models.CharField(max_length=40, blank=True)
    http_status = models.PositiveSmallIntegerField(null=True)
    duration_ms = models.PositiveIntegerField(null=True)
    # These three are masked. `sealed` holds the first two as they were, where a mask changed
    # them, and the customer's values, where rules or a second sending may need them.
    arguments = JsonText(null=True)
    result = JsonText(null=True)
    message = models.TextField(blank=True)
    sealed = Encrypted(null=True)
    note = models.TextField(blank=True)  # Told to the model beside the result.
    mismatch = models.TextField(blank=True)

    parent_id = models.UUIDField(null=True)  # The code that made it, or the write it looks up for.
    sent_as = models.UUIDField(null=True)  # Sent again, it keeps the idempotency key of this call.
    resumed = models.BooleanField(default=False)  # Its code went on after a pause or a crash.
    approval_id = models.UUIDField(null=True)
    follows = models.UUIDField(null=True)  # The call that this one sends again, or reopens.
    decided_by = models.CharField(max_length=700, blank=True)
    decided_at = models.DateTimeField(null=True)
    settled_by = models.CharField(max_length=300, blank=True)  # Who cleared an unknown outcome.
    reason = models.TextField(blank=True)

    # Identical writes of one conversation or caller share a digest. An edit makes a second one.
    digest = models.CharField(max_length=64, null=True)  # noqa: DJ001
    edited_digest = models.CharField(max_length=64, null=True)  # noqa: DJ001
    record_digest = models.CharField(max_length=64, null=True)  # noqa: DJ001
    idempotency_key = models.CharField(max_length=255, null=True)  # noqa: DJ001
    lease_until = models.DateTimeField(null=True)  # Set while it is approved or sending.

    class Meta:
        verbose_name_plural = "activity"
        constraints = [
            models.UniqueConstraint("workspace", "number", name="one_call_a_number"),
            models.UniqueConstraint(
                "idempotency_key",
                "caller_id",
                condition=Q(idempotency_key__isnull=False),
                name="one_call_an_idempotency_key",
            ),
        ]
        indexes = [
            models.Index(fields=["workspace", "id"], name="calls_by_age"),
            models.Index(fields=["workspace", "status", "id"], name="calls_by_status"),
            _index_where_set("tool_id", "created_at", name="calls_by_tool"),
            _index_where_set("conversation_id", "id", name="calls_by_conversation"),
            _index_where_set("customer_id", "created_at", name="calls_by_customer"),
            _index_where_set("parent_id", name="calls_by_parent"),
            _index_where_set("record_digest", name="calls_by_record"),
            _index_where_set("digest", name="calls_by_digest"),
            _index_where_set("edited_digest", name="calls_by_edited_digest"),
            _index_where_set("lease_until", name="calls_by_lease"),
        ]

    def __str__(self) -> str:
        return self.tool_name

    def unmasked(self, field: str) -> Any:
        """For the model and the caller, never for pages, exports or webhooks."""
        return (self.sealed or {}).get(field, getattr(self, field))

    def sealed_with(self, field: str, whole: Any, masked: Any) -> dict[str, Any] | None:
        others = {name: value for name, value in (self.sealed or {}).items() if name != field}
        return (others if whole == masked else others | {field: whole}) or None

    @property
    def hidden(self) -> list[str]:
        """Sensitive values that come from the call that made it, or from those that it made."""
        return list((self.sealed or {}).get("hidden", []))

    @property
    def customer(self) -> dict[str, Any]:
        return dict((self.sealed or {}).get("customer", {}))


class ModelUse(models.Model):
    """One answer from a model, and what it cost."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    created_at = models.DateTimeField("when", default=timezone.now)
    conversation_id = models.UUIDField(db_index=True)
    model = models.CharField(max_length=200)
    prompt_tokens = models.PositiveBigIntegerField()
    completion_tokens = models.PositiveBigIntegerField()
    cost = models.FloatField("cost in USD", null=True)  # Not every server states one.
    duration_ms = models.PositiveIntegerField()

    class Meta:
        indexes = [models.Index(fields=["workspace", "created_at"], name="model_use_by_age")]


class Tally(models.Model):
    """The figures of one hour and sector, for the charts. It says nothing about any customer."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    hour = models.DateTimeField()  # As the workspace's clock had it, which may be at half past.
    sector = models.CharField(max_length=50, blank=True)
    counts = JsonText(default=dict)  # See apps.activity.figures.

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "hour", "sector", name="one_tally")]


class Sighting(models.Model):
    """Between which ids a tool or a person appears in one hour's calls.

    Filters look only there. An index on Call would do as well, but every turn would pay for it.
    """

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=6)  # The filter: `tool` or `person`.
    name = models.CharField(max_length=700)
    hour = models.DateTimeField()
    sector = models.CharField(max_length=50, blank=True)
    oldest = models.UUIDField()
    newest = models.UUIDField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "workspace", "kind", "name", "hour", "sector", name="one_sighting"
            )
        ]


class Progress(models.Model):
    """One row: calls and model uses up to these ids are in the tallies and sightings."""

    calls = models.UUIDField(default=FIRST_ID)
    uses = models.UUIDField(default=FIRST_ID)


class Unfinished(models.Model):
    """A call that was still open when it was counted. Its ending is counted when it comes."""

    call = models.OneToOneField(Call, models.CASCADE, primary_key=True, related_name="+")


class Retention(Configuration):
    """A workspace without one keeps everything."""

    days = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint("workspace", name="one_retention")]

    def __str__(self) -> str:
        return "Retention"
