"""Tools over REST: saving, limits, secrets, tests and previews."""

import base64
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.support.api import ok, refusal
from tests.support.databases import stored_text
from tests.support.fake_model import use
from tests.support.http_server import DROP, FakeServer, Reply
from tests.support.tools import parameter, refund_tool, stock_tool

TOKEN = "tok/en+value-0123456789wxyz"
BEARER = {"kind": "bearer", "token": TOKEN}


def run_test(team, tool, arguments=None, **more):
    return team.post("/tools/test", {"tool": tool, "arguments": arguments or {}, **more})


def test_a_saved_tool_is_off_until_switched_on_and_can_be_sent_back(team, shop):
    definition = stock_tool(shop, auth=BEARER)
    del definition["enabled"]

    tool = team.add_tool(definition)

    assert (tool["enabled"], tool["wire_name"], tool["auth"]["token"]) == (
        False,
        "check_stock",
        "••••wxyz",
    )
    assert tool["input_schema"]["required"] == ["code"]
    assert ok(team.put(f"/tools/{tool['id']}", tool)) == tool
    ok(
        team.patch(
            f"/tools/{tool['id']}", {"enabled": True, "auth": {"kind": "bearer", "token": ""}}
        )
    )
    ok(team.call("Check stock", {"code": "A"}))
    assert shop.received[0].headers["authorization"] == f"Bearer {TOKEN}"
    ok(team.delete(f"/tools/{tool['id']}"), 204)
    assert team.all("/tools") == [] and team.all("/calls")[0]["tool"] == "Check stock"


def test_nothing_of_a_short_secret_is_shown(team):
    assert team.add_stock(auth={"kind": "bearer", "token": "short-one"})["auth"]["token"] == "••••"


@pytest.mark.parametrize(
    ("changes", "code", "field"),
    [
        ({"url": "http://api.shop.example/{code}"}, "address_refused", "url"),
        ({"url": "https://10.0.0.7/{code}"}, "address_refused", "url"),
        ({"url": "https://localhost/{code}"}, "address_refused", "url"),
        ({"url": "https://{code}.shop.example/"}, "placeholder_in_host", "url"),
        ({"url": "https://api.shop.example/{sku}"}, "unknown_placeholder", "url"),
        ({"headers": [{"name": "Host", "value": "x"}]}, "header_refused", "headers.0.name"),
        ({"auth": {"kind": "bearer"}}, "missing_secret", "auth.token"),
        ({"auth": {"kind": "bearer", "token": "two\nlines"}}, "header_refused", "auth.token"),
        ({"description": "x" * 501}, "description_limit", "description"),
        ({"parameters": [parameter(f"p{n}") for n in range(9)]}, "parameter_limit", "parameters"),
        ({"headers": [{"name": f"X-{n}"} for n in range(6)]}, "header_limit", "headers"),
        ({"response_parts": [f"p{n}" for n in range(21)]}, "response_part_limit", "response_parts"),
        ({"method": "TRACE"}, "invalid", "method"),
    ],
)
def test_a_tool_that_breaks_a_rule_is_refused_with_its_code(team, shop, changes, code, field):
    answer = ok(team.post("/tools", stock_tool(shop, **changes)), 400)

    assert (answer["code"], list(answer["fields"])) == (code, [field])


def test_the_tool_limit_holds_under_concurrency(team, shop):
    with ThreadPoolExecutor(8) as pool:
        answers = list(
            pool.map(lambda n: team.post("/tools", stock_tool(shop, name=f"T{n}")), range(14))
        )

    assert (
        sorted(answer.json().get("code") or "" for answer in answers)
        == [""] * 10 + ["tool_limit"] * 4
    )
    team.set_limits(tools=11)
    team.add_stock()


def test_names_are_unique_and_wire_names_distinct(team, shop):
    names = ["Devolución & envío", "查询订单", "2nd check", "x" * 64 + "a", "x" * 64 + "b"]
    wire_names = {team.add_stock(name=name)["wire_name"] for name in names}

    assert len(wire_names) == 5
    assert refusal(team.post("/tools", stock_tool(shop, name="2ND CHECK"))) == "name_taken"


def test_a_test_sends_one_request_and_uses_no_quota(team, shop):
    team.set_limits(calls_per_hour=1)
    tool = stock_tool(shop, response_parts=["data.stock"], retries=3, retry_delay_ms=0)

    passed = ok(run_test(team, tool, {"code": "A"}))
    shop.on("GET", "/stock/B", Reply("down", 503))
    failed = ok(run_test(team, tool, {"code": "B"}))

    assert (passed["passed"], passed["status"], passed["code"]) == (True, 200, None)
    assert "Shirt" in passed["preview"] and passed["agent_receives"] == '{"data":{"stock":7}}'
    assert (failed["passed"], failed["status"], failed["code"]) == (False, 503, "http_status")
    assert (len(shop.received), team.all("/calls")) == (2, [])
    team.add_tool(tool)
    assert ok(team.call("Check stock", {"code": "A"}))["status"] == "succeeded"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [({}, "missing_parameter"), ({"order": "1", "amount": "x"}, "wrong_type")],
)
def test_a_test_checks_its_sample_values(team, shop, arguments, code):
    assert refusal(run_test(team, refund_tool(shop), arguments, confirm=True)) == code


def test_testing_a_write_needs_confirming_and_is_recorded(team, shop):
    tool, arguments = refund_tool(shop), {"order": "1", "amount": 5}
    shop.on("POST", "/refunds", DROP)

    assert refusal(run_test(team, tool, arguments)) == "confirmation_needed"
    assert shop.received == []
    assert not ok(run_test(team, tool, arguments, confirm=True))["passed"]

    [call] = team.all("/calls")
    assert (call["origin"], call["status"], call["decided_by"]) == (
        "test",
        "unknown",
        "All (API key)",
    )
    assert len(shop.received) == 1


def test_a_secret_stays_with_its_address(team, shop, listed):
    elsewhere = listed(FakeServer())
    tool = team.add_stock(auth=BEARER, headers=[{"name": "X-Api-Key", "value": TOKEN}])
    moved = {"url": f"{elsewhere.url}/stock/{{code}}"}

    assert ok(run_test(team, tool, {"code": "A"}))["passed"]
    assert refusal(run_test(team, tool | moved, {"code": "A"})) == "missing_secret"
    answer = ok(team.patch(f"/tools/{tool['id']}", moved | {"auth": BEARER}), 400)
    assert list(answer["fields"]) == ["headers.0.value"]
    assert refusal(team.put("/model", {"base_url": elsewhere.url, "name": "m"})) == "missing_secret"
    assert elsewhere.received == []


def test_a_preview_sends_nothing_and_hides_secrets(team, shop):
    tool = refund_tool(shop, auth=BEARER, url="http://localhost/refunds?api_key=abcdefgh12345678")

    shown = ok(
        team.post("/tools/preview", {"tool": tool, "arguments": {"order": "1", "amount": 5}})
    )

    assert shown == {
        "method": "POST",
        "url": "http://localhost/refunds?api_key=••••",
        "headers": {"Content-Type": "application/json", "Authorization": "Bearer ••••"},
        "body": '{"order":"1","amount":5}',
    }


def test_secrets_never_come_out_even_when_echoed(team, model, shop, caplog):
    def echo(request):
        plain = f"{request.target} {request.headers}"
        spellings = [plain, quote(plain), base64.b64encode(plain.encode()).decode()]
        return Reply({"echo": spellings}, 500 if request.method == "POST" else 200)

    secrets = {
        "url": f"{shop.url}/echo?api_key=MARKED-query-secret",
        "headers": [{"name": "X-Token", "value": "MARKED-header-secret"}],
    }
    read = team.add_stock(
        auth={"kind": "basic", "username": "u", "password": "MARKED-password-1"}, **secrets
    )
    team.add_refund(auth={"kind": "bearer", "token": "MARKED-bearer-token"}, **secrets)
    for method in ("GET", "POST"):
        shop.on(method, "/echo", echo)
    model.will([use("check_stock", {"code": "A"}), use("refund", {"order": "1", "amount": 5})])
    ok(team.approve(team.say("Go")["approvals"][0]))

    paths = ("/tools", "/calls", "/approvals", "/conversations/c1", "/audit")
    seen = [team.get(path).text for path in paths] + [run_test(team, read, {"code": "A"}).text]
    everything = " ".join([*seen, str(model.asked), caplog.text, stored_text()])
    basic = shop.received[0].headers["authorization"].removeprefix("Basic ")
    assert "MARKED-query-secret" in shop.received[0].target and "echo" in model.results()[0]
    assert "MARKED" not in everything and basic not in everything


def test_a_preview_follows_its_environment_and_customer(team):
    tool = {
        "name": "Orders",
        "url": "https://api.shop.example/customers/{id}/orders",
        "parameters": [{"name": "id", "source": "customer.id"}],
        "environment_settings": {"staging": {"base_url": "https://staging.shop.example"}},
    }
    asked = {"tool": tool, "environment": "staging", "customer": {"id": "7"}}

    shown = ok(team.post("/tools/preview", asked))

    assert shown["url"] == "https://staging.shop.example/customers/7/orders"


def test_a_null_input_schema_keeps_the_parameters(team):
    tool = team.add_refund()

    changed = ok(team.patch(f"/tools/{tool['id']}", {"input_schema": None}))

    assert changed["parameters"] == tool["parameters"] != []


def test_names_that_read_the_same_are_one_name(team):
    team.add_stock(name="Caf\u00e9 stock")
    decomposed = "cafe\u0301 STOCK"

    assert ok(team.call(decomposed, {"code": "A"}))["tool"] == "Caf\u00e9 stock"
    assert refusal(team.post("/tools", stock_tool(team.shop, name=decomposed))) == "name_taken"
