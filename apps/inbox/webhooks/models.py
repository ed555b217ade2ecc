from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.workspaces.fields import Encrypted, JsonText, new_id
from apps.workspaces.models import Configuration, Workspace


class EventType(models.TextChoices):
    MESSAGE_CREATED = "message.created", "A customer, the agent or a teammate writes a message"
    HANDED_OVER = "conversation.handed_over", "A conversation is handed to the team"
    APPROVAL_CREATED = "approval.created", "A card starts waiting for approval"
    APPROVAL_CLOSED = "approval.closed", "A card is approved, rejected, expired or voided"
    CALL_FINISHED = "call.finished", "A tool call ends, whatever its outcome"


class DeliveryStatus(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"
    DROPPED = "dropped"  # By its turn there was no more reason to send it.


class Webhook(Configuration):
    url = models.TextField()
    events = JsonText(default=list)
    secret = Encrypted()

    def __str__(self) -> str:
        return self.url.partition("?")[0]  # History keeps this, and a query may hold a token.


def _where_set(*fields: str, name: str) -> models.Index:
    return models.Index(fields=fields, name=name, condition=Q(**{f"{fields[-1]}__isnull": False}))


class Delivery(models.Model):
    """Something to be sent until it arrives: an event for a webhook, or a notification.

    A pending one is due at `due_at`, is being sent until `lease_until`, or, with neither, waits
    behind another of its `line`.
    """

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    carrier = models.CharField(max_length=10)
    # No foreign key: removing a receiver must not fail the transaction of an event in flight.
    receiver = models.UUIDField()
    type = models.CharField(max_length=40)
    payload = Encrypted(null=True)
    # Whom it is about, for erasure.
    conversation_id = models.UUIDField(null=True)
    call_id = models.UUIDField(null=True)

    status = models.CharField(max_length=10, choices=DeliveryStatus, default=DeliveryStatus.PENDING)
    line = models.UUIDField(null=True)  # Those that share it and a receiver go one after another.
    due_at = models.DateTimeField(null=True)
    lease_until = models.DateTimeField(null=True)
    give_up_at = models.DateTimeField()
    attempts = models.PositiveIntegerField(default=0)
    attempted_at = models.DateTimeField(null=True)
    http_status = models.PositiveSmallIntegerField(null=True)
    answer = models.TextField(blank=True)  # Its start, or why none came.

    class Meta:
        indexes = [
            models.Index(fields=["receiver", "id"], name="deliveries_by_age"),
            models.Index(fields=["give_up_at"], name="deliveries_to_prune"),
            _where_set("receiver", "due_at", name="deliveries_due"),
            _where_set("receiver", "line", name="deliveries_in_line"),
            _where_set("lease_until", name="deliveries_by_lease"),
            _where_set("conversation_id", name="deliveries_by_conversation"),
            _where_set("call_id", name="deliveries_by_call"),
        ]

    @property
    def is_held(self) -> bool:
        return self.status == DeliveryStatus.PENDING and not (self.due_at or self.lease_until)
