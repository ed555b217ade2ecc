"""Bar charts, laid out here and drawn by CSS. The page has the same figures as a table."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.utils.dateformat import format as format_date

from apps.activity.periods import Period
from apps.activity.templatetags.activity import dollars, duration

_ROUND_DURATIONS = (86_400_000, 3_600_000, 60_000, 1)


def _whole(number: float) -> str:
    return f"{number:,.0f}"


@dataclass(frozen=True, slots=True)
class Measure:
    title: str
    name: str
    in_words: Callable[[Any], str] = _whole
    slowest: str = ""  # The name of its 95th percentile, where it is a median.

    def words(self, figures: dict[str, Any]) -> str:
        words = self.in_words(figures[self.name])
        slowest = figures.get(self.slowest)
        return f"{words} (95%: {self.in_words(slowest)})" if slowest else words


MEASURES = (
    Measure("Tool calls", "calls"),
    Measure("Failures", "failures"),
    Measure("Tool latency", "latency_ms", duration, "latency_p95_ms"),
    Measure("Time to decision", "decision_ms", duration, "decision_p95_ms"),
    Measure("Hand-overs", "hand_overs"),
    Measure("Model cost", "cost", dollars),
)


@dataclass(frozen=True, slots=True)
class Bar:
    words: str
    style: str


@dataclass(frozen=True, slots=True)
class Chart:
    measure: Measure
    total: str
    remark: str
    top: str  # What a bar of full height stands for. Empty when there is nothing to draw.
    bars: list[Bar]


def labels_of(figures: dict[str, Any], period: Period) -> list[str]:
    shape = "H:i" if period.hourly else "D j M"
    return [format_date(step["start"], shape) for step in figures["series"]]


def chart_of(measure: Measure, figures: dict[str, Any]) -> Chart:
    series, total = figures["series"], figures["total"]
    heights = [(step[measure.name] or 0, step.get(measure.slowest) or 0) for step in series]
    top = _round_up(max(map(max, heights)), measure)
    bars = [
        Bar(measure.words(step), _style(top, *height))
        for step, height in zip(series, heights, strict=True)
    ]
    return Chart(
        measure,
        measure.in_words(total[measure.name]),
        _remark(measure, total),
        measure.in_words(top) if top else "",
        bars,
    )


def _style(top: float, height: float, slowest: float) -> str:
    """Anything above zero stays visible."""
    shares = {"--bar": height, "--behind": slowest}
    return " ".join(f"{name}: {max(n / top, 0.02):.1%};" for name, n in shares.items() if n)


def _round_up(highest: float, measure: Measure) -> float:
    if not highest:
        return 0
    unit = next(size for size in _ROUND_DURATIONS if size <= highest) if measure.slowest else 1
    step = unit * 10.0 ** math.floor(math.log10(highest / unit))
    return math.ceil(round(highest / step, 9)) * step


def _remark(measure: Measure, total: dict[str, Any]) -> str:
    if total.get(measure.slowest):
        return f"median; 95% within {duration(total[measure.slowest])}"
    if measure.name == "failures" and total["calls"]:
        return f"{total['failures'] / total['calls']:.1%} of calls"
    return f"{total['tokens']:,} tokens" if measure.name == "cost" and total["tokens"] else ""
