"""Judges a run from the shop's ledger, from what the clients did, and from the public API."""

import json
from collections import Counter, defaultdict
from datetime import datetime

from tests.faults.storm.outside import MESSAGE_ID
from tests.support.sockets import every_page

WITHIN_SECONDS = 30
CRITERIA = {
    "writes": "No write arrived twice, without its approval, or different from its card",
    "outcomes": "Every write that arrived is succeeded or unknown",
    "messages": f"Every message was answered once or handed over, within {WITHIN_SECONDS} s",
    "inboxes": "Every inbox ended equal to a fresh load",
    "health": "No request got a 500, and no process ended by itself",
}


class Judge:
    def __init__(self, stage, traffic):
        self.stage, self.traffic, self.api = stage, traffic, traffic.apis[0]
        self.recoveries = []  # When each round's storm was over.
        self.findings = {name: [] for name in CRITERIA}
        self.figures = Counter()

    def examine(self):
        self.findings["writes"] += self._wrong_writes()
        self.findings["outcomes"] += self._wrong_outcomes()
        self.findings["messages"] += [*self._wrong_answers(), *self.stage.model.problems]
        self.findings["health"] += self.stage.crashes
        for status, count in self.traffic.statuses.items():
            if status not in (None, 200, 202, 409, 503):
                self.findings["health"].append(f"{count} requests got {status}.")

    def _wrong_writes(self):
        ledger, cards = self.stage.shop.ledger, defaultdict(list)
        for card in every_page(self.api, "/approvals"):
            cards[card["arguments"]["order"]].append(card)
        self.figures.update({"writes": len(ledger), "cards": sum(map(len, cards.values()))})
        for order, count in Counter(write.body["order"] for write in ledger).items():
            if count > 1:
                yield f"{order} arrived {count} times."
        for write in ledger:
            order = write.body["order"]
            if len(cards[order]) != 1:
                yield f"{order} has {len(cards[order])} cards."
            elif problem := _against_card(write, cards[order][0], self.traffic.decisions):
                yield f"{order} {problem}"

    def _wrong_outcomes(self):
        arrived = {write.body["order"] for write in self.stage.shop.ledger}
        statuses = {}
        for call in every_page(self.api, "/calls"):
            if call["tool"] == "Refund":
                statuses[call["arguments"]["order"]] = call["status"]
            else:
                self.figures["reads"] += 1
        for order in arrived | set(statuses):
            status = statuses.get(order)
            if status == "unknown":
                self.figures[f"unknown, {'arrived' if order in arrived else 'never left'}"] += 1
            elif (status == "succeeded") != (order in arrived) or status in ("approved", "sending"):
                yield f"{order} is {status}, and {'arrived' if order in arrived else 'never came'}."

    def _wrong_answers(self):
        accepted = self.traffic.accepted
        self.figures.update(
            {"messages": len(accepted), "messages resent": len(self.traffic.resent & set(accepted))}
        )
        names = {message.conversation for message in accepted.values()}
        threads = {name: self.api.thread(name) for name in names}
        for id, message in accepted.items():
            thread = threads[message.conversation]
            stored, answers = _naming(thread, id, "customer"), _naming(thread, id, "agent")
            if len(stored) != 1 or len(answers) > 1:
                yield f"{id} was stored {len(stored)} times, and has {len(answers)} answers."
                continue
            if not answers and thread["status"] != "handed_over":
                yield f"{id} has no answer, and {message.conversation} is {thread['status']}."
                continue
            self.figures["answered" if answers else "handed over"] += 1
            # The agent's last words in a conversation that it handed over say so.
            ending = (answers or [m for m in thread["messages"] if m["role"] == "agent"])[-1]
            delay = _time_of(ending) - max(self.recoveries[message.round], _time_of(stored[0]))
            self.note_slowest("slowest answer after recovery, s", delay)
            if delay > WITHIN_SECONDS:
                yield f"{id} was answered {delay:.0f} s after recovery."

    def note_slowest(self, name, seconds):
        self.figures[name] = max(self.figures[name], round(seconds, 1))


def _against_card(write, card, decisions):
    decided = [each for each in decisions[card["id"]] if each.status == 200]
    unanswered = [each for each in decisions[card["id"]] if each.status in (None, 503)]
    shown = card["request"]
    if len(decided) > 1:
        return "was decided twice."
    yeses = [each for each in decided or unanswered if each.approves and each.at < write.at]
    if card["status"] != "approved" or not yeses:
        return "arrived without its approval."
    if (shown["url"], json.loads(shown["body"])) != (write.url, write.body):
        return f"arrived as {write.body}, but its card shows {shown['body']}."
    if write.body not in [yes.approves for yes in yeses]:
        return f"arrived as {write.body}, which nobody approved."
    return None


def _naming(thread, id, role):
    spoken = [message for message in thread["messages"] if message["role"] == role]
    return [message for message in spoken if id in MESSAGE_ID.findall(message["text"])]


def _time_of(message):
    return datetime.fromisoformat(message["created_at"]).timestamp()
