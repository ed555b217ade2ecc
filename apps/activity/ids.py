"""Ids begin with the millisecond they were made in, so a span of time is a span of ids."""

from datetime import UTC, datetime, timedelta
from uuid import UUID

FIRST_ID = UUID(int=0)
LAST_ID = UUID(int=2**128 - 1)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_BELOW_THE_TIME = 80


def id_at(moment: datetime) -> UUID:
    """Below every id made from that moment on, and above every earlier one."""
    return UUID(int=max((moment - _EPOCH) // _MILLISECOND, 0) << _BELOW_THE_TIME)


def moment_of(key: UUID) -> datetime:
    return _EPOCH + (key.int >> _BELOW_THE_TIME) * _MILLISECOND
