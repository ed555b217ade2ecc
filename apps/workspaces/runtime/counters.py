"""Rate limits that need not be stored: in Redis for a cluster, else in this process."""

import threading
import time
from functools import cache
from typing import TYPE_CHECKING

from django.conf import settings

if TYPE_CHECKING:
    from redis import Redis

REDIS_SECONDS = 0.25
REDIS_REST_SECONDS = 5
TIDY_AT = 10_000


class _Counters:
    def __init__(self) -> None:
        self._windows: dict[str, tuple[float, int]] = {}  # When each ends, and its count.
        self._lock = threading.Lock()
        self._tidy_at = TIDY_AT
        self._redis_rests_until = 0.0

    def count(self, key: str, seconds: int) -> tuple[int, float]:
        """The count with this one, and the seconds until its window ends."""
        if settings.KONEKTOR_REDIS_URL and time.monotonic() >= self._redis_rests_until:
            from redis.exceptions import RedisError

            try:
                name = f"konektor:count:{key}"
                with self._lock:  # A second client would be collected, and close its pool in use.
                    steps = _redis().pipeline()
                steps.set(name, 0, ex=seconds, nx=True)
                steps.incr(name)
                steps.pttl(name)
                _, count, milliseconds = steps.execute()
                return count, milliseconds / 1000
            except RedisError:  # Each process then counts for itself, rather than refuse everyone.
                self._redis_rests_until = time.monotonic() + REDIS_REST_SECONDS
        return self._count_here(key, seconds)

    def _count_here(self, key: str, seconds: int) -> tuple[int, float]:
        now = time.monotonic()
        with self._lock:
            if len(self._windows) >= self._tidy_at:
                self._windows = {
                    k: window for k, window in self._windows.items() if window[0] > now
                }
                self._tidy_at = max(TIDY_AT, 2 * len(self._windows))
            ends, count = self._windows.get(key, (now, 0))
            if ends <= now:
                ends, count = now + seconds, 0
            self._windows[key] = (ends, count + 1)
        return count + 1, ends - now


_counters = _Counters()


def seconds_to_wait(key: str, *, limit: int, seconds: int = 60) -> int:
    """Counts one use. Zero while it is within `limit` for each `seconds`."""
    count, left = _counters.count(key, seconds)
    return 0 if count <= limit else min(seconds, int(left) + 1)


@cache
def _redis() -> "Redis":
    from redis import Redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    timeouts = {"socket_timeout": REDIS_SECONDS, "socket_connect_timeout": REDIS_SECONDS}
    return Redis.from_url(settings.KONEKTOR_REDIS_URL, retry=Retry(NoBackoff(), 0), **timeouts)
