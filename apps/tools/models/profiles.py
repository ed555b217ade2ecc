from datetime import timedelta
from functools import cached_property
from typing import Literal

from django.db import models
from django.utils import timezone

from apps.workspaces.fields import Encrypted, JsonText
from apps.workspaces.models import Configuration, Workspace
from konektor.services.executor.definition import Auth
from konektor.services.executor.secrets import with_secrets

EXPIRY_WARNING = timedelta(days=30)

Validity = Literal["valid", "expiring", "expired"]


class Profile(Configuration):
    name = models.CharField(max_length=128)
    origins = JsonText(default=list)  # Where it may be sent: `https://host:port`.

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint("workspace", "name", name="one_%(class)s_a_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def hosts(self) -> list[str]:
        """Its origins as people write them."""
        return [
            origin.removesuffix(":443" if origin.startswith("https:") else ":80")
            for origin in self.origins
        ]


class AuthProfile(Profile):
    stored_auth = JsonText()  # An Auth with its secrets left blank.
    secrets = Encrypted(default=dict)

    @cached_property
    def auth(self) -> Auth:
        return Auth.model_validate(self.stored_auth)

    @cached_property
    def auth_with_secrets(self) -> Auth:
        return with_secrets(self.auth, self.secrets)


class CertificateProfile(Profile):
    certificate = models.TextField()
    key = Encrypted()
    ca = models.TextField(blank=True)
    expires_at = models.DateTimeField()

    class Meta(Profile.Meta):
        verbose_name = "mTLS profile"

    @property
    def validity(self) -> Validity:
        left = self.expires_at - timezone.now()
        if left <= timedelta():
            return "expired"
        return "expiring" if left <= EXPIRY_WARNING else "valid"


class StoredToken(models.Model):
    """The OAuth token of a tool or an auth profile."""

    id = models.UUIDField(primary_key=True)  # Its owner's id.
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    token = Encrypted(null=True)
    revoked = models.BooleanField(default=False)
    claim = models.UUIDField(null=True)  # Only the renewal that holds it may store a token.
    lease_until = models.DateTimeField(null=True)
