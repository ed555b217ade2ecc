"""A real server is killed at the worst moments, and started again."""

import signal
import subprocess
import threading

import pytest
from django.utils import timezone

from apps.inbox.models import Conversation
from tests.support.api import ok
from tests.support.fake_model import use
from tests.support.process import KONEKTOR, Installation
from tests.support.tools import refund_tool
from tests.support.waiting import eventually


@pytest.fixture
def served(tmp_path, model, shop):
    installation = Installation(tmp_path, model, shop)
    api = installation.create_workspace()
    try:
        installation.start()
        ok(api.put("/model", {"base_url": f"{model.url}/v1", "api_key": "any", "name": "m"}))
        ok(api.post("/tools", refund_tool(shop)), 201)
        yield installation, api
    finally:
        installation.stop()
        api.http.close()
    assert model.problems == []


def ask_refund(api, model, conversation):
    model.will(use("refund", {"order": conversation, "amount": 80}))
    return api.say("A refund, please", conversation)["approvals"][0]


def test_a_kill_loses_no_card_no_message_and_repeats_no_write(served, model, shop):
    installation, api = served
    waiting, sending = (ask_refund(api, model, name) for name in ("waiting", "sending"))
    before = ok(api.get(f"/approvals/{waiting}"))
    dead = threading.Event()
    shop.on("POST", "/refunds", lambda _: dead.wait(60) and {"refund_id": "R-7"})
    model.will(lambda _: dead.wait(60) and "Never read")
    ok(api.post("/messages", {"conversation": "thinking", "text": "Hello"}), 202)
    ok(api.post(f"/approvals/{sending}/approve"))
    eventually(lambda: shop.received and len(model.asked) == 3)

    installation.stop()
    dead.set()
    installation.start()

    eventually(lambda: api.texts("thinking") == ["Hello", "Done: Hello"])
    eventually(lambda: api.thread("sending")["status"] == "answered")
    [unknown] = api.all("/calls", status="unknown")
    assert (unknown["approval"], len(shop.received)) == (sending, 1)
    assert "unknown" in api.texts("sending")[-1] and "fail" not in api.texts("sending")[-1]

    assert ok(api.get(f"/approvals/{waiting}")) == before
    ok(api.approve(waiting))
    assert [request.json["order"] for request in shop.received] == ["sending", "waiting"]
    assert "R-7" in api.texts("waiting")[-1]


def test_sigterm_lets_a_write_finish(served, model, shop):
    installation, api = served
    card = ask_refund(api, model, "c1")
    stopping = threading.Event()
    shop.on("POST", "/refunds", lambda _: stopping.wait(60) and {"refund_id": "R-7"})
    ok(api.post(f"/approvals/{card}/approve"))
    eventually(lambda: shop.received)

    installation.process.send_signal(signal.SIGTERM)
    eventually(lambda: not installation.is_ready())
    stopping.set()
    installation.process.wait(60)
    installation.start()

    assert "R-7" in api.texts()[-1]
    assert ([call["status"] for call in api.all("/calls")], len(shop.received)) == (
        ["succeeded"],
        1,
    )


def test_a_second_process_on_the_same_file_is_refused(served):
    installation, _ = served
    command = [KONEKTOR, *installation.arguments]

    second = subprocess.run(command, env=installation.env, capture_output=True, text=True)

    assert second.returncode == 1 and "already running on this database" in second.stderr


def test_a_process_that_stalled_past_its_lease_does_not_send(team, shop, settings):
    team.add_refund(mode="immediate")
    settings.KONEKTOR_LEASE_SECONDS = 0.000_001  # It is over before the commit is.

    call = ok(team.call("Refund", {"order": "1002", "amount": 80}))

    assert (call["code"], shop.received) == ("interrupted", [])


def test_a_lapsed_run_is_taken_up_only_once_its_call_has_ended(team, model, shop):
    team.add_stock()
    answer = threading.Event()
    shop.on("GET", "/stock/*", lambda _: answer.wait(60) and {"name": "Shirt"})
    model.will(use("check_stock", {"code": "A"}))
    ok(team.post("/messages", {"conversation": "c1", "text": "Stock?"}), 202)
    eventually(lambda: shop.received)
    conversation, lapsed = Conversation.objects.filter(workspace=team.workspace), timezone.now()
    token = conversation.get().run_token

    conversation.update(lease_until=lapsed)
    eventually(lambda: conversation.get().lease_until != lapsed)

    assert conversation.get().run_token == token
    answer.set()
    eventually(lambda: "Shirt" in team.texts()[-1])
