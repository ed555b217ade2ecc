from django.db import models

from apps.activity.models import Call
from apps.workspaces.fields import Encrypted, JsonText


class CodeRun(models.Model):
    """All that is needed to run a code tool's call again, up to where it was."""

    call = models.OneToOneField(Call, models.CASCADE, related_name="+")
    code_digest = models.CharField(max_length=64)
    start = Encrypted()  # Its arguments, its clock and its seed.
    steps = JsonText(default=list)  # Each host call so far, by the id of the call that it made.
    awaiting = models.UUIDField(null=True, db_index=True)
