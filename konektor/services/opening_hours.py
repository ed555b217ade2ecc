"""When a team is at work, and arithmetic that counts only that time."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from itertools import count
from zoneinfo import ZoneInfo

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
CLOSED_DATES = "closed_dates"

_MINUTE = timedelta(minutes=1)
_DAY = 24 * 60
_CLOCK = r"([0-9]{1,2})(?:[:.h]?([0-5][0-9]))?h?\s*(?:([ap])\.?m\.?)?"
_SPAN = re.compile(rf"{_CLOCK}\s*(?:[-\u2010-\u2015]|to)\s*{_CLOCK}")


def tidy_span(typed: str) -> str:
    """`9am to 5:30pm` as `09:00-17:30`. A ValueError says what to mend."""
    found = _SPAN.fullmatch(typed.strip().lower())
    start, end = (
        (_minute(*found.groups()[:3]), _minute(*found.groups()[3:])) if found else (None, None)
    )
    if found is None or start is None or end is None or start == _DAY or start == end != 0:
        raise ValueError(f"“{typed}” is not a span of time. Write it like 09:00-17:00.")
    # 9-5 and 1-5pm are afternoons to whoever types them, and would be read as nights.
    is_bare = not (found[3] or found[6] or found[4].startswith("0"))
    if (is_bare and 0 < end < start < 13 * 60) or (found[6] and not found[3] and start < 13 * 60):
        raise ValueError(f"“{typed}” can be read two ways. Write it like 09:00-17:00 or 9am-5pm.")
    return "-".join(f"{minute // 60:02}:{minute % 60:02}" for minute in (start, end or _DAY))


def _minute(hours: str, minutes: str | None, half: str | None) -> int | None:
    hour = int(hours) % 12 + 12 * (half == "p") if half else int(hours)
    minute = 60 * hour + int(minutes or 0)
    return None if minute > _DAY or (half and int(hours) > 12) else minute


class OpeningHours:
    """A span belongs to the day on which it starts. With no span at all, every day is open."""

    def __init__(self, stored: Mapping[str, Sequence[str]], time_zone: str) -> None:
        self.zone = ZoneInfo(time_zone)
        self._closed = set(map(date.fromisoformat, stored.get(CLOSED_DATES, ())))
        week = [sorted(map(_minutes_of, stored.get(day, ()))) for day in WEEKDAYS]
        self._week = week if any(week) else [[(0, _DAY)]] * len(WEEKDAYS)

    def next_open(self, moment: datetime) -> datetime:
        """The moment itself, if that is open."""
        return next(self._stretches(moment))[0]

    def after(self, moment: datetime, open_time: timedelta) -> datetime:
        stretches = self._stretches(moment)
        start, end = next(stretches)
        while end - start < open_time:
            open_time -= end - start
            start, end = next(stretches)
        return start + open_time

    def open_between(self, moment: datetime, later: datetime) -> timedelta:
        total, stretches = timedelta(), self._stretches(moment)
        while (stretch := next(stretches))[0] < later:
            total += min(stretch[1], later.astimezone(UTC)) - stretch[0]
        return total

    def _stretches(self, moment: datetime) -> Iterator[tuple[datetime, datetime]]:
        """All open time from then on, in order, in UTC and without overlap."""
        reached, today = moment.astimezone(UTC), moment.astimezone(self.zone).date()
        for day in (today + timedelta(days) for days in count(-1)):
            for opens, closes in () if day in self._closed else self._week[day.weekday()]:
                start, end = max(reached, self._instant(day, opens)), self._instant(day, closes)
                if start < end:
                    yield start, end
                    reached = end

    def _instant(self, day: date, minute: int) -> datetime:
        """When the clock first shows that time, or jumps past it."""
        shown = datetime.combine(day, time()) + minute * _MINUTE
        instant = shown.replace(tzinfo=self.zone).astimezone(UTC)
        while (instant - _MINUTE).astimezone(self.zone).replace(tzinfo=None) >= shown:
            instant -= _MINUTE
        return instant


def _minutes_of(span: str) -> tuple[int, int]:
    start, end = (60 * int(clock[:2]) + int(clock[3:]) for clock in span.split("-"))
    return start, end if end > start else end + _DAY
