from django.db import models

from apps.workspaces.fields import Encrypted, JsonText
from apps.workspaces.models import Configuration, Workspace


class Profile(Configuration):
    name = models.CharField(max_length=128)
    origins = JsonText(default=list)  # Where it may be sent: `https://host:port`.

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint("workspace", "name", name="one_%(class)s_a_name")]

    def __str__(self) -> str:
        return self.name


class AuthProfile(Profile):
    stored_auth = JsonText()  # An Auth with its secrets left blank.
    secrets = Encrypted(default=dict)


class CertificateProfile(Profile):
    certificate = models.TextField()
    key = Encrypted()
    ca = models.TextField(blank=True)
    expires_at = models.DateTimeField()

    class Meta(Profile.Meta):
        verbose_name = "mTLS profile"


class StoredToken(models.Model):
    """The OAuth token of a tool or an auth profile."""

    id = models.UUIDField(primary_key=True)  # Its owner's id.
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    token = Encrypted(null=True)
    lease_until = models.DateTimeField(null=True)  # Someone is renewing it.
