"""Python in a sandbox, which reaches the world only through calls on the usual path."""

import json
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.utils import timezone

from apps.activity.models import Call
from tests.support.api import WAIT, ok, refusal
from tests.support.fake_model import use
from tests.support.http_server import DROP, FakeServer, Reply
from tests.support.tools import parameter
from tests.support.waiting import eventually

REFUND_IF_GONE = """
    import datetime, random, time

    def run():
        stock = call_tool("Check stock", code="A")["data"]["stock"]
        mark = f"{random.random()} {uuid4()} {datetime.datetime.now()} {time.time()}"
        refund = call_tool("Refund", {"order": mark, "amount": stock})
        return {"refund": refund["refund_id"], "mark": mark}
"""


def code_tool(source, **changes):
    return {"name": "Script", "enabled": True, "code": textwrap.dedent(source).lstrip()} | changes


def run(team, source, arguments=None, **changes):
    team.add_tool(code_tool(source, **changes))
    return ok(team.call("Script", arguments))


def ended(team, call):
    return ok(team.get(f"/calls/{call['id']}", headers=WAIT))


def test_the_entry_function_gets_the_arguments_by_name(team):
    source = """
        import math

        async def price(grams, city):
            print("weighing")
            return {"city": url_quote(city), "cost": math.ceil(grams / 1000) * 9}
    """
    parameters = [parameter("city"), parameter("grams", "integer")]

    call = run(
        team,
        source,
        {"grams": 1500, "city": "São Paulo"},
        entry_function="price",
        parameters=parameters,
    )

    assert (call["status"], call["result"]) == (
        "succeeded",
        {"city": "S%C3%A3o%20Paulo", "cost": 18},
    )


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ("while True: pass", "code_timeout", "2 seconds"),
        ("x = ['a' * 10**6 + str(n) for n in range(10**4)]", "code_memory", "64 MB"),
        ("while True: print('a' * 1000)", "code_memory", "printed"),
        ("import os", "code_error", "Line 2: the module os is not available"),
        ("from socket import socket", "code_error", "Line 2: the module socket"),
        ("return open('/etc/hostname').read()", "code_error", "Line 2: PermissionError"),
        ("return 1 / 0", "code_error", "Line 2: ZeroDivisionError"),
        ("return nothing()", "code_error", "Line 2: NameError"),
        ("return 'a' * 100_000", "answer_too_large", "answer_bytes"),
        ("http('GET')", "code_error", "cannot take these arguments"),
        ("call_tool('Script')", "code_error", "tool_unavailable"),
        ("while True: call_tool('Check stock', code='A')", "code_calls", "20 calls"),
    ],
)
def test_code_that_goes_wrong_ends_with_a_clear_message(team, body, code, words):
    team.add_stock()

    call = run(team, f"def run():\n    {body}")

    assert (call["status"], call["code"]) == ("failed", code)
    assert words in call["message"]


def test_conversations_carry_on_beside_an_endless_loop(team):
    team.add_tool(code_tool("def run():\n    while True: pass"))

    spinning = ok(team.call("Script", headers={"Prefer": "wait=0"}), 202)

    assert team.say("Hello")["status"] == "answered"
    assert ok(team.get(f"/calls/{spinning['id']}"))["status"] == "sending"
    assert ended(team, spinning)["code"] == "code_timeout"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"code": "def run():\n    return (1"}, "Line 2"),
        ({"entry_function": "main"}, "no function called “main”"),
        ({"parameters": [parameter("sku")]}, "add the argument sku"),
    ],
)
def test_code_that_cannot_run_is_refused_on_save(team, changes, words):
    response = team.post("/tools", code_tool("def run(): pass") | changes)

    assert refusal(response) == "invalid_code" and words in response.json()["detail"]


def test_a_write_gets_its_own_card_and_the_code_resumes_where_it_was(team, model, shop):
    team.add_stock()
    team.add_refund()
    team.add_tool(code_tool(REFUND_IF_GONE))
    model.will(use("script"))

    turn = team.say("Refund what is gone")

    [card] = team.all("/approvals", status="pending")
    assert (turn["status"], turn["approvals"], len(turn["replies"])) == (
        "waiting_approval",
        [card["id"]],
        1,
    )
    assert card["tool"] == "Refund" and [r.method for r in shop.received] == ["GET"]
    ok(team.approve(card["id"]))
    assert [r.method for r in shop.received] == ["GET", "POST"]
    assert json.loads(model.results()[0]) == {"refund": "R-7", "mark": card["arguments"]["order"]}
    assert (team.thread()["status"], len(model.asked)) == ("answered", 2)


def test_code_can_catch_a_rejection(team):
    team.add_refund()
    source = """
        def run():
            try:
                call_tool("Refund", order="1", amount=5)
            except RuntimeError as error:
                return str(error)
    """
    call = run(team, source)

    ok(team.new_key("decide").reject(call["approval"], "already shipped"))

    assert "already shipped" in ended(team, call)["result"]


def test_code_whose_process_died_goes_on_without_repeating_a_call(team, shop):
    team.add_stock()
    team.add_refund(mode="immediate")
    call = run(team, REFUND_IF_GONE)

    Call.objects.filter(pk=call["id"]).update(
        status="sending", result=None, lease_until=timezone.now()
    )

    assert ended(team, call)["result"] == call["result"]
    assert [r.method for r in shop.received] == ["GET", "POST"]


@pytest.mark.parametrize(("verdict", "posts"), [("happened", 1), ("send_again", 2)])
def test_code_waits_until_an_unknown_write_is_settled(team, shop, verdict, posts):
    team.add_refund()
    shop.on("POST", "/refunds", lambda _: DROP if len(shop.received) == 1 else {})
    call = run(team, "def run():\n    call_tool('Refund', order='1', amount=5)\n    return 'end'")
    approver = team.new_key("decide")
    write = ok(approver.approve(call["approval"]))["call"]
    assert ok(team.get(f"/calls/{call['id']}"))["status"] == "waiting"

    ok(approver.post(f"/calls/{write}/settle", {"verdict": verdict}))

    assert (ended(team, call)["result"], len(shop.received)) == ("end", posts)


def test_changing_the_code_voids_the_card_that_it_waits_on(team, shop):
    team.add_refund()
    call = run(team, "def run():\n    call_tool('Refund', order='1', amount=5)")

    ok(team.patch(f"/tools/{team.all('/tools')[0]['id']}", {"code": "def run(): pass"}))

    assert ok(team.get(f"/approvals/{call['approval']}"))["status"] == "voided"
    assert (ended(team, call)["status"], shop.received) == ("voided", [])


def test_http_reaches_only_listed_hosts_and_signs_only_the_first(team, shop, listed):
    second, unlisted = listed(FakeServer()), listed(FakeServer())
    for server in (shop, second, unlisted):
        server.on("GET", "/echo", lambda request: {"auth": request.headers.get("authorization")})
    shop.on("GET", "/away", Reply(status=302, headers={"Location": f"{unlisted.url}/echo"}))
    source = """
        def run(urls):
            answers = []
            for url in urls:
                try:
                    answers.append(http("get", url, params={"q": "a&b"}))
                except RuntimeError as error:
                    answers.append("address_refused" in str(error))
            return answers
    """
    urls = [f"{shop.url}/echo", f"{second.url}/echo", f"{unlisted.url}/echo", f"{shop.url}/away"]
    settings = {
        "hosts": [shop.url, second.url],
        "auth": {"kind": "bearer", "token": "token-0123456789"},
    }

    call = run(team, source, {"urls": urls}, parameters=[parameter("urls", "array")], **settings)

    assert call["result"] == [{"auth": "Bearer ••••"}, {"auth": None}, True, True]
    assert (shop.received[0].query, unlisted.received) == ({"q": "a&b"}, [])


def test_an_http_write_waits_for_approval(team, shop):
    shop.on("DELETE", "/carts/7", {"gone": True})
    source = f"def run():\n    return http('DELETE', '{shop.url}/carts/7', json={{'why': '{{x}}'}})"
    call = run(team, source, hosts=[shop.url])
    assert (call["status"], shop.received) == ("waiting", [])

    ok(team.new_key("decide").approve(call["approval"]))

    assert ended(team, call)["result"] == {"gone": True}
    assert [(r.method, r.json) for r in shop.received] == [("DELETE", {"why": "{x}"})]


@pytest.mark.parametrize("header", ["X-HTTP-Method-Override", "Host"])
def test_a_header_cannot_turn_a_read_into_something_else(team, shop, header):
    source = f"def run():\n    http('GET', '{shop.url}/x', headers={{'{header}': 'DELETE'}})"

    assert "header_refused" in run(team, source, hosts=[shop.url])["message"]
    assert shop.received == []


def test_nested_calls_inherit_the_callers_tools_customer_and_quota(team, model, shop):
    team.add_stock(parameters=[parameter("code", source="customer.id")])
    team.add_refund(mode="immediate")
    team.add_tool(
        code_tool("def run(name):\n    return call_tool(name)", parameters=[parameter("name")])
    )
    ok(team.patch("/agents/default", {"tools": ["Script", "Check stock"]}))
    team.set_limits(calls_per_hour=4)
    model.will(
        *(use("script", {"name": name}) for name in ("Refund", "Check stock", "Check stock"))
    )

    team.say("Go", customer={"id": "c-9"})

    refused, served, limited = model.results()
    assert "tool_unavailable" in refused and "c-9" in served and "rate_limited" in limited
    assert [request.path for request in shop.received] == ["/stock/c-9"]


def test_neither_a_suggestion_nor_a_test_can_write_through_code(team, model, shop):
    team.add_stock()
    team.add_refund(mode="immediate")
    team.add_tool(code_tool(REFUND_IF_GONE))
    team.say("Hello")
    model.will(use("script"))

    suggested = ok(team.post("/conversations/c1/suggestion"))
    tested = ok(team.post("/tools/test", {"tool": code_tool(REFUND_IF_GONE), "confirm": True}))

    assert "can only read" in suggested["text"] and "can only read" in tested["message"]
    assert shop.requests("POST") == [] and team.all("/approvals") == []


def test_many_runs_share_the_workers(team):
    team.add_stock()
    team.add_tool(
        code_tool(
            "def run(n):\n    return call_tool('Check stock', code=n)['data']['code']",
            parameters=[parameter("n")],
        )
    )

    with ThreadPoolExecutor(12) as pool:
        calls = list(pool.map(lambda n: ok(team.call("Script", {"n": str(n)})), range(24)))

    assert [call["result"] for call in calls] == [str(n) for n in range(24)]
    eventually(lambda: not team.all("/calls", status="sending"))


def test_a_card_that_code_made_cannot_be_edited(team, shop):
    call = run(
        team, f"def run():\n    http('POST', '{shop.url}/refunds', json={{}})", hosts=[shop.url]
    )

    edited = team.new_key("decide").approve(call["approval"], arguments={"method": "DELETE"})

    assert (refusal(edited), shop.received) == ("made_by_code", [])


def test_a_caller_does_not_see_the_calls_that_its_code_made(team):
    team.add_stock()
    team.add_tool(code_tool("def run():\n    call_tool('Check stock', code='A')"))
    caller = team.new_key("call")

    call = ok(caller.call("Script"))

    assert [each["id"] for each in caller.all("/calls")] == [call["id"]]
    assert refusal(caller.get(f"/calls/{team.all('/calls')[0]['id']}"), 404) == "not_found"


@pytest.mark.parametrize("mode", ["immediate", "requires_approval"])
def test_repeating_code_that_writes_does_not_write_again(team, shop, mode):
    team.add_refund(mode=mode)
    first = run(team, "def run():\n    call_tool('Refund', order=uuid4(), amount=5)")

    again = ok(team.call("Script"))

    [card] = team.all("/approvals")
    if mode == "immediate":
        assert (again["status"], card["twin"], len(shop.received)) == ("waiting", first["id"], 1)
    else:
        assert (again["id"], shop.received) == (first["id"], [])


def test_code_that_fails_after_a_write_counts_toward_its_cap(team, shop):
    team.add_refund(mode="immediate")
    source = "def run(amount):\n    call_tool('Refund', order=uuid4(), amount=amount)\n    1 / 0"
    rules = [{"when": "today.total.amount > 20", "then": "deny"}]
    team.add_tool(code_tool(source, rules=rules, parameters=[parameter("amount", "number")]))

    calls = [ok(team.call("Script", {"amount": n}, customer={"id": "7"})) for n in (15, 14)]

    assert ([call["code"] for call in calls], len(shop.received)) == (
        ["code_error", "rule_denied"],
        1,
    )
    assert "these changes were made: Refund" in calls[0]["note"]


def test_a_new_rule_voids_the_card_that_code_waits_on(team, shop):
    call = run(team, f"def run():\n    http('POST', '{shop.url}/refunds')", hosts=[shop.url])

    ok(
        team.patch(
            f"/tools/{team.all('/tools')[0]['id']}", {"rules": [{"when": "true", "then": "deny"}]}
        )
    )

    assert ok(team.get(f"/approvals/{call['approval']}"))["status"] == "voided"


def test_masks_follow_values_into_and_out_of_code(team, shop):
    team.add_stock(sensitive_parts=["data.name"])
    source = "def run(pin):\n    return call_tool('Check stock', code=pin)"

    call = run(team, source, {"pin": "hunter2"}, parameters=[parameter("pin", sensitive=True)])

    assert call["result"]["data"] == {"code": "hunter2", "name": "Shirt", "stock": 7}
    activity = team.get("/calls").text
    assert "hunter2" not in activity and "Shirt" not in activity


def test_the_model_hears_of_an_unknown_write_inside_code(team, model, shop):
    team.add_refund(mode="immediate")
    shop.on("POST", "/refunds", DROP)
    team.add_tool(code_tool("def run():\n    call_tool('Refund', order='1', amount=5)"))
    model.will(use("script"), "The team is checking.")

    assert team.say("Refund")["replies"] == [{"text": "The team is checking."}]
    assert json.loads(model.results()[0])["status"] == "unknown"


def test_a_test_shows_what_was_printed_before_an_error(team):
    tool = code_tool('def run():\n print("before")\n 1 / 0')

    tested = ok(team.post("/tools/test", {"tool": tool, "arguments": {}}))

    assert (tested["code"], "before" in tested["preview"]) == ("code_error", True)
