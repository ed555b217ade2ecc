"""No event is lost, whatever happens to its receiver or to Konektor."""

import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from datetime import datetime, timedelta

import httpx
from django.conf import settings
from django.utils import timezone

from apps.inbox.webhooks import posting
from apps.inbox.webhooks.models import Delivery
from apps.workspaces.runtime.process import egress, run_on_loop
from konektor.services.net.client import Network
from tests.support.api import http_client, ok, refusal
from tests.support.http_server import DROP, Reply
from tests.support.process import Installation
from tests.support.services import free_port
from tests.support.waiting import eventually
from tests.support.webhooks import Receiver, skip_the_wait


def texts(events):
    return [event["data"]["text"] for event in events]


def hand_over(team):
    """One event."""
    team.say("Hello")
    ok(team.post("/conversations/c1/take-over"))


def test_an_outage_loses_nothing_and_keeps_a_conversation_in_order(team, shop):
    hook = Receiver(team, shop, "message.created")
    hook.answers(DROP)
    for text in ("One", "Two", "Three"):
        team.say(text)
    pauses = []
    for _ in range(3):
        [first] = hook.retrying()
        times = [datetime.fromisoformat(first[n]) for n in ("next_attempt_at", "attempted_at")]
        pauses.append((times[0] - times[1]).seconds)
        if len(pauses) == 3:
            held = f"{hook.address}/deliveries/{hook.log()[1]['id']}/resend"
            assert refusal(team.post(held), 409) == "held_in_order"
            hook.answers({})
        skip_the_wait(team.workspace)
        eventually(lambda first=first: hook.log()[0]["attempts"] > first["attempts"])

    assert texts(hook.events(9)) == ["One"] * 3 + team.texts()
    assert pauses == [5, 30, 60]
    assert {request.headers["webhook-id"] for request in hook.requests[:4]} == {first["id"]}


def test_a_message_that_is_refused_lets_the_next_pass(team, shop):
    hook = Receiver(team, shop, "message.created")
    hook.answers(lambda r: Reply("No", 422 if r.json["data"]["role"] == "customer" else 200))
    team.say("Hello")

    [delivered] = eventually(lambda: hook.log(status="delivered"))

    assert delivered["payload"]["data"]["role"] == "agent"
    assert hook.log(status="pending")[0]["http_status"] == 422


def test_after_a_day_it_fails_and_can_be_resent_under_its_id(team, shop):
    hook = Receiver(team, shop, "conversation.handed_over")
    hook.answers(Reply(f"Bad secret {hook.secret}\0".ljust(100_000, "x"), 500))
    hand_over(team)
    [delivery] = hook.retrying()
    Delivery.objects.filter(pk=delivery["id"]).update(give_up_at=timezone.now())
    skip_the_wait(team.workspace)

    [failed] = eventually(lambda: hook.log(status="failed"))
    assert (failed["attempts"], failed["http_status"], len(failed["answer"])) == (2, 500, 500)
    assert failed["answer"].startswith("Bad secret whsec_••••")

    hook.answers(Reply("Thanks"))
    ok(team.post(f"{hook.address}/deliveries/{failed['id']}/resend"), 202)
    [resent] = eventually(lambda: hook.log(status="delivered"))
    assert (resent["attempts"], resent["answer"]) == (3, "Thanks")
    assert len({(r.headers["webhook-id"], r.body) for r in hook.requests}) == 1


def test_a_redirect_is_not_followed(team, shop):
    hook = Receiver(team, shop, "conversation.handed_over")
    hook.answers(Reply(status=307, headers={"Location": f"{shop.url}/elsewhere"}))
    hand_over(team)
    assert "Redirects are not followed" in hook.retrying()[0]["answer"]
    assert {request.path for request in shop.received} == {"/hook"}


def test_a_name_that_leads_to_a_private_network_gets_no_socket(team, monkeypatch):
    class Private:
        async def resolve(self, host, port=0, family=0):
            found = {"hostname": host, "host": "10.0.0.8", "port": port}
            return [found | {"family": socket.AF_INET, "proto": 0, "flags": 0}]

        async def close(self):
            pass

    def never_connects(*kind):
        sockets.append(kind)
        raise OSError

    sockets, network = [], Network(egress, resolver=Private(), make_socket=never_connects)
    monkeypatch.setattr(posting, "network", network)
    body = {"url": "hooks.shop.example/in", "events": ["conversation.handed_over"]}
    address = f"/webhooks/{ok(team.post('/webhooks', body), 201)['id']}"
    try:
        hand_over(team)
        answer = eventually(lambda: team.all(f"{address}/deliveries")[0]["answer"])
    finally:
        ok(team.delete(address), 204)  # No retry may outlive the fake resolver.
        run_on_loop(network.close())
    assert "private network" in answer and sockets == []


def test_a_hanging_receiver_holds_few_connections_and_delays_no_other(team, shop):
    hanging = Receiver(team, shop, "message.created", path="/hanging")
    healthy = Receiver(team, shop, "message.created")
    released = threading.Event()
    hanging.answers(lambda _: released.wait(60) and {})
    for number in range(12):
        team.say("Hello", f"c{number}")

    assert (len(healthy.events(24)), len(hanging.events(8))) == (24, 8)
    released.set()
    assert len(hanging.events(24)) == 24


def test_old_deliveries_are_pruned_once_they_have_ended(team, shop):
    hook = Receiver(team, shop, "message.created")
    hook.answers(lambda r: Reply(status=200 if r.json["data"]["role"] == "customer" else 503))
    team.say("Hello")
    [pending] = hook.retrying()

    long_ago = timezone.now() - timedelta(days=14)
    Delivery.objects.filter(workspace=team.workspace).update(give_up_at=long_ago)

    eventually(lambda: len(hook.log()) == 1)
    assert hook.log()[0]["id"] == pending["id"]


def test_a_kill_loses_no_event(tmp_path, model, shop):
    installation, dead = Installation(tmp_path, model, shop), threading.Event()
    api = installation.create_workspace()
    try:
        installation.start()
        ok(api.put("/model", {"base_url": f"{model.url}/v1", "api_key": "any", "name": "m"}))
        hook = Receiver(api, shop, "message.created")
        hook.answers(lambda _: dead.wait(60) and DROP if hook.requests[1:] else Reply(status=503))
        api.say("One")
        api.say("Two")
        eventually(lambda: len(hook.requests) == 2)  # The first retry is under way.

        installation.stop()
        hook.answers({})
        dead.set()
        installation.start()

        eventually(lambda: len(hook.log(status="delivered")) == 4, seconds=30)
        assert texts(hook.events(6)) == ["One", "One", *api.texts()]
    finally:
        installation.stop()
        api.http.close()
    first = [request.headers for request in hook.requests[:3]]
    assert len({headers["webhook-id"] for headers in first}) == 1
    assert int(first[1]["webhook-timestamp"]) - int(first[0]["webhook-timestamp"]) >= 5


def test_the_bridge_in_the_docs_carries_a_conversation_both_ways(team, shop):
    [code] = re.findall(
        r"```python\n(.*?)```", (settings.ROOT / "docs/webhooks.md").read_text(), re.S
    )
    port = free_port()
    settings.KONEKTOR_EGRESS_ALLOW.add(address := f"127.0.0.1:{port}")
    hook = ok(team.post("/webhooks", {"url": f"http://{address}/konektor"}), 201)
    log = f"/webhooks/{hook['id']}/deliveries"
    shop.on("POST", "/bot1/sendMessage", {"ok": True})
    env = {
        "PATH": os.defpath,
        "PORT": str(port),
        "KONEKTOR_URL": team.url,
        "KONEKTOR_KEY": team.new_key("converse").key,
        "WEBHOOK_SECRET": hook["secret"],
        "TELEGRAM_API": f"{shop.url}/bot1",
        "TELEGRAM_SECRET": "hush",
    }
    chat = {"id": 47, "type": "private"}
    update = {"message": {"message_id": 1, "chat": chat, "from": {"id": 47}, "text": "Hi"}}

    def turns_a_stranger_away():
        with suppress(httpx.TransportError):
            return {bridge.post(path).status_code for path in ("/telegram", "/konektor")} == {401}

    process = subprocess.Popen([sys.executable, "-c", code], env=env)
    try:
        with http_client(f"http://{address}") as bridge:
            eventually(turns_a_stranger_away, seconds=60)
            for _ in range(2):
                secret = {"X-Telegram-Bot-Api-Secret-Token": "hush"}
                ok(bridge.post("/telegram", json=update, headers=secret))
        eventually(lambda: len(team.all(log, status="delivered")) == 2)
        ok(team.post(f"{log}/{team.all(log)[0]['id']}/resend"), 202)
        assert team.post("/conversations/tg:47/replies", {"text": "Ana here"}).is_success
        eventually(lambda: not team.all(log, status="pending"))
    finally:
        process.kill()
        process.wait()
        settings.KONEKTOR_EGRESS_ALLOW.discard(address)

    assert [request.json for request in shop.received] == [
        {"chat_id": "47", "text": "Done: Hi"},
        {"chat_id": "47", "text": "Ana here"},
    ]
