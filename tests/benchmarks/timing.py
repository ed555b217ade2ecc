"""Measuring, and Markdown tables that print row by row."""

import statistics
import time
from typing import NamedTuple

ENOUGH_SECONDS, MOST_REPEATS = 0.3, 30


class Timing(NamedTuple):
    """In milliseconds."""

    wall: float
    cpu: float


def milliseconds(work):
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def once(stage, work):
    before = stage.cpu()
    return Timing(milliseconds(work), stage.cpu() - before)


def medians(timings):
    return Timing(*map(statistics.median, zip(*timings, strict=True)))


def repeated(stage, work):
    work()  # The first run loads libraries and fills caches.
    timings = []
    while len(timings) < MOST_REPEATS and sum(t.cpu for t in timings) < ENOUGH_SECONDS * 1000:
        timings.append(once(stage, work))
    return medians(timings)


def figure(value):
    if isinstance(value, str):
        return value
    return f"{value:.1f}" if isinstance(value, float) and value < 10 else f"{value:,.0f}"


def table(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*cells):
    print(f"| {' | '.join(map(figure, cells))} |")
