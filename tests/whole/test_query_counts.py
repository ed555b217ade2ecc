"""How many queries a turn and each list take. A list that can be long takes none a row."""

import secrets
from collections import defaultdict

import pytest
import trustme
from django.db.backends.utils import CursorWrapper

from apps.workspaces.runtime.statements import Statement
from apps.workspaces.runtime.trail import trail
from tests.support.api import ok
from tests.support.fake_model import use
from tests.support.http_server import DROP
from tests.support.inbox import address_of
from tests.support.webhooks import Receiver

# With room for a waiting request to look once more, as it does on a slow machine.
MOST_FOR_A_READ_TURN = 30
MOST_FOR_AN_APPROVAL_TURN = 58
MOST_FOR_A_LIST = {
    "/api/v1/agents": 5,
    "/api/v1/approvals": 3,
    "/api/v1/audit": 3,
    "/api/v1/auth-profiles": 4,
    "/api/v1/calls": 3,
    "/api/v1/calls.csv": 5,
    "/api/v1/conversations": 3,
    "/api/v1/conversations/c1": 4,
    "/api/v1/configuration": 11,
    "/api/v1/exports": 3,
    "/api/v1/invitations": 3,
    "/api/v1/keys": 3,
    "/api/v1/members": 3,
    "/api/v1/mtls-profiles": 4,
    "/api/v1/statistics": 13,
    "/api/v1/tools": 4,
    "/api/v1/usage": 3,
    "/api/v1/webhooks": 3,
    "/api/v1/webhooks/{webhook}/deliveries": 4,
    "/admin/": 22,
    "/admin/activity/call/": 12,
    "/admin/agents/agent/": 7,
    "/admin/history/": 8,
    "/admin/keys/": 6,
    "/admin/members/": 7,
    "/admin/tools/authprofile/": 6,
    "/admin/tools/certificateprofile/": 6,
    "/admin/tools/tool/": 8,
    "/admin/webhooks/": 7,
    "/admin/webhooks/{webhook}/": 7,
    "/inbox/?view=approval": 33,
    "/inbox/?view=unknown": 24,
    "/inbox/?view=drafts": 25,
    "/inbox/?view=handed-over": 32,
    "/inbox/?view=mine": 32,
    "/inbox/?view=all": 32,
    "/inbox/?q=refund": 34,
    "{conversation}": 26,
}

# The inbox looks up the background of each card, but shows at most ten.
GROWING = ("/inbox/", "{conversation}")


class Queries:
    """They are told apart by the request's id, which its run carries and the sweeper lacks."""

    def __init__(self):
        self.by_request = defaultdict(int)

    def note(self):
        self.by_request[trail.get().request_id] += 1

    def during(self, client, work):
        request_id = client.headers["X-Request-Id"] = secrets.token_hex(16)
        work()
        del client.headers["X-Request-Id"]
        assert self.by_request[request_id]
        return self.by_request[request_id]


@pytest.fixture
def queries(monkeypatch):
    counted, run, execute = Queries(), Statement.run, CursorWrapper._execute_with_wrappers

    def counted_run(statement, values):
        counted.note()
        return run(statement, values)

    def counted_execute(cursor, sql, *more, **named):
        if not sql.startswith(("BEGIN", "SAVEPOINT", "RELEASE")):  # These depend on the batch.
            counted.note()
        return execute(cursor, sql, *more, **named)

    monkeypatch.setattr(Statement, "run", counted_run)
    monkeypatch.setattr(CursorWrapper, "_execute_with_wrappers", counted_execute)
    return counted


def test_a_read_turn_takes_few_queries_however_long_its_conversation(team, queries):
    team.add_stock()

    def turn():
        team.model.will(use("check_stock", {"code": "A-1"}), "Seven are left.")
        assert team.say("Is A-1 in stock?")["replies"] == [{"text": "Seven are left."}]

    turn()  # It fills the caches.
    counts = [queries.during(team.http, turn) for _ in range(8)]

    assert max(counts) <= MOST_FOR_A_READ_TURN


def test_an_approval_turn_takes_few_queries(team, queries):
    team.add_refund()
    amounts = iter(range(1, 10))

    def turn():
        amount = next(amounts)
        ok(team.approve(team.ask_refund(amount, f"c{amount}")))

    turn()
    counts = [queries.during(team.http, turn) for _ in range(3)]

    assert len(team.shop.requests("POST")) == 4
    assert max(counts) <= MOST_FOR_AN_APPROVAL_TURN


def add_one_of_everything(team, owner, n):
    bearer = {"kind": "bearer", "token": "token-0123456789abcdef"}
    hosts = {"name": f"Profile {n}", "hosts": [team.shop.address]}
    certificate = trustme.CA().issue_cert("client.example")
    pair = {
        "certificate": certificate.cert_chain_pems[0].bytes().decode(),
        "key": certificate.private_key_pem.bytes().decode(),
    }
    ok(team.post("/auth-profiles", hosts | {"auth": bearer}), 201)
    ok(team.post("/mtls-profiles", hosts | pair), 201)
    ok(team.post("/agents", {"name": f"Agent {n}", "slug": f"agent-{n}"}), 201)
    ok(team.post("/invitations", {"email": f"new{n}@shop.example", "role": "member"}), 201)
    team.add_stock(name=f"Stock {n}", auth={"kind": "profile", "profile": f"Profile {n}"})
    team.new_key("read", name=f"Key {n}")
    team.new_member()
    for conversation in ("c1", f"refund-{n}"):
        team.ask_refund(10 + n, conversation)
    for tool in ("draft", "lost"):
        team.model.will(use(tool, {"order": "1002", "amount": n}))
        team.say("Another refund", f"{tool}-{n}")
    team.say("A refund question", f"mine-{n}")
    ok(owner.post(f"{address_of(team, f'mine-{n}')}take-over"), 204)
    Receiver(team, team.shop, path=f"/hook/{n}")


def test_each_list_takes_few_queries(team, queries):
    team.set_limits(tools=20)
    team.add_refund()
    team.add_refund(name="Draft", mode="draft_only")
    team.add_refund(name="Lost", mode="immediate", url=f"{team.shop.url}/lost")
    team.shop.on("POST", "/lost", DROP)
    owner = team.signed_in()
    webhook = Receiver(team, team.shop).id
    add_one_of_everything(team, owner, 1)

    def count(address):
        client = team.http if address.startswith("/api/") else owner
        url = team.url + address.format(webhook=webhook, conversation=address_of(team))
        client.get(url).raise_for_status()  # It fills the caches.
        return queries.during(client, lambda: client.get(url).raise_for_status())

    few = {address: count(address) for address in MOST_FOR_A_LIST}
    for n in (2, 3, 4):
        add_one_of_everything(team, owner, n)
    many = {address: count(address) for address in MOST_FOR_A_LIST}

    grown = [address for address in many if many[address] > few[address]]
    assert [address for address in grown if address.partition("?")[0] not in GROWING] == []
    assert {address: n for address, n in many.items() if n > MOST_FOR_A_LIST[address]} == {}
