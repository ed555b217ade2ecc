"""Tells when live notices of a cluster may have been lost.

Each process numbers what it publishes, and publishes at least once a second. A missing number
means that Redis lost something. A process that falls silent may have died after a commit that
it never announced.
"""

import time

SILENT_SECONDS = 4


class Gaps:
    def __init__(self) -> None:
        self._last: dict[str, tuple[int, float]] = {}  # By sender: its number, and when it came.
        self._found = False

    def note(self, sender: str, number: int) -> None:
        previous, _ = self._last.get(sender, (0, 0))
        self._found |= number != previous + 1
        self._last[sender] = (number, time.monotonic())

    def found_any(self) -> bool:
        """Since this was last asked."""
        since = time.monotonic() - SILENT_SECONDS
        alive = {sender: last for sender, last in self._last.items() if last[1] > since}
        found = self._found or len(alive) < len(self._last)
        self._last, self._found = alive, False
        return found
