import base64
import sqlite3
from contextlib import ExitStack, closing

import psycopg
from cryptography.fernet import Fernet

from apps.gateway.operations.moving import BATCH
from tests.operations.operating import BEARER, SHOP_TOKEN, connect_model, printed, refused
from tests.support.api import ok
from tests.support.databases import new_database
from tests.support.fake_model import use
from tests.support.inbox import Page
from tests.support.people_pages import Visitor
from tests.support.process import Installation
from tests.support.tools import refund_tool

AWKWARD = "Zoë's mug\tis\\N chipped 🙁\n\\.\nagain"
SCAN = {"name": "scan.bin", "data": base64.b64encode(bytes(range(256))).decode()}
AS_STORED = (
    "SELECT secrets FROM tools_tool",
    "SELECT data FROM inbox_attachedfile",
    "SELECT count(*) FROM konektor_cache",
)


def fill_a_table_past_two_batches(file):
    rows = [(f"key-{number}", "", "2030-01-01 00:00:00") for number in range(2 * BATCH + 1)]
    with closing(sqlite3.connect(file)) as database, database:
        database.executemany("INSERT INTO konektor_cache VALUES (?, ?, ?)", rows)


def test_a_card_from_sqlite_is_approved_on_postgresql(postgres, model, shop, tmp_path):
    server, url = Installation(tmp_path, model, shop), new_database(postgres.url)
    moved_env, api = server.env | {"DATABASE_URL": url}, server.create_workspace()
    with closing(api.http), ExitStack() as stack:
        stack.callback(server.stop)
        server.start()
        owner = Visitor(server.url)
        stack.callback(owner.http.close)
        owner.sign_in("owner@shop.example")

        def found(words):
            return Page(owner.http, q=words).names

        connect_model(api, model)
        ok(api.post("/tools", refund_tool(shop, auth=BEARER)), 201)
        model.will(use("refund", {"order": "1002", "amount": 80}))
        [card] = api.say(AWKWARD, "before-the-move", attachments=[SCAN])["approvals"]
        assert "before-the-move" in found("chipped")
        before = api.thread("before-the-move"), api.all("/approvals"), api.all("/calls")
        assert "Stop it first" in refused(moved_env, "movetopostgres")
        fill_a_table_past_two_batches(tmp_path / "konektor.sqlite3")
        server.stop()  # Killed, so that its last commits are only in the write-ahead log.

        other_key = {"KONEKTOR_ENCRYPTION_KEYS": Fernet.generate_key().decode()}
        assert "keys do not open" in refused(moved_env | other_key, "movetopostgres")
        assert "tables agree" in printed(moved_env, "movetopostgres")

        [old] = tmp_path.glob("moved-*/konektor.sqlite3")
        assert not (tmp_path / "konektor.sqlite3").exists()
        assert "is not empty" in refused(moved_env, "movetopostgres", "--from", old)
        with closing(sqlite3.connect(old)) as source, psycopg.connect(url) as target:
            for query in AS_STORED:
                assert source.execute(query).fetchall() == target.execute(query).fetchall() != []

        server.env = moved_env
        server.start()
        assert (api.thread("before-the-move"), api.all("/approvals"), api.all("/calls")) == before
        assert "before-the-move" in found("chipped")
        assert "before-the-move" not in found("teapot")
        ok(api.approve(card))
        [sent] = shop.requests("POST")
        assert sent.json == {"order": "1002", "amount": 80}
        assert sent.headers["authorization"] == f"Bearer {SHOP_TOKEN}"
        # New messages and search entries take their ids from sequences.
        assert api.say("A teapot", "after-the-move")["status"] == "answered"
        assert "after-the-move" in found("teapot")
