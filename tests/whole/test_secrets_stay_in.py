"""Every kind of secret is planted and used against servers that echo it, and then looked for."""

import json
import secrets
import subprocess
from collections import defaultdict
from contextlib import closing, contextmanager, suppress

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from websockets.sync.client import connect

from apps.activity.models import Call
from apps.inbox.models import Conversation
from apps.inbox.webhooks.models import Delivery
from apps.tools.importers.exports import FORMATS
from apps.tools.models import Approval
from apps.workspaces.fields import cipher
from apps.workspaces.rotation import columns
from apps.workspaces.runtime.logs import JsonFormatter
from apps.workspaces.runtime.process import process
from apps.workspaces.runtime.trail import watchers
from konektor.services.executor.scrubbing import MASK
from tests.support.api import ok
from tests.support.databases import stored_text
from tests.support.fake_model import use
from tests.support.people_mail import receiving_mail
from tests.support.sockets import inbox_socket
from tests.support.tool_form import ToolForm
from tests.support.waiting import eventually
from tests.whole.echoes import STATUSES, Marks, model_echoes, on_the_wire
from tests.whole.furniture import SITE
from tests.whole.planting import Planted
from tests.whole.routes import http_routes

# A customer's value that a tool calls sensitive. The model and whoever decides the card see it.
PIN = "customer's pin"
SHOW_THE_PIN = ("model's input", "GET /inbox/")
# The marks that each encrypted column holds, by the starts of their names. It holds no others.
COLUMNS = {
    "activity.Call.sealed": (PIN,),
    "agents.ModelConnection.api_key": ("model",),
    "inbox.Delivery.payload": (),
    "inbox.Message.step": (PIN,),
    "inbox.SlackHook.url": ("slack",),
    "inbox.Webhook.secret": ("webhook",),
    "inbox.Widget.secret": ("widget secret",),
    "mfa.Authenticator.secret": ("two-factor key",),
    "mfa.Authenticator.seed": ("two-factor seed",),
    "tools.Approval.frozen": (PIN,),
    "tools.AuthProfile.secrets": ("api profile", "oauth profile"),
    "tools.CertificateProfile.key": ("certificate",),
    "tools.CodeRun.start": (PIN,),
    "tools.StoredToken.token": ("oauth access_token", "oauth refresh_token"),
    "tools.Tool.secrets": ("api tool", "api pair", "oauth tool", "mcp"),
    "workspaces.KeyWitness.value": (),
}


class Seen(defaultdict):
    """What came out, by where."""

    def __init__(self):
        super().__init__(str)

    def record(self, client):
        def note(response):
            response.read()
            place = f"{response.request.method} {response.request.url.path}"
            self[place] += f"{response.headers.multi_items()} {response.text}"

        client.event_hooks["response"].append(note)

    def hear(self, place, socket):
        with suppress(TimeoutError):
            while True:
                self[place] += socket.recv(0)

    @contextmanager
    def watch(self, kind, facts):
        """Access logs, metrics and traces are made of these facts."""
        try:
            yield
        finally:
            self["spans"] += repr(facts)


@pytest.fixture
def seen(team):
    seen = Seen()
    watchers.append(seen.watch)
    yield seen
    watchers.remove(seen.watch)


@pytest.fixture
def planted(team, ids, listed):
    planted = Planted(team, Marks(), listed)
    planted.plant()
    with closing(planted.member.http):
        yield planted
    ok(team.delete(planted.hook.address), 204)  # With them go their retries.
    ok(team.delete("/notifications/slack"), 204)


def call_over_mcp(team, method, **params):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    accept = {"Accept": "application/json, text/event-stream"}
    return ok(team.http.post(f"{team.url}/mcp", json=message, headers=accept))["result"]


def use_each_tool(team, planted):
    for tool in planted.tools:
        name, path = tool["wire_name"], f"/tools/{tool['id']}"
        outcomes = {mood: ok(team.call(tool["name"], {"mood": mood})) for mood in STATUSES}
        assert outcomes["json"]["status"] == "succeeded", outcomes["json"]
        assert MASK in str(outcomes["json"]["result"]) or tool["mtls_profile"]
        assert outcomes["refused"]["status"] != "succeeded"
        team.model.will([use(name, {"mood": mood}) for mood in ("json", "refused")])
        team.say("Echo this", "tools")
        key = {"idempotency_key": name}
        call_over_mcp(team, "tools/call", name=name, arguments={"mood": "refused"}, _meta=key)
        trial = {"tool": ok(team.get(path)), "arguments": {"mood": "json"}}
        assert ok(team.post("/tools/test", trial | {"confirm": True}))["passed"]
        ok(team.post("/tools/preview", trial))
        ToolForm(planted.owner, tool).problems("save", {"name": ""})
        ok(team.patch(path, {"mode": "requires_approval"}))
        team.model.will(use(name, {"mood": "text"}))
        ok(team.approve(team.say("And this", name)["approvals"][-1]))
    call_over_mcp(team, "tools/list")


def use_the_rest(team, planted):
    ok(team.patch(f"/tools/{planted.tools[-1]['id']}", {"mode": "immediate"}))
    for conversation in ("waits", "decided"):
        team.model.will(use("code", {"mood": "json", "pin": planted.marks.new(PIN)}))
        card = team.say("With my pin", conversation)["approvals"][-1]
    team.model.will("Done.")
    ok(team.approve(card))
    for number, echo in enumerate(model_echoes(team.model)):
        team.model.will(echo, echo)
        team.say("Hello", f"model-{number}")
        team.post(f"/conversations/model-{number}/suggestion")
    planted.owner.post(
        "/admin/model/list/", data={"server": "other", "base_url": team.model.url + "/v1"}
    )
    ok(team.post("/notifications/slack/test"))
    planted.owner.post("/admin/notifications/", data={"do": "test"}, follow_redirects=True)
    planted.issuer.refuses = True
    for tool in planted.tools:
        if "oauth" in tool["name"]:
            ok(team.patch(f"/tools/{tool['id']}", {"mode": "immediate"}))
            call = ok(team.call(tool["name"], {"mood": "expired"}, {"Idempotency-Key": tool["id"]}))
            assert call["code"] == "token_refused"


def chat(team, planted, seen):
    address = f"{team.url.replace('http', 'ws')}/ws/widget/{team.slug}"
    team.model.will(model_echoes(team.model)[0])
    with connect(address, origin=SITE, proxy=None) as socket:
        socket.send(json.dumps({"token": secrets.token_hex(32), "identity": planted.identity}))
        socket.send(json.dumps({"id": "1", "text": "Hello"}))
        while '"agent"' not in seen["widget"]:
            seen["widget"] += socket.recv(15)
    team.http.get(f"{team.url}/widget/{team.slug}", headers={"Origin": SITE}).raise_for_status()


def open_everything(team, planted, ids):
    def of(model):
        rows = model.objects.filter(workspace=team.workspace).order_by("-pk")
        return list(rows.values_list("pk", flat=True))

    rows = {
        "tool": [tool["id"] for tool in planted.tools],
        "profile": planted.profiles,
        "certificate": [planted.certificate],
        "webhook": [planted.hook.id],
        # Some of these stand for the rest, whose columns are all searched.
        "conversation": of(Conversation)[:6],
        "card": of(Approval)[::5],
        "call": of(Call)[::19],
    }
    choices = [ids | {kind: id} for kind, many in rows.items() for id in many]
    for route in http_routes():
        client = team.http if route.is_rest else planted.owner
        for address in {route.address(each) for each in choices} if "GET" in route.methods else ():
            answer = client.get(team.url + address)
            while route.is_rest and '"next":"http' in answer.text:
                answer = client.get(answer.json()["next"])
        if "/account/" in route.pattern:
            planted.member.get(route.address(ids))
    for name in FORMATS:
        ok(team.get("/exports", params={"format": name}))
    for id in of(Conversation):
        ok(team.post("/customer-data/export", {"conversation": str(id)}))


def database():
    sessions = [repr(session.get_decoded()) for session in Session.objects.all()]  # Compressed.
    files = ""
    if connection.vendor == "sqlite":
        # Read by another process: closing the file in this one would drop SQLite's locks on it.
        name = connection.settings_dict["NAME"]
        files = subprocess.check_output(["cat", name, f"{name}-wal"], encoding="latin-1")
    return " ".join([stored_text(), *sessions, files])


def test_no_secret_comes_out(team, ids, planted, seen, caplog):
    marks = planted.marks
    for client in (team.http, planted.owner, planted.member.http):
        seen.record(client)
    with receiving_mail() as mailbox, inbox_socket(team.url, team.key) as socket:
        planted.owner.post("/admin/notifications/", data={"do": "mail", "wanted": "on"})
        use_each_tool(team, planted)
        use_the_rest(team, planted)
        chat(team, planted, seen)
        untried = Delivery.objects.filter(receiver=planted.hook.id, attempts=0)
        eventually(lambda: not untried.exists() and not process.tasks)
        seen.hear("inbox socket", socket)
    open_everything(team, planted, ids)
    seen["e-mails"] = " ".join(f"{m['subject']} {m.get_content()}" for _, m in mailbox.letters)
    seen["model's input"] = json.dumps(team.model.asked, ensure_ascii=False)
    seen["webhooks"] = " ".join(map(on_the_wire, planted.hooks.received))
    seen["Slack's messages"] = " ".join(each.body.decode() for each in planted.slack.received)
    seen["logs"] = " ".join(map(JsonFormatter().format, caplog.records))
    seen["database"] = database()

    leaks = defaultdict(list)
    for place, text in seen.items():
        for name in marks.found_in(text):
            leaks[name].append(place)
    assert [place for place in leaks.pop(PIN) if not place.startswith(SHOW_THE_PIN)] == []
    assert leaks == {}

    # The search was a real one: each server got its own secrets, and its echoes came through.
    for server, own in [
        (planted.api, ("api", "oauth access_token", PIN)),
        (planted.issuer, ("oauth tool", "oauth profile", "oauth code", "oauth refresh_token")),
        (planted.mcp, ("mcp",)),
        (planted.slack, ("slack",)),
        (team.model, ("model", PIN)),
    ]:
        assert marks.found_in(" ".join(map(on_the_wire, server.received))) == marks.named(*own)
    for place in ("model's input", "webhooks", "widget", "database", "POST /mcp"):
        assert MASK in seen[place], place
    assert all(seen[place] for place in ("e-mails", "Slack's messages", "inbox socket", "spans"))

    held = {
        f"{column.model._meta.label}.{column.name}": marks.found_in(
            " ".join(cipher().decrypt(token).decode() for _, token in column.rows())
        )
        for column in columns()
    }
    assert held == {name: marks.named(*starts) for name, starts in COLUMNS.items()}
