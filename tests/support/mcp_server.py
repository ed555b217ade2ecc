"""An MCP server of 2025 on loopback, which a test can make misbehave."""

import json
import queue

from tests.support.http_server import FakeServer, Reply

EVENTS = {"Content-Type": "text/event-stream"}


def listed_tool(name, description, **properties):
    schema = {name: {"type": kind} for name, kind in properties.items()}
    taken = {"type": "object", "properties": schema, "required": list(schema)}
    return {"name": name, "description": description, "inputSchema": taken}


def text_result(text, **more):
    return {"result": {"content": [{"type": "text", "text": text}], **more}}


def event(message):
    return f"event: message\ndata: {json.dumps(message)}\n\n".encode()


class FakeMcp(FakeServer):
    """At /mcp and /sse. `answers` holds, by method, a function of the request that gives the
    message's `result` or `error`, or else anything that a FakeServer's route may give."""

    def __init__(self, port=0):
        super().__init__(port=port)
        self.tools = [
            listed_tool("stock", "Check the stock.", code="string")
            | {"annotations": {"readOnlyHint": True}},
            listed_tool("refund", "Refund an order.", order="string", amount="number"),
        ]
        self.page_size = 1
        self.answers = {
            "initialize": self._greet,
            "tools/list": self._list,
            "tools/call": lambda request: text_result(json.dumps(request.json["params"])),
        }
        self._streams = []
        self.on("POST", "/mcp", self.respond)
        self.on("DELETE", "/mcp", Reply(status=204))
        self.on("GET", "/sse", lambda _: Reply(self._stream(), headers=EVENTS))
        self.on("POST", "/messages", self._respond_on_stream)

    @property
    def calls(self):
        return [one for one in self.requests("POST") if one.json["method"] == "tools/call"]

    def settings(self, tool, transport="streamable-http"):
        path = "/sse" if transport == "sse" else "/mcp"
        return {"url": self.url + path, "transport": transport, "tool": tool}

    def respond(self, request):
        message = request.json
        if "id" not in message:
            return Reply(status=202)
        if message["method"] not in self.answers:
            return Reply("No session", 400)
        answer = self.answers[message["method"]](request)
        if not isinstance(answer, dict):
            return answer
        whole = {"jsonrpc": "2.0", "id": message["id"], **answer}
        return Reply(whole, headers={"Mcp-Session-Id": "session-1"})

    def end_streams(self):
        for stream in self._streams:
            stream.put(None)

    def close(self):
        self.end_streams()
        super().close()

    def _greet(self, request):
        about = {"name": "fake", "version": "1"}
        greeting = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": about}
        return {"result": greeting}

    def _list(self, request):
        start = int(request.json.get("params", {}).get("cursor", 0))
        end = start + self.page_size
        more = {"nextCursor": str(end)} if end < len(self.tools) else {}
        return {"result": {"tools": self.tools[start:end], **more}}

    def _stream(self):
        self._streams.append(events := queue.SimpleQueue())
        yield f"event: endpoint\ndata: /messages?stream={len(self._streams) - 1}\n\n".encode()
        yield from iter(events.get, None)

    def _respond_on_stream(self, request):
        reply = self.respond(request)
        if not isinstance(reply, Reply) or reply.status != 200:
            return reply
        for chunk in [event(reply.body)] if isinstance(reply.body, dict) else reply.body:
            self._streams[int(request.query["stream"])].put(chunk)
        return Reply(status=202)
