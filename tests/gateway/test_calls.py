"""Outside agents use tools over REST, under the same rules as everyone."""

import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.api import WAIT, ok, refusal
from tests.support.http_server import Reply
from tests.support.tools import parameter

REFUND = {"order": "1002", "amount": 80}


def keyed(key):
    return {"Idempotency-Key": key}


def test_a_read_answers_with_its_result(team):
    team.add_stock(response_parts=["data.stock"])

    call = ok(team.new_key("call", name="Sales bot").call("Check stock", {"code": "A"}))

    assert (call["status"], call["result"]) == ("succeeded", {"data": {"stock": 7}})
    assert (call["origin"], call["caller"], call["approval"]) == ("rest", "Sales bot", None)


def test_bad_requests_and_failed_calls_carry_their_codes(team, shop):
    team.add_stock()
    shop.on("GET", "/stock/gone", Reply("No such product", 404))

    assert refusal(team.call("Nothing"), 404) == "tool_unavailable"
    assert refusal(team.call("Check stock")) == "missing_parameter"
    assert refusal(team.call("Check stock", {"code": []})) == "wrong_type"
    assert refusal(team.post("/calls", {"arguments": {}})) == "invalid"
    assert refusal(team.new_key("read").call("Check stock"), 403) == "missing_scope"
    failed = ok(team.call("Check stock", {"code": "gone"}))
    assert (failed["status"], failed["code"]) == ("failed", "http_status")


def test_a_write_waits_and_a_long_poll_gets_its_outcome(team, shop):
    team.add_refund()
    key = team.new_key("call")
    call = ok(key.call("Refund", REFUND))
    assert (call["status"], shop.received) == ("waiting", [])
    assert ok(key.get(f"/calls/{call['id']}"))["status"] == "waiting"

    with ThreadPoolExecutor() as pool:
        poll = pool.submit(key.get, f"/calls/{call['id']}", headers=WAIT)
        ok(team.approve(call["approval"]))

    ended = ok(poll.result())
    assert (ended["status"], ended["result"]) == ("succeeded", {"refund_id": "R-7"})
    assert [request.json for request in shop.received] == [REFUND]


def test_a_call_that_is_still_being_sent_is_202(team, shop):
    team.add_stock()
    released = threading.Event()
    shop.on("GET", "/stock/slow", lambda _: {"released": released.wait(20)})

    call = ok(team.call("Check stock", {"code": "slow"}, {"Prefer": "wait=0"}), 202)
    released.set()

    assert call["status"] == "sending"
    assert ok(team.get(f"/calls/{call['id']}", headers=WAIT))["result"] == {"released": True}


def test_an_idempotency_key_makes_repeating_safe(team, shop):
    team.add_refund(mode="immediate")

    with ThreadPoolExecutor(6) as pool:
        calls = list(pool.map(lambda _: ok(team.call("Refund", REFUND, keyed("a"))), range(6)))

    assert len({(call["id"], call["status"]) for call in calls}) == len(shop.received) == 1
    different = team.call("Refund", REFUND | {"amount": 1}, keyed("a"))
    assert refusal(different, 409) == "idempotency_mismatch"
    assert ok(team.call("Refund", REFUND, keyed("b")))["status"] == "succeeded"
    assert ok(team.new_key("call").call("Refund", REFUND, keyed("a")))["id"] != calls[0]["id"]
    assert refusal(team.call("Refund", REFUND, keyed("k" * 256))) == "invalid"


def test_a_repeat_joins_the_open_call_and_a_done_one_needs_a_card(team, shop):
    team.add_refund()
    team.add_refund(name="Quick refund", mode="immediate")

    assert ok(team.call("Refund", REFUND))["id"] == ok(team.call("Refund", REFUND))["id"]
    statuses = [ok(team.call("Quick refund", REFUND))["status"] for _ in range(2)]

    assert (statuses, len(shop.received)) == (["succeeded", "waiting"], 1)


def test_a_key_sees_only_its_own_calls(team, new_team):
    team.add_stock()
    mine, theirs = team.new_key("call"), team.new_key("call")
    call = ok(mine.call("Check stock", {"code": "A"}))

    assert [seen["id"] for seen in mine.all("/calls")] == [call["id"]]
    assert theirs.all("/calls") == []
    for outsider in (theirs, new_team()):
        assert refusal(outsider.get(f"/calls/{call['id']}"), 404) == "not_found"
    assert ok(team.new_key("read").get(f"/calls/{call['id']}"))["id"] == call["id"]


def test_a_key_never_decides_its_own_call(team, shop):
    team.add_refund()
    card = ok(team.call("Refund", REFUND))["approval"]

    assert (team.approve(card).status_code, team.reject(card).status_code) == (403, 403)
    assert shop.received == []
    assert ok(team.new_key("decide").approve(card))["status"] == "approved"


def test_only_an_identifying_key_names_the_customer(team, shop):
    team.add_stock(parameters=[parameter("code", source="customer.id")])
    plain, trusted = team.new_key("call"), team.new_key("call", "identify")

    assert refusal(plain.call("Check stock", customer={"id": "7"}), 403) == "missing_scope"
    assert refusal(trusted.call("Check stock")) == "missing_customer"
    chosen = trusted.call("Check stock", {"code": "8"}, customer={"id": "7"})
    assert refusal(chosen) == "unknown_parameter"
    ok(trusted.call("Check stock", customer={"id": 7}))
    assert [request.path for request in shop.received] == ["/stock/7"]


def test_a_key_that_is_fixed_to_a_customer_stays_so(team, shop):
    team.add_stock(parameters=[parameter("code", source="customer.id")])
    key = team.new_key("call", "identify", customer={"id": "7"})

    ok(key.call("Check stock"))
    ok(key.call("Check stock", customer={"id": "7"}))

    assert refusal(key.call("Check stock", customer={"id": "8"}), 403) == "customer_fixed"
    assert [request.path for request in shop.received] == ["/stock/7"] * 2


def test_a_key_is_held_to_its_environment_and_sector(team):
    team.add_stock(environments=["staging"], sectors=["retail"])

    def status(**place):
        return team.new_key("call", **place).call("Check stock", {"code": "A"}).status_code

    assert [status(), status(environment="staging"), status(sector="retail")] == [404] * 3
    assert status(environment="staging", sector="retail") == 200
