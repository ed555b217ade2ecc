"""An OpenAI-compatible server that follows a script, and refuses an invalid history."""

import itertools
import json
from collections import deque

from tests.support.http_server import FakeServer, Reply

_ids = itertools.count(1)


def use(name, arguments=None, *, id=None):
    """One tool call. `arguments` may be text, to send it as it is."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    call_id = f"call_{next(_ids)}" if id is None else id
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": text}}


def tools_in(request):
    names = [tool["function"]["name"] for tool in request.get("tools", [])]
    return [name for name in names if name != "hand_over_to_team"]


class FakeModel(FakeServer):
    """`model.will(a, b)` queues answers: text, `use(...)`, a list of those calls, a Reply, DROP,
    or a function of the request's JSON that gives one. With nothing queued it answers
    "Done: " and the last message that it was sent."""

    def __init__(self, port=0):
        super().__init__(port=port)
        self.script = deque()
        self.problems = []
        self.on("POST", "/v1/chat/completions", self._complete)

    def will(self, *answers):
        self.script.extend(answers)

    @property
    def asked(self):
        return [request.json for request in self.requests("POST")]

    def results(self):
        """The tool results in the latest request."""
        return [m["content"] for m in self.asked[-1]["messages"] if m["role"] == "tool"]

    def offered(self):
        """The workspace's tools in the latest request."""
        return tools_in(self.asked[-1])

    def _complete(self, request):
        body = request.json
        if problem := _problem_in(body["messages"]):
            self.problems.append(problem)
            return Reply({"error": {"code": 400, "message": problem}}, 400)
        answer = (
            self.script.popleft() if self.script else f"Done: {body['messages'][-1]['content']}"
        )
        answer = answer(body) if callable(answer) else answer
        if isinstance(answer, str):
            return completion({"content": answer})
        if isinstance(answer, dict | list):
            return completion({"tool_calls": answer if isinstance(answer, list) else [answer]})
        return answer


def completion(message, finish_reason="stop"):
    choice = {"message": {"role": "assistant", **message}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "cost": 0.001}
    return Reply({"choices": [choice], "usage": usage})


def _problem_in(messages):
    owed, seen = [], set()
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in owed:
                return "A result answers no call."
            owed.remove(message["tool_call_id"])
            continue
        if owed:
            return "A call has no result."
        for call in message.get("tool_calls", []):
            if not call["id"] or call["id"] in seen:
                return "A call id is empty or repeated."
            if not isinstance(json.loads(call["function"]["arguments"]), dict):
                return "Arguments are not an object."
            seen.add(call["id"])
            owed.append(call["id"])
    if owed or messages[-1]["role"] not in ("user", "tool"):
        return "It is not the model's turn."
    return None
