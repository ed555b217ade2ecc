"""Caches what is built from a workspace's configuration, until that changes."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from uuid import UUID

from apps.workspaces.models import Workspace
from apps.workspaces.runtime import rows
from apps.workspaces.runtime.database import remembered

T = TypeVar("T")


def per_revision(build: Callable[[Workspace], T]) -> Callable[[Workspace], T]:
    """The value is as fresh as the workspace row that is passed. Treat it as read-only."""
    built: dict[UUID, tuple[str, T]] = {}

    @wraps(build)
    def cached(workspace: Workspace) -> T:
        entry = built.get(workspace.pk)
        if entry is None or entry[0] != workspace.revision:
            entry = built[workspace.pk] = (workspace.revision, build(workspace))
        return entry[1]

    return cached


def current_workspace(workspace_id: UUID) -> Workspace:
    """Read once in a unit, however many ask."""
    known = remembered()
    if workspace_id not in known:
        known[workspace_id] = rows.one(Workspace, id=workspace_id)
    workspace: Workspace = known[workspace_id]
    return workspace
