import asyncio
import base64
import time
from email.utils import formatdate

import httpx
import pytest
import respx

from konektor.services.errors import Refusal
from konektor.services.executor.sending import longest_seconds
from konektor.services.net.client import Network
from tests.services.executor.making import SHOP, Caller, define, texts
from tests.support.http_server import DROP, Reply

WRITE = {"method": "POST"}
RETRIED = {"retries": 2, "retry_delay_ms": 0}
KEYED = WRITE | RETRIED | {"idempotency_header": "Idempotency-Key"}
OAUTH = {"auth": {"kind": "oauth2", "client_id": "id", "token_url": f"{SHOP}/token"}}
SECRETS = {
    "auth": {"kind": "query", "name": "key", "value": "query-secret"},
    "headers": [{"name": "X-API-Key", "value": "header-secret"}, {"name": "X-Plain", "value": "1"}],
}


def in_turn(*answers):
    remaining = iter(answers)
    return lambda request: next(remaining)


def moved(location, status=302):
    return Reply(status=status, headers={"Location": location})


class Tokens:
    def __init__(self):
        self.rejected = []

    async def access_token(self, *, rejected=None):
        self.rejected += [rejected] if rejected else []
        return f"access-token-{len(self.rejected)}"


class MockedNetwork(Network):
    def __init__(self, router):
        super().__init__()
        self.router = router

    def transport(self, url, **_):
        return httpx.MockTransport(self.router.async_handler)


@pytest.mark.parametrize(
    ("auth", "header"),
    [
        ({"kind": "bearer", "token": "t"}, "Bearer t"),
        ({"kind": "header", "name": "Authorization", "value": "Token t"}, "Token t"),
        ({"kind": "basic", "username": "é", "password": "p:q"}, "é:p:q"),
        ({"kind": "basic", "username": "sk_test_1"}, "sk_test_1:"),
    ],
)
async def test_credentials_and_identity_are_added_as_it_leaves(call, shop, auth, header):
    if auth["kind"] == "basic":
        header = f"Basic {base64.b64encode(header.encode()).decode()}"
    await call(auth=auth, headers=[{"name": "x-tenant-id", "value": "theirs"}])
    sent = shop.received[0].headers

    assert (sent["authorization"], sent["x-tenant-id"]) == (header, "theirs")
    assert sent["x-kernel-request-id"] == sent["x-idempotency-key"] == "call-1"


async def test_a_value_arrives_encoded(call, shop):
    await call({"id": "INV/26#4?x"}, path="/orders/{id}", parameters=texts("id", required=True))

    assert shop.received[0].target == "/orders/INV%2F26%234%3Fx"


@pytest.mark.parametrize(
    "fields",
    [
        {"auth": {"kind": "bearer"}},
        {"auth": {"kind": "profile", "profile": "unresolved"}},
        {"headers": [{"name": "X", "secret": True}]},
    ],
)
async def test_nothing_is_sent_without_its_secret(call, shop, fields):
    outcome = await call(**WRITE, **fields)

    assert (outcome.status, outcome.code, shop.received) == ("failed", "missing_secret", [])


@pytest.mark.parametrize(
    ("reply", "status", "unhealthy"),
    [
        (Reply({"id": 1}, 201), "succeeded", False),
        (moved("/done", 303), "succeeded", False),
        (Reply(iter([b"{"]), 200, {"Content-Length": "9"}), "succeeded", False),
        (Reply(iter([b"{"]), 400, {"Content-Length": "9"}), "failed", False),
        (Reply("No", 422), "failed", False),
        (Reply("Wait", 429), "failed", True),
        (Reply("Oops", 500), "unknown", True),
        (moved("/x", 307), "unknown", False),
        (DROP, "unknown", True),
    ],
)
async def test_a_write_is_sent_once_and_judged_by_what_is_known(
    call, shop, reply, status, unhealthy
):
    shop.on("PUT", "/x", reply)
    outcome = await call(method="PUT")

    assert (outcome.status, outcome.unhealthy, len(shop.received)) == (status, unhealthy, 1)


async def test_a_write_that_times_out_is_unknown(call, shop, never):
    shop.on("POST", "/x", never)
    outcome = await call(**WRITE, timeout_ms=400)

    assert (outcome.status, outcome.code, len(shop.received)) == ("unknown", "timeout", 1)
    assert "0.4 seconds" in outcome.message


async def test_a_write_that_never_left_has_failed(call, shop):
    shop.close()
    outcome = await call(**WRITE)

    assert (outcome.status, outcome.code) == ("failed", "cannot_connect")


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (httpx.ConnectTimeout, "failed"),
        (httpx.ReadTimeout, "unknown"),
        (httpx.ConnectError, "unknown"),
    ],
)
async def test_a_library_error_never_shows_its_url(error, status):
    router = respx.Router()
    router.post(host="api.shop.example").mock(side_effect=error("?key=query-secret"))
    outcome = await Caller(MockedNetwork(router), SHOP)(**WRITE, **SECRETS)

    assert outcome.status == status
    assert "query-secret" not in repr(outcome)


async def test_an_error_reaches_the_model_short_whatever_the_parts(call, shop):
    shop.on("GET", "/x", Reply({"error": "No such product", "trace": "x" * 9_000}, 404))
    outcome = await call(response_parts=["name"])

    assert (outcome.code, outcome.http_status) == ("http_status", 404)
    assert "No such product" in outcome.message
    assert len(outcome.message) < 500


@pytest.mark.parametrize("strategy", ["fixed", "exponential"])
@pytest.mark.parametrize(("status", "requests"), [(503, 3), (429, 3), (404, 1)])
async def test_a_read_is_retried_only_for_passing_faults(call, shop, status, requests, strategy):
    shop.on("GET", "/x", Reply(status=status))
    outcome = await call(**RETRIED, retry_strategy=strategy)

    assert (outcome.status, len(shop.received)) == ("failed", requests)


async def test_a_test_is_never_retried(call, shop):
    shop.on("POST", "/x", Reply(status=503))
    await call(**KEYED, retry=False)

    assert len(shop.received) == 1


async def test_a_keyed_write_is_retried_under_the_same_key(call, shop):
    shop.on("POST", "/x", in_turn(DROP, Reply(status=503), {"id": "R-7"}))
    outcome = await call(**KEYED)

    assert (outcome.status, outcome.result) == ("succeeded", {"id": "R-7"})
    assert [sent.headers["idempotency-key"] for sent in shop.received] == ["call-1"] * 3


async def test_a_later_refusal_leaves_a_write_unknown(call, shop):
    shop.on("POST", "/x", in_turn(DROP, Reply(status=409)))
    outcome = await call(**WRITE, **RETRIED, body={"template": {"k": "{{call.idempotency_key}}"}})

    assert outcome.status == "unknown"
    assert [sent.json for sent in shop.received] == [{"k": "call-1"}] * 2


@pytest.mark.parametrize(
    ("fields", "retry_after", "waits"),
    [
        ({}, "", [(1, 1), (1, 1)]),
        ({}, "soon", [(1, 1), (1, 1)]),
        ({}, "7", [(7, 7), (7, 7)]),
        ({}, lambda: formatdate(time.time() + 50, usegmt=True), [(20, 50), (20, 50)]),
        ({}, "3600", []),
        ({"retry_strategy": "exponential"}, "", [(1, 2), (2, 3)]),
    ],
)
async def test_waits_between_attempts(monkeypatch, fields, retry_after, waits):
    slept, ours, really_sleep = [], asyncio.get_running_loop(), asyncio.sleep

    async def sleep(seconds):
        if asyncio.get_running_loop() is ours:
            slept.append(seconds)
        else:  # The tests' server, on its own thread.
            await really_sleep(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    router = respx.Router()
    header = retry_after() if callable(retry_after) else retry_after
    router.get(host="api.shop.example").respond(429, headers={"Retry-After": header})
    await Caller(MockedNetwork(router), SHOP)(retries=2, **fields)

    assert all(low <= wait <= high for wait, (low, high) in zip(slept, waits, strict=True))
    assert longest_seconds(define(retries=2, **fields)) >= 30 + sum(slept)


async def test_a_token_is_renewed_once_and_never_shown(call, shop):
    shop.on("POST", "/x", Reply("access-token-0 and access-token-1 are bad", 401))
    tokens = Tokens()
    outcome = await call(**KEYED, **OAUTH, tokens=tokens)

    assert [sent.headers["authorization"][-1] for sent in shop.received] == ["0", "1"]
    assert (outcome.status, tokens.rejected) == ("failed", ["access-token-0"])
    assert "access-token" not in repr(outcome)


async def test_a_write_without_a_token_has_failed(call, shop):
    class Refused:
        async def access_token(self, *, rejected=None):
            raise Refusal("token_refused", "Connect again.")

    class Stuck:
        async def access_token(self, *, rejected=None):
            await asyncio.Event().wait()

    refused = await call(**WRITE, **OAUTH, tokens=Refused())
    stuck = await call(**WRITE, **OAUTH, tokens=Stuck(), timeout_ms=20)

    assert (refused.status, refused.code) == ("failed", "token_refused")
    assert (stuck.status, stuck.code, shop.received) == ("failed", "timeout", [])


async def test_a_redirect_keeps_credentials_within_the_origin_only(call, shop, elsewhere):
    shop.on("GET", "/x", moved("/y"))
    shop.on("GET", "/y", moved(f"{elsewhere.url}/z"))
    elsewhere.on("GET", "/z", moved(f"{shop.url}/back"))
    shop.on("GET", "/back", {"ok": True})
    outcome = await call(**SECRETS)
    _, within, back = shop.received

    assert outcome.result == {"ok": True}
    assert (within.target, within.headers["x-api-key"]) == ("/y?key=query-secret", "header-secret")
    for sent in (elsewhere.received[0], back):
        assert not sent.query
        assert not [name for name in sent.headers if name.startswith("x-")]


async def test_a_redirect_carries_no_secret_or_body_elsewhere(call, shop, elsewhere):
    shop.on("GET", "/x", lambda request: moved(elsewhere.url + request.target))
    shop.on("POST", "/x", moved(elsewhere.url, 307))
    search = WRITE | {"reads_only": True, "body": {"template": {"q": "private"}}}

    assert (await call(**SECRETS)).code == (await call(**search)).code == "address_refused"
    assert elsewhere.received == []


@pytest.mark.parametrize(
    ("location", "code", "requests"),
    [
        (f"{SHOP}/x", "too_many_redirects", 6),
        ("http://api.shop.example/x", "address_refused", 1),
        ("https://[/", "address_refused", 1),
        ("mailto:a@shop.example", "address_refused", 1),
    ],
)
async def test_redirects_that_are_not_followed(location, code, requests):
    router = respx.Router()
    route = router.route().respond(302, headers={"Location": location})

    assert (await Caller(MockedNetwork(router), SHOP)()).code == code
    assert route.call_count == requests
