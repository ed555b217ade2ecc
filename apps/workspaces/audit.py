from typing import Any

from django.db import models

from apps.workspaces.access import Actor
from apps.workspaces.models import AuditEntry


def record(
    actor: Actor,
    action: str,
    subject: models.Model,
    *,
    before: dict[str, Any] | None = None,
    after: dict[str, Any] | None = None,
) -> None:
    """Call it in the change's own transaction, and before a delete. Pass no secrets."""
    AuditEntry.objects.create(
        workspace=actor.workspace,
        actor=actor.name,
        action=action,
        subject_kind=str(subject._meta.verbose_name),
        subject_id=str(subject.pk),
        subject_name=str(subject)[:300],
        before=before,
        after=after,
    )
