"""How a lower app tells the ones above it that something happened.

Subscribers run inside the emitter's transaction, so the rows that they write commit with the
event or not at all. Whatever leaves the process waits for that commit.
"""

from collections.abc import Callable
from typing import Generic, TypeVar

from apps.workspaces.models import Workspace

T = TypeVar("T")


class Event(Generic[T]):
    def __init__(self) -> None:
        self._subscribers: list[Callable[[T], None]] = []

    def subscribe(self, subscriber: Callable[[T], None]) -> Callable[[T], None]:
        self._subscribers.append(subscriber)
        return subscriber

    def emit(self, subject: T) -> None:
        for subscriber in self._subscribers:
            subscriber(subject)


workspace_created = Event[Workspace]()
# A member, key, agent or auth profile was changed or removed, so someone may have lost a right.
rights_changed = Event[Workspace]()
