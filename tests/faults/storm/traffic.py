"""Customers who write and teammates who decide, with a record of what each of them did."""

import itertools
import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

import httpx

from tests.support.api import Api

CUSTOMERS = 8
MESSAGES_IN_A_CONVERSATION = 4
WISHES = {"refund": 14, "stock": 4, "hello": 1}
RACES = {("approve", "approve"): 7, ("approve", "edit"): 2, ("approve", "reject"): 1}
GIVE_UP_SECONDS = 180


@dataclass(frozen=True)
class Accepted:
    conversation: str
    round: int


@dataclass
class Decision:
    approves: dict | None  # The values that the teammate said yes to. None is a no.
    at: float
    status: int | None = None  # None when no answer came.


class Traffic(ExitStack):
    def __init__(self, stage, seed):
        super().__init__()
        self.stage, self.seed = stage, seed
        self.accepted = {}  # By message id.
        self.decisions = defaultdict(list)  # By card id.
        self.left_waiting = set()  # Orders whose cards stay open, so that no inbox ends empty.
        self.statuses = Counter()
        self.resent = set()  # Message ids.
        self._numbers, self._deciding = itertools.count(1), set()
        self._closing = threading.Event()

    def open(self):
        stage = self.stage
        self.apis = [Api(server.url, stage.key) for server in stage.servers]
        for api in self.apis:
            self.enter_context(closing(api.http))
        self._hands = self.enter_context(ThreadPoolExecutor(16))
        self._teammates = self.enter_context(ThreadPoolExecutor(8))
        watcher = threading.Thread(target=self._watch_cards)
        watcher.start()
        self.callback(watcher.join)
        self.callback(self._closing.set)

    @contextmanager
    def customers(self, round):
        self._round = round
        self.left_waiting.clear()
        enough = threading.Event()
        with ThreadPoolExecutor(CUSTOMERS) as pool:
            dice = [random.Random(f"{self.seed} {round} {n}") for n in range(CUSTOMERS)]
            talks = [pool.submit(self._talk, die, enough) for die in dice]
            try:
                yield
            finally:
                enough.set()
        for talk in talks:
            talk.result()

    def _talk(self, die, enough):
        while not enough.is_set():
            conversation = f"c{next(self._numbers)}"
            for _ in range(MESSAGES_IN_A_CONVERSATION):
                if not enough.is_set():
                    self._say(die, conversation)
            if die.random() < 0.1:
                self._call_from_outside(die)

    def _say(self, die, conversation):
        id = f"m{next(self._numbers)}"
        text = f"{id} {_pick(die, WISHES)} {die.randrange(1, 500)}"
        body = {"conversation": conversation, "id": id, "text": text}
        # One who does not wait writes again while the agent is still at work.
        self._insist("/messages", body, {"Prefer": f"wait={die.choice([0, 2, 2, 2])}"})
        self.accepted[id] = Accepted(conversation, self._round)
        if die.random() < 0.1:
            self.resent.add(id)
            self._insist("/messages", body, {})

    def _call_from_outside(self, die):
        order = f"o{next(self._numbers)}"
        self.left_waiting.add(order)
        body = {"tool": "Refund", "arguments": {"order": order, "amount": die.randrange(1, 500)}}
        self._insist(
            "/calls", body, {"X-API-Key": self.stage.calling_key, "Idempotency-Key": order}
        )

    def _insist(self, path, body, headers):
        deadline = time.monotonic() + GIVE_UP_SECONDS
        while self._post(random.choice(self.apis), path, body, headers) not in (200, 202):
            assert time.monotonic() < deadline, f"{path} accepts nothing: {self.statuses}"
            self.resent.add(body.get("id"))
            time.sleep(0.3)

    def _post(self, api, path, body, headers=None):
        try:
            status = api.post(path, body, headers=headers).status_code
        except httpx.TransportError:
            status = None
        self.statuses[status] += 1
        return status

    def _watch_cards(self):
        while not self._closing.wait(0.25):
            try:
                cards = random.choice(self.apis).get("/approvals?status=pending").raise_for_status()
            except httpx.HTTPError:
                continue
            for card in cards.json()["results"]:
                if not (
                    card["id"] in self._deciding or card["arguments"]["order"] in self.left_waiting
                ):
                    self._deciding.add(card["id"])
                    self._teammates.submit(self._race, card)

    def _race(self, card):
        """Two teammates decide at once, on different servers where there are two."""
        die = random.Random(f"{self.seed} {card['arguments']['order']}")
        apis = die.sample(self.apis * 2 if len(self.apis) == 1 else self.apis, 2)
        list(self._hands.map(self._decide, apis, [card] * 2, die.sample(_pick(die, RACES), 2)))
        self._deciding.discard(card["id"])

    def _decide(self, api, card, choice):
        edits = {"amount": card["arguments"]["amount"] + 1000} if choice == "edit" else {}
        decision = Decision(None if choice == "reject" else card["arguments"] | edits, time.time())
        self.decisions[card["id"]].append(decision)
        path = f"/approvals/{card['id']}/{'reject' if choice == 'reject' else 'approve'}"
        decision.status = self._post(api, path, {"arguments": edits, "version": card["version"]})


def _pick(die, weights):
    return die.choices(list(weights), list(weights.values()))[0]
