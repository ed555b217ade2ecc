"""A fault run: rounds of traffic under a storm, each followed by a calm, and then the verdict."""

import random
import time
from contextlib import ExitStack
from dataclasses import dataclass

from tests.faults.storm.faults import Faults
from tests.faults.storm.judge import WITHIN_SECONDS, Judge
from tests.faults.storm.stage import Stage
from tests.faults.storm.traffic import Traffic
from tests.support.process import QUICK_CLOCKS
from tests.support.sockets import OpenInbox, waiting_cards


@dataclass(frozen=True)
class Plan:
    cluster: bool
    seed: int = 1
    rounds: int = 4
    kills: int = 100
    writes: int = 2_000
    quick: bool = False  # Leases of 2 seconds, not the product's 15.
    breaks: tuple[str, ...] = ()  # See sabotage.py.

    @property
    def settings(self):
        sabotage = (
            f"INSTALLED_APPS += ['tests.faults.storm.sabotage.Saboteur']\nBREAKS = {self.breaks}"
        )
        return (QUICK_CLOCKS if self.quick else "") + (sabotage if self.breaks else "")


def run(plan, folder, report=lambda text: None):
    """Gives the findings by criterion, and the figures."""
    with ExitStack() as stack:
        stage = stack.enter_context(Stage(folder, cluster=plan.cluster, settings=plan.settings))
        stage.open()
        traffic = stack.enter_context(Traffic(stage, plan.seed))
        traffic.open()
        inboxes = [stack.enter_context(OpenInbox(s.url, stage.key)) for s in stage.servers]
        faults = Faults(stage, traffic, random.Random(plan.seed), 2 if plan.quick else 15)
        judge = Judge(stage, traffic)
        for round in range(plan.rounds):
            kills = plan.kills * (round + 1) // plan.rounds - faults.done["kills"]
            writes = plan.writes * (round + 1) // plan.rounds - len(stage.shop.ledger)
            with traffic.customers(round):
                faults.storm(kills, writes)
                judge.recoveries.append(time.time())
            _calm(judge, inboxes)
            report(
                f"round {round + 1}: {faults.done['kills']} kills, {len(stage.shop.ledger)} writes"
            )
        judge.examine()
        resyncs = sum(inbox.heard.count("resync") for inbox in inboxes)
        return judge.findings, {**faults.done, **judge.figures, "resyncs": resyncs}


def _calm(judge, inboxes):
    recovered = judge.recoveries[-1]
    _wait_until(lambda: _is_at_rest(judge) and _is_at_rest(judge), recovered + 2 * WITHIN_SECONDS)
    deadline = max(recovered + WITHIN_SECONDS, time.time() + 1)
    for inbox in inboxes:
        if not _wait_until(lambda i=inbox: i.cards == waiting_cards(i.api), deadline):
            judge.findings["inboxes"].append(f"The inbox at {inbox.url} is out of date.")
        judge.figures["cards compared in inboxes"] += len(inbox.cards)


def _is_at_rest(judge):
    """In the order in which work moves, so that none slips between two looks."""
    cards = waiting_cards(judge.api).values()
    return not (
        any(card["arguments"]["order"] not in judge.traffic.left_waiting for card in cards)
        or judge.api.all("/calls", status="approved")
        or judge.api.all("/calls", status="sending")
        or judge.api.all("/conversations", status="working")
    )


def _wait_until(check, deadline):
    while not (holds := check()) and time.time() < deadline:
        time.sleep(0.3)
    return holds
