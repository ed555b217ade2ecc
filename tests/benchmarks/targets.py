"""What must hold as a server grows. Two things that are compared take turns, to share the noise."""

import signal
import statistics
import time
from functools import partial

from tests.benchmarks import load, open_inboxes
from tests.benchmarks.pages import LIVE, fetch
from tests.benchmarks.slow_jobs import beside
from tests.benchmarks.stage import READ, commands_cpu, refund_request, unique
from tests.benchmarks.timing import medians, milliseconds, once, repeated, row, table
from tests.support.api import ok

ROUNDS, TURNS_A_ROUND = 7, 96
LONG_CONVERSATION = 200


def run(bench):
    table("Targets", "Work", "Target", "Measured")
    for measure in (start, open_pages, long_conversation, stored_calls, waiting_cards):
        if bench.wants(measure.__name__):
            measure(bench)


def start(bench):
    stage, timings = bench.small, []
    for _ in range(3):
        stage.stop(signal.SIGTERM)
        before = commands_cpu()
        timings.append((milliseconds(stage.start), stage.cpu() - before))
    wall, cpu = medians(timings)
    row("Start to ready", "under 3 s", f"{wall / 1000:.1f} s, with {cpu / 1000:.1f} s of CPU")
    time.sleep(3)  # Until the first sweeps are over.
    idle = stage.megabytes()
    stage.read_turn()
    row("Idle memory", "under 130 MB", f"{idle:.0f} MB; {stage.megabytes():.0f} MB after a turn")


def open_pages(bench):
    stage, count = bench.new_stage().open(), bench.scaled(1_000)
    delays = open_inboxes.card_delays(stage, count, cards=bench.scaled(100, least=12))
    for where, each in zip(("on each socket", "on a browser's screen"), delays, strict=True):
        p99 = statistics.quantiles(each, n=100, method="inclusive")[-1]
        measured = f"p99 {p99:.0f} ms, median {statistics.median(each):.0f} ms"
        row(f"A card {where}, with {count:,} open inboxes", "p99 under 100 ms", measured)
    load.turns(stage, (refund_request() for _ in range(40)), "waiting_approval")
    refetch = repeated(stage, partial(fetch, stage.owner, "/inbox/", **LIVE))
    row("An open page loads a full list and ten cards", "", f"{refetch.cpu:.0f} ms of CPU")
    stage.stop()


def long_conversation(bench):
    """The history's start moves in strides, so the turns around that message are averaged."""
    stage, name = bench.small, unique()
    for _ in range(LONG_CONVERSATION - 20):
        stage.read_turn(name)
    pairs = [
        (once(stage, partial(stage.read_turn, name)), once(stage, stage.read_turn))
        for _ in range(40)
    ]
    compare(f"The {LONG_CONVERSATION}th message of a conversation", "within 2 times", pairs)


def stored_calls(bench):
    pairs = read_turns_beside_a_fresh_server(bench, bench.full)
    compare(f"A turn with {bench.calls:,} calls stored", "within 1.2 times", pairs, TURNS_A_ROUND)


def waiting_cards(bench):
    stage, count = bench.new_stage().open(), bench.scaled(10_000)
    load.turns(stage, [READ] * TURNS_A_ROUND, "answered")
    threads, megabytes = stage.status("Threads"), stage.megabytes()
    load.turns(stage, (refund_request() for _ in range(count)), "waiting_approval")
    pairs = read_turns_beside_a_fresh_server(bench, stage)
    compare(f"A turn with {count:,} waiting cards", "no slower", pairs, TURNS_A_ROUND)
    row(
        f"What {count:,} waiting cards hold",
        "no threads",
        f"{threads} threads before and {stage.status('Threads')} after; "
        f"{megabytes:.0f} MB before and {stage.megabytes():.0f} MB after",
    )
    change = partial(stage.api.patch, f"/tools/{stage.tools[1]['id']}", {"description": unique()})
    job, turns = beside(stage, lambda: ok(change()))
    row(
        f"Saving the tool that {count:,} cards wait on",
        "stalls no turn",
        f"{job.cpu:,.0f} ms of CPU; the slowest turn beside it took {max(turns):,.0f} ms",
    )
    stage.stop()


def read_turns_beside_a_fresh_server(bench, stage):
    def a_round(each):
        return once(each, partial(load.turns, each, [READ] * TURNS_A_ROUND, "answered"))

    return [(a_round(stage), a_round(bench.fresh)) for _ in range(ROUNDS + 1)][1:]


def compare(work, target, pairs, turns=1):
    grown, fresh = (medians(side).cpu / turns for side in zip(*pairs, strict=True))
    row(work, target, f"{grown / fresh:.2f} times: {grown:.1f} ms of CPU against {fresh:.1f}")
