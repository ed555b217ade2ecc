from typing import Any

from django.db import models

from apps.workspaces.access import Actor
from apps.workspaces.models import AuditEntry
from apps.workspaces.runtime import rows


def record(
    actor: Actor,
    action: str,
    subject: models.Model,
    *,
    before: dict[str, Any] | None = None,
    after: dict[str, Any] | None = None,
) -> None:
    """Call it in the change's own transaction, and before a delete. Pass no secrets."""
    entry = rows.new(
        AuditEntry,
        workspace_id=actor.workspace.pk,
        actor=actor.name,
        action=action,
        subject_kind=str(subject._meta.verbose_name),
        subject_id=str(subject.pk),
        subject_name=str(subject)[:300],
        before=before,
        after=after,
    )
    rows.insert(entry)  # An import writes hundreds in one transaction.
