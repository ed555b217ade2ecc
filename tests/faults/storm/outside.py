"""The shop and the model of a fault run. Either can be made to hang, drop or fail."""

import json
import random
import re
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass

from tests.support.fake_model import FakeModel, use
from tests.support.http_server import DROP, FakeServer, Reply
from tests.support.tools import refund_tool, stock_tool

AILMENTS = ("hang", "drop", "fail")
TOOL_TIMEOUT_SECONDS = 2
MESSAGE_ID = re.compile(r"\bm\d+\b")
_REQUEST = re.compile(r"\b(m\d+) (hello|stock|refund) (\d+)")
_STILL_OPEN = re.compile(r'"status": ?"(waiting|approved|sending)"')


class _Ailing:
    ailment = None

    def answer(self, request):
        """An ailment strikes after the work is done, when the caller cannot know of it."""
        answer = super().answer(request)
        self.received.clear()
        time.sleep(random.uniform(0, 0.1))  # So that a kill finds requests under way.
        if (ailment := self.ailment) == "hang":
            time.sleep(2 * TOOL_TIMEOUT_SECONDS)
        if ailment:
            return Reply({"error": "broken"}, 500) if ailment == "fail" else DROP
        return answer


@dataclass(frozen=True)
class Write:
    at: float
    url: str
    body: dict


class Shop(_Ailing, FakeServer):
    def __init__(self):
        super().__init__()
        self.ledger = []
        self._answering = threading.Event()
        self._answering.set()
        timeout = {"timeout_ms": 1000 * TOOL_TIMEOUT_SECONDS}
        self.tools = [stock_tool(self, retries=2, **timeout), refund_tool(self, **timeout)]
        self.on("POST", "/refunds", self._refund)

    def _refund(self, request):
        self.ledger.append(Write(time.time(), self.url + request.target, request.json))
        self._answering.wait()
        return {"refunded": True}

    @contextmanager
    def withholding_answers(self):
        self._answering.clear()
        try:
            yield
        finally:
            self._answering.set()


class Model(_Ailing, FakeModel):
    """Uses the tool that each message asks for, once, and then names the messages it answers."""

    def __init__(self):
        super().__init__()
        self.script = _Always(_respond)


class _Always:
    def __init__(self, answer):
        self.popleft = lambda: answer


def _respond(body):
    asked, answered, subjects, results = {}, set(), {}, {}
    for message in body["messages"]:
        text = message["content"] or ""
        if message["role"] == "user":
            asked |= {id: (wish, int(amount)) for id, wish, amount in _REQUEST.findall(text)}
        elif message["role"] == "tool":
            results[subjects[message["tool_call_id"]]] = text
        elif message["role"] == "assistant":
            answered.update(MESSAGE_ID.findall(text))
            for call in message.get("tool_calls", []):
                arguments = json.loads(call["function"]["arguments"])
                subjects[call["id"]] = arguments.get("order") or arguments["code"]
    calls = [
        use("refund", {"order": id, "amount": amount})
        if wish == "refund"
        else use("check_stock", {"code": id})
        for id, (wish, amount) in asked.items()
        if wish != "hello" and id not in results
    ]
    ripe = [id for id in asked if not (id in answered or _STILL_OPEN.search(results.get(id, "")))]
    return calls or " ".join(["This answers", *ripe])
