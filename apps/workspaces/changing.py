"""Changes to a workspace's configuration take turns. On SQLite, conversations wait for them too."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.db import transaction

from apps.workspaces.models import Workspace
from apps.workspaces.revisions import current_workspace

T = TypeVar("T")

TRIES_AHEAD = 3


def locked(workspace: Workspace) -> Workspace:
    """As it is now, and stays until the transaction ends. Rows that point at it can be added."""
    return Workspace.objects.select_for_update(no_key=True).get(pk=workspace.pk)


@contextmanager
def prepared_ahead(workspace: Workspace, prepare: Callable[[Workspace], T]) -> Iterator[T]:
    """A transaction in which the configuration is still the one that `prepare` read before it.

    `prepare` may run again, so it must change nothing. Only if others keep getting in between
    does it run inside the transaction.
    """
    for _ in range(TRIES_AHEAD):
        seen = current_workspace(workspace.pk)
        prepared = prepare(seen)
        with transaction.atomic():
            if locked(workspace).revision == seen.revision:
                yield prepared
                return
    with transaction.atomic():
        yield prepare(locked(workspace))
