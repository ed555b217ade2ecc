"""The customer's identity: bound values, ownership, look-ups and identifying reads."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import ok, refusal
from tests.support.fake_model import use
from tests.support.http_server import Reply
from tests.support.tools import parameter, refund_tool
from tests.support.waiting import eventually

MINE = "answer.customer_id == customer.id"
CUSTOMER = {"id": "7"}


@pytest.fixture
def orders(shop):
    stored = {
        "1001": {
            "id": "1001",
            "customer_id": 7,
            "email": "Seven@example.com",
            "total": 80,
            "seen": 0,
        },
        "1002": {
            "id": "1002",
            "customer_id": 8,
            "email": "eight@example.com",
            "total": 99,
            "seen": 0,
        },
        "1003": {"id": "1003", "customer_id": 0, "email": "", "total": 5, "seen": 0},
    }
    shop.on(
        "GET", "/orders/*", lambda r: stored.get(r.path[8:]) or Reply({"error": "no order"}, 404)
    )
    return stored


def add_order_tool(team, **changes):
    tool = {"name": "Get order", "enabled": True, "url": team.shop.url + "/orders/{order}"}
    return team.add_tool(tool | {"parameters": [parameter("order")], "owner_rule": MINE} | changes)


def add_guarded_refund(team, **changes):
    add_order_tool(team, response_parts=["id", "total"])
    return team.add_refund(lookup={"tool": "Get order"}, **changes)


def ask(team, tool, arguments, conversation="c1", **more):
    team.model.will(use(tool, arguments))
    return team.say("Please", conversation, **more)


def test_a_customer_value_is_neither_seen_nor_set_by_the_model(team, model, shop):
    team.add_stock(parameters=[parameter("code", source="customer.email")])
    customer = {"email": "seven@example.com"}

    ask(team, "check_stock", {"code": "eight@example.com"}, customer=customer)
    assert shop.received == []
    shop.on("GET", "/stock/*", {"ok": True})
    ask(team, "check_stock", {})

    assert [request.path for request in shop.received] == ["/stock/seven%40example.com"]
    assert model.asked[-1]["tools"][0]["function"]["parameters"].get("properties", {}) == {}
    assert "seven@" not in json.dumps(model.asked)


@pytest.mark.parametrize("customer", [None, {"name": "Seven"}, {"id": 0}, {"id": " "}])
def test_without_its_value_a_tool_is_not_offered(team, model, shop, customer):
    team.add_stock(parameters=[parameter("code", source="customer.id")])

    ask(team, "check_stock", {}, customer=customer)

    assert (model.offered(), shop.received) == ([], [])
    assert refusal(team.call("Check stock", customer=customer)) == "missing_customer"


def test_someone_elses_order_looks_like_a_missing_one(team, model, orders):
    add_order_tool(team)

    for order in ("1001", "1002", "9999"):
        ask(team, "get_order", {"order": order}, customer=CUSTOMER)

    own, theirs, missing = model.results()
    assert json.loads(own)["total"] == 80
    assert theirs == missing and json.loads(theirs)["code"] == "not_found"
    seen = [
        {key: call[key] for key in ("status", "code", "message", "result", "http_status")}
        for call in team.all("/calls")
    ]
    assert seen[0] == seen[1] and seen[0]["status"] == "failed"


@pytest.mark.parametrize("customer", [None, {"id": "0"}, {"email": "x@example.com"}])
def test_an_empty_or_zero_identity_never_matches(team, orders, customer):
    add_order_tool(team)

    assert ok(team.call("Get order", {"order": "1003"}, customer=customer))["code"] == "not_found"


@pytest.mark.parametrize(
    ("wrap", "rule"),
    [
        (lambda items: items, MINE),
        (lambda items: {"data": {"orders": items}}, MINE),
        (lambda items: {"data": items}, "answer.data.customer_id == customer.id"),
    ],
)
def test_on_a_list_the_rule_filters_the_items(team, shop, orders, wrap, rule):
    add_order_tool(team, owner_rule=rule)
    answer = wrap(list(orders.values()))
    shop.on(
        "GET", "/orders/all", answer | {"newest": "eight"} if isinstance(answer, dict) else answer
    )

    call = ok(team.call("Get order", {"order": "all"}, customer=CUSTOMER))

    assert call["result"] == wrap([orders["1001"]])


@pytest.mark.parametrize(
    ("ours", "theirs", "matches"),
    [
        ("+62 812-3456-7890", "081234567890", True),
        ("6281234567890", "+62 (812) 3456 7890", True),
        ("+14155550123", "(415) 555-0123", True),
        ("+6281234567890", "+6081234567890", False),
        ("+6281234567890", "34567890", False),
    ],
)
def test_phone_numbers_compare_in_e164(team, shop, ours, theirs, matches):
    add_order_tool(team, owner_rule="answer.phone == customer.phone")
    shop.on("GET", "/orders/1", {"phone": theirs})

    call = ok(team.call("Get order", {"order": "1"}, customer={"phone": ours}))

    assert call["result"] == ({"phone": theirs} if matches else None)


def test_a_write_on_someone_elses_record_makes_no_card(team, model, shop, orders):
    add_guarded_refund(team, mode="immediate")

    for order in ("1002", "9999"):
        assert (
            ask(team, "refund", {"order": order, "amount": 5}, customer=CUSTOMER)["approvals"] == []
        )

    theirs, missing = model.results()
    assert theirs == missing and "not_found" in theirs
    assert (team.all("/approvals"), shop.requests("POST")) == ([], [])


def test_the_record_is_read_again_and_a_change_asks_again(team, shop, orders):
    add_guarded_refund(team, rules=[{"when": "args.amount > record.total", "then": "deny"}])
    [card] = ask(team, "refund", {"order": "1001", "amount": 50}, customer=CUSTOMER)["approvals"]

    orders["1001"]["total"] = 60
    again = ok(team.approve(card))
    assert (again["status"], again["version"], shop.requests("POST")) == ("pending", 2, [])
    assert "record has changed" in again["why"]

    orders["1001"]["seen"] = 1  # Not among the parts that the card shows.
    assert ok(team.approve(card))["call_status"] == "succeeded"
    assert [request.method for request in shop.received] == ["GET", "GET", "GET", "POST"]


def test_an_edit_cannot_move_a_write_to_someone_elses_record(team, shop, orders):
    add_guarded_refund(team)
    [card] = ask(team, "refund", {"order": "1001", "amount": 50}, customer=CUSTOMER)["approvals"]

    assert ok(team.approve(card, arguments={"order": "1002"}))["call_status"] == "failed"
    assert shop.requests("POST") == []


def test_a_look_up_that_fails_before_sending_sends_nothing(team, shop, orders):
    add_guarded_refund(team)
    call = ok(team.call("Refund", {"order": "1001", "amount": 5}, customer=CUSTOMER))
    shop.on("GET", "/orders/*", Reply(status=503))

    ok(team.new_key("decide").post(f"/approvals/{call['approval']}/approve"))

    eventually(
        lambda: "could not be read again" in ok(team.get(f"/approvals/{call['approval']}"))["why"]
    )
    assert shop.requests("POST") == []


def test_a_look_up_must_fit_and_stay(team):
    write = add_guarded_refund(team)
    read = team.all("/tools")[1]

    assert refusal(team.delete(f"/tools/{read['id']}")) == "tool_in_use"
    assert refusal(team.patch(f"/tools/{read['id']}", {"name": "Other"})) == "tool_in_use"
    assert (
        refusal(team.patch(f"/tools/{write['id']}", {"lookup": {"tool": "Nothing"}}))
        == "unknown_tool"
    )
    assert (
        "look-up"
        in ok(team.patch(f"/tools/{write['id']}", {"lookup": None, "owner_rule": MINE}), 400)[
            "detail"
        ]
    )


def add_identifying_tool(team):
    add_order_tool(
        team,
        name="Find me",
        owner_rule="",
        parameters=[parameter("order"), parameter("email")],
        identifies={
            "match": "answer.email == args.email",
            "values": {"id": "customer_id", "email": "email"},
        },
    )


def test_one_match_identifies_an_anonymous_customer_once(team, model, shop, orders):
    add_identifying_tool(team)
    rules = [{"when": 'customer.verified_by == "lookup"', "then": "two_people"}]
    parameters = [parameter("order"), parameter("who", source="customer.id")]
    team.add_refund(rules=rules, parameters=parameters)
    model.will(
        use("find_me", {"order": "1002", "email": "seven@example.com"}),
        use("find_me", {"order": "1001", "email": "seven@example.com"}),
        use("refund", {"order": "1001"}),
    )

    [card] = team.say("It is order 1001")["approvals"]

    offered = [[tool["function"]["name"] for tool in request["tools"]] for request in model.asked]
    assert [names[:-1] for names in offered] == [["find_me"], ["find_me"], ["refund"]]
    assert "eight" not in json.dumps(model.asked)
    assert team.thread()["customer"] == {
        "id": "7",
        "email": "Seven@example.com",
        "verified_by": "lookup",
    }
    assert ok(team.get(f"/approvals/{card}"))["needed"] == 2
    ask(team, "find_me", {"order": "1002", "email": "eight@example.com"})
    assert team.thread()["customer"]["id"] == "7"


@pytest.mark.parametrize("signed", [{"id": "9"}, {"email": "nine@example.com"}])
def test_a_look_up_never_overrides_signed_values(team, orders, signed):
    add_identifying_tool(team)

    ask(team, "find_me", {"order": "1001", "email": "seven@example.com"}, customer=signed)

    assert team.thread()["customer"] == signed


def test_two_matches_identify_nobody(team, shop, orders):
    add_identifying_tool(team)
    shop.on("GET", "/orders/1", {"orders": [orders["1001"], orders["1001"] | {"customer_id": 9}]})

    ask(team, "find_me", {"order": "1", "email": "seven@example.com"})

    assert team.thread()["customer"] == {}


def test_attempts_to_identify_are_capped(team, model, shop, orders):
    add_identifying_tool(team)
    model.will([use("find_me", {"order": "1001", "email": f"{n}@example.com"}) for n in range(7)])
    team.say("Guess")

    ask(team, "find_me", {"order": "1001", "email": "seven@example.com"})

    assert (len(shop.received), team.thread()["customer"]) == (5, {})
    assert "too_many_attempts" in model.results()[-1]


def test_splitting_does_not_pass_a_rule_about_the_record(team, model, shop, orders):
    rules = [
        {"when": "args.amount > record.total", "then": "deny"},
        {"when": "true", "then": "allow"},
    ]
    add_guarded_refund(team, rules=rules)

    def pay(request):
        orders["1001"]["total"] -= request.json["amount"]
        return {}

    shop.on("POST", "/refunds", pay)
    model.will([use("refund", {"order": "1001", "amount": amount}) for amount in (50, 20, 25)])
    cards = team.say("Refund", customer=CUSTOMER)["approvals"]
    assert (len(cards), len(shop.requests("POST"))) == (2, 1)

    for _ in range(2):  # The first yes meets a changed record.
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(team.approve, cards))

    assert len(shop.requests("POST")) == 2 and orders["1001"]["total"] >= 0


def test_a_look_up_must_be_told_its_record(team, shop, orders):
    add_order_tool(
        team, url=f"{shop.url}/orders/all", parameters=[parameter("number", required=False)]
    )
    unmapped = refund_tool(shop, lookup={"tool": "Get order"})
    assert "record to fetch" in ok(team.post("/tools", unmapped), 400)["detail"]
    team.add_refund(lookup={"tool": "Get order"}, parameters=[parameter("number", required=False)])

    assert ok(team.call("Refund", customer=CUSTOMER))["code"] == "missing_parameter"
    assert shop.received == []


def test_an_empty_list_does_not_tell_that_a_record_exists(team, shop):
    add_order_tool(team)
    shop.on("GET", "/orders/1", {"customer_id": 8, "refunds": []})

    assert ok(team.call("Get order", {"order": "1"}))["code"] == "not_found"


def test_a_guests_zero_id_goes_on_after_a_look_up_and_a_signed_id_starts_afresh(team, orders):
    add_identifying_tool(team)
    ask(team, "find_me", {"order": "1001", "email": "seven@example.com"}, customer={"id": 0})

    team.say("More", customer={"id": 0})
    assert (team.thread()["customer"]["id"], team.thread()["customer"]["verified_by"]) == (
        "7",
        "lookup",
    )

    team.say("Signed in", customer={"id": 7})
    assert team.thread()["customer"] == {"id": "7"}
