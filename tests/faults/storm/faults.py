"""One storm: kills at a steady pace, and among them each other fault once."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial

from tests.faults.storm.outside import AILMENTS
from tests.support.waiting import eventually

LONGEST_LULL_SECONDS = 10
DISK_ATTEMPTS = 5


class Faults:
    def __init__(self, stage, traffic, die, lease_seconds):
        self.stage, self.traffic, self.die = stage, traffic, die
        self.lease_seconds = lease_seconds
        self.done = Counter()
        self._spared = None  # A frozen process is to go on, not to be killed.

    def storm(self, kills, writes):
        """Returns when all of it is over and every process is ready again."""
        first = len(self.stage.shop.ledger)
        others = self._others()
        moments = [self.die.randrange(kills) for _ in others]
        with ThreadPoolExecutor(len(others)) as pool:
            lasting = []
            for number in range(kills):
                for fault, moment in zip(others, moments, strict=True):
                    if moment == number:
                        lasting.append(pool.submit(fault, self.die.uniform(0.2, 2.5)))
                eventually(self._targets, seconds=180)
                self._let_writes_reach(first + writes * (number + 1) / kills)
                with self._a_write_unanswered() if number % 2 else nullcontext():
                    self.stage.kill(self.die.choice(eventually(self._targets, seconds=180)))
                self.done["kills"] += 1
        for fault in lasting:
            fault.result()
        self.stage.wait_until_ready()

    @contextmanager
    def _a_write_unanswered(self):
        """The worst moment for a kill is not left to chance."""
        with self.stage.shop.withholding_answers():
            self._let_writes_reach(len(self.stage.shop.ledger) + 1)
            yield

    def _others(self):
        stage = self.stage
        faults = [self._freeze]
        for name, server in ("shop", stage.shop), ("model", stage.model):
            faults += [partial(self._ail, name, server, ailment) for ailment in AILMENTS]
        if stage.cluster:
            faults += [partial(self._restart, service) for service in (stage.redis, stage.postgres)]
        else:
            faults.append(self._fill_disk)
        return faults

    def _targets(self):
        return [n for n in self.stage.nodes if n in self.stage.ready and n is not self._spared]

    def _let_writes_reach(self, count):
        """While none arrive, the storm goes on all the same."""
        ledger, seen, since = self.stage.shop.ledger, 0, time.monotonic()
        while len(ledger) < count:
            if len(ledger) > seen:
                seen, since = len(ledger), time.monotonic()
            elif time.monotonic() - since > LONGEST_LULL_SECONDS + self.lease_seconds:
                return
            time.sleep(0.01)

    def _freeze(self, seconds):
        node = self._spared = (self.stage.workers or self.stage.servers)[0]
        self._wait_until_busy(node)
        with self.stage.frozen(node):
            time.sleep(self.lease_seconds * 1.2 + seconds)
        self._spared = None
        self.done["freezes"] += 1

    def _wait_until_busy(self, node):
        eventually(lambda: node in self.stage.ready, seconds=180)
        self._let_writes_reach(len(self.stage.shop.ledger) + 3)

    def _ail(self, name, server, ailment, seconds):
        eventually(self._targets, seconds=180)
        server.ailment = ailment
        if server is self.stage.shop:
            self._let_writes_reach(len(server.ledger) + 1)
        time.sleep(seconds)
        server.ailment = None
        self.done[f"{name} {ailment}s"] += 1

    def _restart(self, service, seconds):
        service.stop()
        time.sleep(seconds)
        service.start()
        self.done[f"{type(service).__name__} restarts"] += 1

    def _fill_disk(self, seconds):
        """It counts once a request was refused: SQLite first uses up the room in its log."""
        statuses = self.traffic.statuses
        refused = statuses[503]
        for _ in range(DISK_ATTEMPTS):
            self._wait_until_busy(self.stage.servers[0])
            with self.stage.full_disk():
                deadline = time.monotonic() + LONGEST_LULL_SECONDS
                while statuses[503] == refused and time.monotonic() < deadline:
                    time.sleep(0.05)
                time.sleep(seconds)
            if statuses[503] > refused:
                self.done["full disks"] += 1
                return
