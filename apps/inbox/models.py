from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from apps.agents.models import Agent
from apps.workspaces.fields import Encrypted, JsonText, new_id
from apps.workspaces.models import Membership, Workspace


class Status(models.TextChoices):
    WORKING = "working"
    ANSWERED = "answered"
    WAITING_APPROVAL = "waiting_approval", "Needs approval"
    HANDED_OVER = "handed_over", "Handed over"
    CLOSED = "closed"


class Channel(models.TextChoices):
    """Each has its own conversation names."""

    API = "api", "API"
    TRY_IT = "try_it", "Try it"
    WIDGET = "widget", "Chat widget"


class Kind(models.TextChoices):
    CUSTOMER = "customer"
    AGENT = "agent"
    NOTICE = "notice"  # One of the agent's fixed sentences. The model never sees these.
    STAFF = "staff"
    STEP = "step"  # The model asked for tools.
    OUTCOME = "outcome"  # A call that had waited came to an end.
    EVENT = "event"  # For staff only: a hand-over, a closing.
    NOTE = "note"  # From one teammate to the others. Neither customer nor model sees it.
    SUMMARY = "summary"  # From the agent to the team, as it hands over.


# What the customer sees, and who seems to say it.
ROLES: dict[str, str] = {
    Kind.CUSTOMER: "customer",
    Kind.AGENT: "agent",
    Kind.NOTICE: "agent",
    Kind.STAFF: "staff",
}


class Conversation(models.Model):
    """Lock the row before changing it or adding a message; apps.inbox.thread does both."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    channel = models.CharField(max_length=10, choices=Channel, default=Channel.API)
    name = models.CharField(max_length=255)  # The sender's own id for it.
    agent = models.ForeignKey(Agent, models.SET_NULL, null=True, related_name="+")
    customer = JsonText(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    status = models.CharField(max_length=20, choices=Status)
    taken_over = models.BooleanField(default=False)  # The agent is silent until handed back.
    length = models.PositiveIntegerField(default=0)  # The position of its last message.
    preview = models.CharField(max_length=200, blank=True)
    assignee = models.ForeignKey(
        Membership, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    unread = models.PositiveIntegerField(default=0)  # Customer messages that no teammate has seen.
    indexed = models.PositiveIntegerField(default=0)  # How far search has read it.
    told_back_at = models.DateTimeField(null=True)  # The opening that needs no more announcing.

    # Only the holder of this token may speak for the agent, so there is one run at a time.
    run_token = models.CharField(max_length=32, null=True)  # noqa: DJ001
    lease_until = models.DateTimeField(null=True)
    due = models.BooleanField(default=False)  # Something came that the present run has not seen.
    answered = models.PositiveIntegerField(default=0)  # How far the last finished run had read.
    steps_used = models.PositiveSmallIntegerField(default=0)
    lapses = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint("workspace", "channel", "name", name="one_conversation_a_name"),
            models.CheckConstraint(
                name="working_means_leased",
                condition=Q(status="working", run_token__isnull=False, lease_until__isnull=False)
                | (~Q(status="working") & Q(run_token__isnull=True, lease_until__isnull=True)),
            ),
        ]
        indexes = [
            models.Index(fields=["workspace", "updated_at"], name="conversations_by_age"),
            models.Index(fields=["workspace", "channel", "id"], name="conversations_by_channel"),
            models.Index(
                fields=["workspace", "status", "updated_at"], name="conversations_by_status"
            ),
            models.Index(
                fields=["lease_until"],
                name="conversations_by_lease",
                condition=Q(lease_until__isnull=False),
            ),
            models.Index(
                fields=["assignee", "updated_at"],
                name="conversations_by_assignee",
                condition=Q(assignee__isnull=False) & ~Q(status="closed"),
            ),
            models.Index(
                fields=["updated_at"],
                name="conversations_to_index",
                condition=Q(indexed__lt=F("length")),
            ),
        ]

    def __str__(self) -> str:
        return str(self.customer.get("name") or self.customer.get("email") or self.name)

    def spoken(self) -> "models.QuerySet[Message]":
        """What the customer can see."""
        return self.messages.filter(kind__in=ROLES).order_by("position")


class SearchEntry(models.Model):
    """The distinct words of a conversation. It is replaced, never changed, so ids sort by age.

    Its full-text index is made by a migration. On SQLite that hangs on triggers, which a
    migration that alters this table must make again.
    """

    conversation = models.OneToOneField(Conversation, models.CASCADE, related_name="+")
    words = models.TextField()


class Message(models.Model):
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="messages", db_index=False
    )
    position = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)
    kind = models.CharField(max_length=10, choices=Kind)
    text = models.TextField(blank=True)
    author = models.CharField(max_length=300, blank=True)
    sender_id = models.CharField(max_length=255, null=True)  # noqa: DJ001
    # For what the agent says and does: the last position that it had read by then.
    answers = models.PositiveIntegerField(null=True)
    step = Encrypted(null=True)  # Its arguments may be sensitive.
    call_id = models.UUIDField(null=True)
    attachments = JsonText(
        null=True
    )  # Listed here, so that reading a thread needs no second query.

    class Meta:
        constraints = [
            models.UniqueConstraint("conversation", "position", name="one_message_a_position"),
            models.UniqueConstraint(
                "conversation",
                "sender_id",
                condition=Q(sender_id__isnull=False),
                name="one_message_a_sender_id",
            ),
        ]

    @property
    def gist(self) -> str:
        return self.text or ", ".join(each["name"] for each in self.attachments or ())


class AttachedFile(models.Model):
    """In the database, so that a cluster, a backup and an erasure all cover it."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+")
    name = models.CharField(max_length=200)
    content_type = models.CharField(max_length=140)  # As the sender claims.
    data = models.BinaryField()


class Spending(models.Model):
    """What a workspace has used of its daily model budget; see apps.inbox.budget."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="+")
    since = models.DateTimeField()  # A midnight in the workspace's zone.
    widget_tokens = models.PositiveBigIntegerField(default=0)
    dollars = models.FloatField(default=0)
    revision = models.CharField(max_length=16, blank=True)  # The one that `dollars` is right for.
