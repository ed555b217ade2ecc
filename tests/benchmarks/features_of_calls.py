"""Cases in which a customer or an outside agent has tools used."""

import json
import secrets

from websockets.sync.client import connect

from tests.benchmarks import inputs
from tests.benchmarks.features_of_setup import add_tools
from tests.benchmarks.stage import READ, refund_request, unique
from tests.support.api import ok
from tests.support.tools import parameter
from tests.support.waiting import eventually

SITE = "https://shop.example"
MCP = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}


def _padded(size):
    return READ.replace(" {", " {" + " " * (size - len(READ)))


def read_turn(stage, size):
    return lambda: stage.api.say(_padded(size), unique())


def widget_turn(stage, size):
    """A new visitor each time, from another address, since one may open only a few chats."""
    ok(stage.api.patch("/widget", {"enabled": True, "origins": [SITE]}))
    address = f"{stage.url.replace('http', 'ws')}/ws/widget/shop"

    def work():
        source = (f"127.0.0.{2 + secrets.randbelow(250)}", 0)
        with connect(address, origin=SITE, proxy=None, source_address=source) as socket:
            socket.send(json.dumps({"token": secrets.token_hex(32)}))
            socket.send(json.dumps({"id": unique(), "text": _padded(size)}))
            while "That is done" not in (frame := socket.recv(30)):
                assert json.loads(frame)["type"] == "news", frame

    return work


def approval_by_rest(stage, _):
    return lambda: ok(stage.api.approve(stage.api.say(refund_request(), unique())["approvals"][0]))


def approval_in_inbox(stage, _):
    """The teammate opens the card and presses Approve."""

    def work():
        card = f"/inbox/cards/{stage.api.say(refund_request(), unique())['approvals'][0]}/"
        stage.owner.get(card).raise_for_status()
        ok(stage.owner.post(f"{card}approve", data={"version": 1}), 204)

    return work


def _calling(stage, tool, arguments=dict, **more):
    stage.add(tool)

    def work():
        call = ok(stage.api.call(tool["name"], arguments(), **more))
        assert call["status"] == "succeeded", call

    return work


def _orders(stage, size, **more):
    return inputs.tool(f"{stage.shop}/orders/{size}", **more)


def call_by_rest(stage, size):
    return _calling(stage, _orders(stage, size))


def _over_mcp(stage, method, params):
    def work():
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        answer = ok(stage.api.post(f"{stage.url}/mcp", message, headers=MCP))
        assert not answer["result"].get("isError"), answer

    return work


def call_by_mcp(stage, size):
    return _over_mcp(stage, "tools/call", {"name": stage.add(_orders(stage, size))["wire_name"]})


def list_by_mcp(stage, size):
    add_tools(stage, size)
    return _over_mcp(stage, "tools/list", {})


def ownership(stage, size):
    tool = _orders(stage, size, owner_rule="answer.customer_id == customer.id")
    return _calling(stage, tool, customer={"id": "7"})


def masks(stage, size):
    return _calling(stage, _orders(stage, size, sensitive_parts=["email"], hidden_parts=["note"]))


def rules(stage, size):
    passed_by = [{"when": f"args.amount > {100 + n}", "then": "deny"} for n in range(size - 1)]
    last = {"when": "args.amount < 20", "then": "allow"}
    tool = inputs.refund_tool(stage.shop, "Small refund", rules=[*passed_by, last])
    return _calling(stage, tool, lambda: {"order": unique(), "amount": 5})


def soap(stage, size):
    address = f"{stage.shop}/{size}"
    service = {"wsdl": inputs.wsdl(size, address), "operation": "Get0", "template": {"code": "A"}}
    tool = inputs.tool(f"{address}/soap", method="POST", reads_only=True, soap=service)
    return _calling(stage, tool)


def _oauth(stage, lifetime):
    client = {"client_id": unique(), "client_secret": secrets.token_hex()}
    auth = {"kind": "oauth2", "token_url": f"{stage.shop}/token/{lifetime}", **client}
    return _calling(stage, _orders(stage, 1, auth=auth))


def oauth_kept(stage, _):
    return _oauth(stage, 3_600)


def oauth_fetched(stage, _):
    return _oauth(stage, 0)


def _code(stage, size, expression):
    code, parameters = f"def run(size):\n    return {expression}", [parameter("size", "integer")]
    tool = inputs.tool("", code=code, parameters=parameters, reads_only=True)
    return _calling(stage, tool, lambda: {"size": size})


def code_computing(stage, size):
    return _code(stage, size, "sum([n * n for n in range(size)])")


def code_calling(stage, size):
    return _code(stage, size, "[call_tool('Check stock', code=str(n)) for n in range(size)]")


def webhooks(stage, size):
    def arrived():
        return stage.outside.http.get("/hooks").json()

    for n in range(size):
        receiver = {"url": f"{stage.shop}/hooks/{n}", "events": ["message.created"]}
        ok(stage.api.post("/webhooks", receiver), 201)

    def work():
        wanted = arrived() + 2 * size  # The question and its answer.
        stage.read_turn()
        eventually(lambda: arrived() >= wanted)

    return work
