"""What the charts count. Counts only ever add up, so hours merge into days and periods.

A duration is counted in a bin, under a name such as `latency:48`. Each bin is a tenth wider than
the one before, so a percentile is within 5% of the true one.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from apps.activity.models import CallStatus

GROWTH = 1.1
_FAILURES = (CallStatus.FAILED, CallStatus.UNKNOWN)


class Counts(defaultdict[str, float]):
    def __init__(self) -> None:
        super().__init__(int)

    def add(self, other: Mapping[str, float]) -> None:
        for name, number in other.items():
            self[name] += number

    def add_ending(self, call: Any) -> None:
        # One that was settled had no known outcome, whenever it is that we look at it.
        if call.status in _FAILURES or call.settled_by:
            self["failures"] += 1
        if call.duration_ms is not None:
            self._time("latency", call.duration_ms)
        if call.decided_at and call.status != CallStatus.VOIDED:
            self._time("decision", (call.decided_at - call.created_at).total_seconds() * 1000)

    def add_use(self, use: Any) -> None:
        self["model_calls"] += 1
        self["tokens"] += use.prompt_tokens + use.completion_tokens
        self["cost"] += use.cost or 0

    def percentiles(self, what: str, *shares: float) -> list[int | None]:
        """In milliseconds, or None if nothing was timed."""
        start = f"{what}:"
        bins = {int(name[len(start) :]): n for name, n in self.items() if name.startswith(start)}
        order = sorted(bins)
        up_to = list(accumulate(bins[index] for index in order))
        return [
            round(GROWTH ** order[bisect_left(up_to, share * up_to[-1])]) if bins else None
            for share in shares
        ]

    def _time(self, what: str, milliseconds: float) -> None:
        self[f"{what}:{round(math.log(max(milliseconds, 1), GROWTH))}"] += 1
