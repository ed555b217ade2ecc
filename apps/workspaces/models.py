import secrets
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models, transaction
from django.utils import timezone

from apps.workspaces.fields import Encrypted, JsonText, new_id
from apps.workspaces.runtime.database import remembered
from konektor.services.limits import Limits
from konektor.services.opening_hours import OpeningHours

WIDGET_TOKENS = 2_000_000


class Role(models.TextChoices):
    OWNER = "owner"
    ADMIN = "admin"
    MEMBER = "member"


class Scope(models.TextChoices):
    CONFIGURE = "configure", "Configure: the model, tools, agents, webhooks and keys"
    CONVERSE = "converse", "Converse: send messages and read conversations"
    CALL = "call", "Call: use tools over REST and MCP"
    IDENTIFY = "identify", "Identify: say who the customer is in a call"
    DECIDE = "decide", "Decide: approve and reject"
    READ = "read", "Read: activity"


class Environment(models.TextChoices):
    DEV = "dev", "Development"
    STAGING = "staging", "Staging"
    PROD = "prod", "Production"


def new_revision() -> str:
    # Random, so that a revision that was rolled back never comes again.
    return secrets.token_hex(8)


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(email=(username or "").strip().lower())


class User(AbstractBaseUser):
    """Has no permissions of its own: every right comes from a membership."""

    email = models.EmailField("e-mail", unique=True)
    name = models.CharField(max_length=100, blank=True)
    is_active = models.BooleanField(default=True)
    # False when the account was made from a link that the inviter could have opened too.
    email_confirmed = models.BooleanField(default=True)

    objects: ClassVar[UserManager] = UserManager()
    USERNAME_FIELD = "email"
    EMAIL_FIELD = "email"

    def __str__(self) -> str:
        return self.name or self.email

    def has_perm(self, *_: object) -> bool:
        return False

    def has_module_perms(self, *_: object) -> bool:
        return False


class Workspace(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100)
    time_zone = models.CharField(max_length=64, default="UTC")
    chosen_limits = JsonText(default=dict, editable=False)
    opening_hours = JsonText(null=True, editable=False)  # Null means always open.
    daily_widget_tokens = models.PositiveBigIntegerField(default=WIDGET_TOKENS, editable=False)
    daily_dollars = models.FloatField(null=True, editable=False)
    # Changes with any configuration, which every process may therefore cache under it.
    revision = models.CharField(max_length=16, default=new_revision, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return self.name

    def save(self, **options: Any) -> None:
        super().save(**options)
        self.revise()

    def revise(self) -> None:
        remembered().pop(self.pk, None)
        self.revision = new_revision()
        Workspace.objects.filter(pk=self.pk).update(revision=self.revision)

    @cached_property
    def limits(self) -> Limits:
        defaults = Limits(**settings.KONEKTOR_LIMITS)
        chosen = {name: min(value, ceiling_of(name)) for name, value in self.chosen_limits.items()}
        return replace(defaults, **chosen) if chosen else defaults

    @cached_property
    def hours(self) -> OpeningHours:
        return OpeningHours(self.opening_hours or {}, self.time_zone)


def ceiling_of(limit: str) -> int:
    """The most that an owner may choose."""
    default: int = getattr(Limits(**settings.KONEKTOR_LIMITS), limit)
    return max(default, settings.KONEKTOR_CEILINGS.get(limit, 0))


class Configuration(models.Model):
    """A row that processes cache. Change it only through save() and delete()."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True

    @transaction.atomic
    def save(self, **options: Any) -> None:
        self.workspace.revise()
        super().save(**options)

    @transaction.atomic
    def delete(self, *args: Any, **options: Any) -> tuple[int, dict[str, int]]:
        self.workspace.revise()
        return super().delete(*args, **options)


class Membership(Configuration):
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role, default=Role.MEMBER)
    sectors = JsonText(default=list, blank=True)  # Empty means all.

    class Meta:
        verbose_name = "member"
        constraints = [models.UniqueConstraint("workspace", "user", name="one_membership")]

    def __str__(self) -> str:
        return str(self.user)


class ApiKey(Configuration):
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    hint = models.CharField(max_length=8, editable=False)
    scopes = JsonText(default=list)
    environment = models.CharField(max_length=10, choices=Environment, default=Environment.PROD)
    sector = models.CharField(max_length=50, blank=True)
    customer = JsonText(null=True, blank=True)  # Every call with this key is for this customer.

    class Meta:
        verbose_name = "API key"

    def __str__(self) -> str:
        return self.name


class Invitation(models.Model):
    """Goes when it is used, and when the member or key that made it does."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    email = models.EmailField("e-mail")
    role = models.CharField(max_length=10, choices=Role)
    sectors = JsonText(default=list)
    digest = models.CharField(max_length=64, unique=True)
    mailed = models.BooleanField()  # Nobody saw the link, so opening it proves the address.
    by_member = models.ForeignKey(Membership, models.CASCADE, null=True, related_name="+")
    by_key = models.ForeignKey(ApiKey, models.CASCADE, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "email", name="one_invitation")]

    def __str__(self) -> str:
        return self.email


class AuditEntry(models.Model):
    """Who changed what. Names its subject by id and name, so it outlives it. Holds no secret."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    created_at = models.DateTimeField("when", default=timezone.now)
    actor = models.CharField("who", max_length=300)
    action = models.CharField(max_length=30)
    subject_kind = models.CharField("kind", max_length=50)
    subject_id = models.CharField(max_length=64, db_index=True)
    subject_name = models.CharField("what", max_length=300)
    before = JsonText(null=True)
    after = JsonText(null=True)

    class Meta:
        verbose_name = "change"

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.subject_name}"


class KeyWitness(models.Model):
    """One encrypted value, so that even an empty database can refuse a process with other keys."""

    value = Encrypted()
