from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.activity.models import Call
from apps.workspaces.fields import Encrypted, JsonText, new_id
from apps.workspaces.models import Workspace


class ApprovalStatus(models.TextChoices):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    EXPIRED = "expired"
    VOIDED = "voided"


class Approval(models.Model):
    """A card: a frozen request that waits for a person."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    call = models.OneToOneField(Call, models.CASCADE, related_name="card")
    status = models.CharField(max_length=10, choices=ApprovalStatus, default=ApprovalStatus.PENDING)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)  # A draft has none.

    frozen = Encrypted()  # A Proposal.
    terms = models.CharField(max_length=64)  # A digest of the request and the tool's rules.
    version = models.PositiveIntegerField(default=1)  # Goes up whenever what it shows changes.
    needed = models.PositiveSmallIntegerField(default=1)
    approvers = JsonText(default=list)  # {"id", "name"} of each who has said yes to this version.
    why = models.TextField(blank=True)  # Why it asks, where the tool's mode is not the reason.
    twin = models.ForeignKey(Call, models.SET_NULL, null=True, related_name="+")

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "status", "id"], name="cards_by_status"),
            models.Index(
                fields=["expires_at"], name="cards_by_deadline", condition=Q(status="pending")
            ),
        ]

    def __str__(self) -> str:
        return f"{self.call.caller_name} wants to run {self.call.tool_name}"
