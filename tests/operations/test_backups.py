"""One backup is taken in the middle of all kinds of work, which then goes on to be done."""

import shutil
import sqlite3
import stat
import threading
from contextlib import ExitStack, closing
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from tests.operations.operating import BEARER, SHOP_TOKEN, connect_model, printed, refused
from tests.support.api import Api, ok, refusal
from tests.support.fake_model import FakeModel, use
from tests.support.http_server import FakeServer
from tests.support.people_pages import Visitor
from tests.support.process import Installation, environment
from tests.support.tools import refund_tool, stock_tool
from tests.support.waiting import eventually

OWNER = "owner@shop.example"
DECIDER = {"name": "Decider", "scopes": ["decide"]}
TWO_REFUNDS = """
def run():
    call_tool("Refund", order="code-1", amount=1)
    return call_tool("Credit", order="code-2", amount=1)
"""


def refund(order):
    return {"order": order, "amount": 5}


def start_work(api, model, shop, go_on):
    """Leaves a card, code that is paused, a write being sent, and a run waiting for its model."""
    connect_model(api, model)
    for tool in (
        stock_tool(shop, auth=BEARER),
        refund_tool(shop),
        refund_tool(shop, name="Credit", mode="immediate", timeout_ms=120_000),
        {"name": "Script", "enabled": True, "code": TWO_REFUNDS},
    ):
        ok(api.post("/tools", tool), 201)
    shop.on("POST", "/refunds", lambda _: go_on.wait(120) and {"refund_id": "R-7"})
    api.say("Hello", "done")
    model.will(use("refund", refund("waiting")))
    api.say("A refund, please", "waiting")
    assert ok(api.call("Script"))["status"] == "waiting"
    ok(api.call("Credit", refund("sending"), {"Prefer": "wait=0"}), 202)
    model.will(lambda _: go_on.wait(120) and use("credit", refund("thinking")))
    ok(api.post("/messages", {"conversation": "thinking", "text": "Credit me"}), 202)
    eventually(lambda: shop.requests("POST") and not model.script)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    home, files = tmp_path_factory.mktemp("first"), tmp_path_factory.mktemp("backups")
    with FakeModel() as model, FakeServer() as shop, ExitStack() as stack:
        server, go_on = Installation(home, model, shop), threading.Event()
        api = server.create_workspace()
        stack.callback(api.http.close)
        stack.callback(server.stop)
        server.start()
        owner = Visitor(server.url)
        with closing(owner.http):
            owner.sign_in(OWNER)
        start_work(api, model, shop, go_on)
        printed(server.env, "backup", files / "with-keys.zip", "--with-keys")
        go_on.set()
        cards = [card["id"] for card in api.all("/approvals", status="pending")]
        decider = Api(server.url, ok(api.post("/keys", DECIDER), 201)["key"])
        with closing(decider.http):
            for card in cards:
                ok(decider.approve(card))
        eventually(lambda: len(shop.requests("POST")) == 5)
        said = printed(server.env, "backup", files / "plain.zip")
        yield SimpleNamespace(
            server=server,
            key=api.key,
            model=model,
            shop=shop,
            cards=cards,
            with_keys=files / "with-keys.zip",
            plain=files / "plain.zip",
            said=said,
            session=owner.http.cookies["sessionid"],
        )


def test_a_backup_is_private_and_holds_keys_only_if_asked(first):
    key = (first.server.home / "encryption-keys").read_text().strip()
    with ZipFile(first.plain) as archive:
        contents = b"".join(map(archive.read, archive.namelist()))

    assert {stat.S_IMODE(file.stat().st_mode) for file in first.plain.parent.iterdir()} == {0o600}
    assert b"Check stock" in contents
    assert not [text for text in (key, SHOP_TOKEN, first.session) if text.encode() in contents]
    assert "cannot be restored without them" in first.said


def test_nothing_is_overwritten_by_a_backup_or_under_a_running_server(first):
    env = first.server.env
    assert "exists already" in refused(env, "backup", first.server.home / "konektor.sqlite3")
    assert "Stop it first" in refused(env, "restore", first.plain, "--force")


def test_a_restore_repeats_no_write(first, tmp_path):
    server, model, shop = Installation(tmp_path, first.model, first.shop), first.model, first.shop
    sent, asked = len(shop.requests("POST")), len(model.asked)
    said = printed(server.env, "restore", first.with_keys)
    assert "in the inbox: 4." in said
    assert "handed to the team: 2." in said

    api = Api(server.url, first.key)
    with closing(api.http), ExitStack() as stack:
        stack.callback(server.stop)
        server.start()
        unknown = api.all("/calls", status="unknown")
        assert sorted(call["tool"] for call in unknown) == ["Credit", "Refund", "Refund", "Script"]
        assert {call["code"] for call in unknown} == {"restored"}
        statuses = [api.thread(name)["status"] for name in ("done", "waiting", "thinking")]
        assert statuses == ["answered", "handed_over", "handed_over"]

        decider = Api(server.url, ok(api.post("/keys", DECIDER), 201)["key"])
        owner = Visitor(server.url)
        stack.callback(decider.http.close)
        stack.callback(owner.http.close)
        owner.sign_in(OWNER)
        for card in first.cards:
            assert refusal(decider.approve(card), 409) == "approval_closed"
            page = owner.get(f"/inbox/cards/{card}/").text
            assert "restored from a backup" in page
            assert "Nothing was sent" not in page
        # Asking again for a write that needs no card now gets one, which names its twin.
        assert ok(api.call("Credit", refund("sending")))["status"] == "waiting"
        for call in unknown:
            ok(decider.post(f"/calls/{call['id']}/settle", {"verdict": "happened"}))

        assert ok(api.call("Check stock", {"code": "A"}))["status"] == "succeeded"
        assert shop.received[-1].headers["authorization"] == f"Bearer {SHOP_TOKEN}"
        assert (len(shop.requests("POST")), len(model.asked)) == (sent, asked)


def test_existing_data_is_replaced_only_by_force_with_the_keys_and_is_kept(first, tmp_path):
    env, database = environment(tmp_path), tmp_path / "konektor.sqlite3"
    database.write_text("What was here")

    assert "--force" in refused(env, "restore", first.plain)
    assert "keys do not open the backup" in refused(env, "restore", first.plain, "--force")
    assert database.read_text() == "What was here"

    shutil.copy(first.server.home / "encryption-keys", tmp_path)
    printed(env, "restore", first.plain, "--force")
    [kept] = tmp_path.glob("replaced-*/konektor.sqlite3")
    assert kept.read_text() == "What was here"
    assert stat.S_IMODE(database.stat().st_mode) == 0o600


def test_a_damaged_backup_changes_nothing(first, tmp_path):
    damaged = bytearray(first.with_keys.read_bytes())
    damaged[len(damaged) // 2] ^= 0xFF
    (tmp_path / "damaged.zip").write_bytes(damaged)

    assert "is damaged" in refused(environment(tmp_path), "restore", tmp_path / "damaged.zip")
    assert not (tmp_path / "konektor.sqlite3").exists()


def test_a_newer_versions_backup_is_refused(first, tmp_path):
    unpacked = tmp_path / "unpacked"
    shutil.unpack_archive(first.with_keys, unpacked)
    with closing(sqlite3.connect(unpacked / "konektor.sqlite3")) as database, database:
        database.execute("INSERT INTO django_migrations VALUES (NULL, 'tools', '9999', datetime())")
    newer = shutil.make_archive(tmp_path / "newer", "zip", unpacked)

    assert "A newer Konektor" in refused(environment(tmp_path), "restore", newer)


def test_a_database_put_back_by_other_tools_is_made_safe_too(first, tmp_path):
    shutil.unpack_archive(first.with_keys, tmp_path)
    assert "in the inbox: 4." in printed(environment(tmp_path), "restore", "--done-elsewhere")
