"""`make stored-data`: this release makes the database that every later one must open."""

import json
import shutil
import signal
import sqlite3
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

from tests.stored.outside import ENVELOPE, SECRETS, Outside
from tests.support.api import PASSWORD, Api, ok
from tests.support.fake_model import use
from tests.support.http_server import Reply
from tests.support.process import ROOT, Installation
from tests.support.tools import parameter
from tests.support.waiting import eventually

RELEASES = Path(__file__).with_name("releases")
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
FIRST_PORT = 19_410  # Below the ports that systems hand out by themselves.
PORTS_EACH = 10
A_CENTURY = 100 * 365 * 86_400
ANA = {"id": "c-101", "name": "Ana Pérez", "email": "ana@example.com"}
PHOTO = {"name": "mug.jpg", "content_type": "image/jpeg", "data": "/9j/4AAQSkZJRg=="}
CODE = """def run(code):
    stock = http("GET", f"SHOP/stock/{url_quote(code)}")["data"]["stock"]
    return http("POST", "SHOP/holds", json={"count": stock}) if code == "HOLD" else stock
"""
KEPT = ("/tools", "/auth-profiles", "/agents", "/model", "/calls", "/approvals", "/members")
CONVERSATIONS = ("answered", "waiting", "rejected", "unknown", "handed-over")


def tools(outside):
    shop, code = outside.shop.url, [parameter("code")]
    return {
        "Check stock": {
            "url": f"{shop}/stock/{{code}}",
            "parameters": code,
            "auth": {"kind": "profile", "profile": "Shop"},
            "response_parts": ["data.name", "data.stock"],
        },
        "Refund": {
            "method": "POST",
            "url": f"{shop}/refunds",
            "parameters": [
                parameter("order"),
                parameter("amount", "money", currency="USD", unit="minor"),
                parameter("customer", source="customer.id"),
            ],
            "body": {
                "template": {name: f"{{{name}}}" for name in ("order", "amount", "customer")}
                | {"pin": "{{secret.pin}}"}
            },
            "body_secrets": [{"name": "pin", "value": SECRETS["body"]}],
            "auth": {"kind": "bearer", "token": SECRETS["refund"]},
            "rules": [{"when": "args.amount > 500", "then": "deny"}],
        },
        "GraphQL": {
            "url": f"{shop}/graphql",
            "graphql": {"document": "query($code: ID!) { order(id: $code) { paid } }"},
            "parameters": code,
            "auth": outside.tokens.auth(authorize_url="", client_auth="body"),
        },
        "SOAP": {
            "url": f"{shop}/soap",
            "soap": {"action": "urn:stock", "envelope": ENVELOPE.format("<Code>{code}</Code>")},
            "parameters": code,
            "reads_only": True,
            "auth": {"kind": "wsse", "username": "shop", "password": SECRETS["soap"]},
        },
        "Code": {
            "code": CODE.replace("SHOP", shop),
            "hosts": [shop],
            "parameters": code,
            "auth": {"kind": "header", "name": "X-Shop-Key", "value": SECRETS["code"]},
        },
        "MCP": {
            "mcp": outside.mcp.settings("stock"),
            "reads_only": True,
            "auth": {"kind": "bearer", "token": SECRETS["mcp"]},
        },
    }


def configure(api, outside):
    """Gives the webhook."""
    model = {"base_url": f"{outside.model.url}/v1", "api_key": SECRETS["model"], "name": "m"}
    ok(api.put("/model", model))
    auth = {"kind": "bearer", "token": SECRETS["profile"]}
    ok(api.post("/auth-profiles", {"name": "Shop", "hosts": [outside.shop.url], "auth": auth}), 201)
    for name, tool in tools(outside).items():
        ok(api.post("/tools", {"name": name, "description": name, "enabled": True, **tool}), 201)
        if name != "Refund":
            assert ok(api.call(name, {"code": "MUG"}))["status"] == "succeeded", name
    agent = {"slug": "billing", "instructions": "Be brief.", "tools": ["Check stock", "Refund"]}
    ok(api.post("/agents", agent), 201)
    ok(api.patch("/widget", {"enabled": True, "origins": ["https://shop.example"]}))
    hook = {"url": f"{outside.shop.url}/hook", "events": ["approval.closed"]}
    return ok(api.post("/webhooks", hook), 201)


def converse(api, outside):
    """Gives the card that still waits."""

    def ask_refund(conversation, order):
        outside.model.will(use("refund", {"order": order, "amount": 12.5}))
        return api.say("A refund, please", conversation, customer=ANA, agent="billing")["approvals"]

    outside.model.will(use("check_stock", {"code": "MUG"}), "We have 7.")
    api.say("Is this enamel mug in stock? ☕", "answered", customer=ANA, attachments=[PHOTO])
    outside.model.will(use("hand_over_to_team", {"summary": "Wants a person."}))
    assert api.say("A person, please", "handed-over")["status"] == "handed_over"
    assert api.post("/conversations/handed-over/replies", {"text": "Ben here."}).is_success
    ok(api.reject(*ask_refund("rejected", "1001"), "Too late."))
    outside.shop.on("POST", "/refunds", Reply(status=504))
    ok(api.approve(*ask_refund("unknown", "1003")))
    return ask_refund("waiting", "1002")[0]


def fill(url, api, outside):
    """Gives what the test needs to know of the database."""
    hook, card = configure(api, outside), converse(api, outside)
    caller = Api(url, ok(api.post("/keys", {"name": "Bot", "scopes": ["call"]}), 201)["key"])
    paused = ok(caller.call("Code", {"code": "HOLD"}))
    eventually(lambda: len(api.all(f"/webhooks/{hook['id']}/deliveries", status="delivered")) == 2)
    paths = [*KEPT, *(f"/conversations/{name}" for name in CONVERSATIONS)]
    answers = {path: ok(api.get(path)) for path in paths}
    return {
        "api_key": api.key,
        "card": card,
        "paused_code": {name: paused[name] for name in ("id", "approval")},
        "webhook_secret": hook["secret"],
        "answers": answers,
    }


def keep(home, folder, facts):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with closing(sqlite3.connect(home / "konektor.sqlite3")) as database:
        database.execute("VACUUM INTO ?", [str(folder / "konektor.sqlite3")])
    for name in ("encryption-keys", "secret-key"):
        shutil.copyfile(home / name, folder / name)
    (folder / "facts.json").write_text(json.dumps(facts) + "\n")


def main():
    earlier = [file for file in RELEASES.glob("*/facts.json") if file.parent.name != VERSION]
    first_port = FIRST_PORT + PORTS_EACH * len(earlier)
    with tempfile.TemporaryDirectory() as home, Outside(first_port) as outside:
        server = Installation(Path(home), *outside.servers)
        server.env["KONEKTOR_LIMITS"] = f"approval_seconds={A_CENTURY}"
        api = server.create_workspace()
        try:
            server.start()
            facts = fill(server.url, api, outside) | {
                "first_port": first_port,
                "password": PASSWORD,
            }
        finally:
            server.stop(signal.SIGTERM)
        keep(server.home, RELEASES / VERSION, facts)
    print(f"Commit {(RELEASES / VERSION).relative_to(ROOT)}.")


if __name__ == "__main__":
    main()
