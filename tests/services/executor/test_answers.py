import base64
import gzip
import json
from urllib.parse import quote, quote_plus
from xml.sax.saxutils import escape

import pytest

from konektor.services.errors import Refusal
from konektor.services.limits import Limits
from tests.support.http_server import Reply

SECRET = 'Zq8/k+"é &w3Xy>>>7Lm?'
KEYED = {"auth": {"kind": "query", "name": "k", "value": SECRET}}
QUERY = {"graphql": {"document": "{ order { id } }"}}
MUTATION = {"graphql": {"document": "mutation { refund { userErrors { message } } }"}}
THROTTLED = {"errors": [{"message": "Slow down", "extensions": {"code": "THROTTLED"}}]}


def typed(body, content_type, status=200):
    return Reply(body, status, {"Content-Type": content_type})


@pytest.mark.parametrize(
    "reply",
    [
        typed(
            '{"a": {"name": "café", "b": 1}}'.encode("cp1252"), "application/json; charset=cp1252"
        ),
        typed('\ufeff{"a": {"name": "café"}}', "application/json"),
        typed('{"a": {"name": "café"}}'.encode("utf-16"), 'application/json; charset="UTF-16"'),
        typed(' {"a": {"name": "café"}}', "text/html"),
        typed("<a><name>café</name><b/></a>", "application/xml"),
        typed(
            '<?xml version="1.0" encoding="latin1"?><a><name>café</name></a>'.encode("latin1"), ""
        ),
        Reply(gzip.compress('{"a": {"name": "café"}}'.encode()), 200, {"Content-Encoding": "gzip"}),
    ],
)
async def test_an_answer_is_read_in_its_own_format(call, shop, reply):
    shop.on("GET", "/x", reply)

    assert (await call(response_parts=["a.name"])).result == {"a": {"name": "café"}}


@pytest.mark.parametrize(
    "reply",
    [
        typed("<html>Sign in</html>", "text/html"),
        typed(b"\x89PNG\0\0", "image/png"),
        typed("{}", "text/plain; charset=hex"),
        typed('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "text/xml"),
        typed("<a>" * 5_000 + "</a>" * 5_000, "text/xml"),
        typed("[" * 500 + "]" * 500, "application/json"),
    ],
)
async def test_an_unreadable_answer_fails_a_read_but_not_a_write(call, shop, reply):
    shop.on("GET", "/x", reply)
    shop.on("POST", "/x", reply)
    read, write = await call(response_parts=["a"]), await call(method="POST", response_parts=["a"])

    assert (read.status, read.code, read.result) == ("failed", "unreadable_answer", None)
    assert (write.status, write.result) == ("succeeded", None)


async def test_text_and_long_ids_come_through_whole(call, shop):
    shop.on("GET", "/text", Reply("In stock"))
    shop.on("GET", "/x", {"id": 123456789012345678901234, "note": "a\0b"})

    assert (await call(path="/text")).result == "In stock"
    assert (await call()).result == {"id": 123456789012345678901234, "note": "a\ufffdb"}


async def test_an_empty_answer_to_a_write_is_a_success_and_the_model_is_told(call, shop):
    shop.on("POST", "/x", Reply(status=204))
    outcome = await call(method="POST", response_parts=["id"], failed_when="answer.ok == false")

    assert (outcome.status, outcome.result) == ("succeeded", None)
    assert "empty" in outcome.note


async def test_a_large_answer_needs_parts_that_fit(call, shop):
    for method in ("GET", "POST"):
        shop.on(method, "/x", {"name": "Shirt", "photo": "x" * 70_000})
    shop.on("GET", "/huge", {"name": "Shirt", "photo": "x" * 2_100_000})

    assert (await call()).code == "answer_too_large"
    assert (await call(response_parts=["name"])).result == {"name": "Shirt"}
    assert (await call(response_parts=["photo"])).code == "answer_too_large"
    assert (await call(path="/huge", response_parts=["name"])).code == "answer_too_large"
    assert (await call(method="POST")).status == "succeeded"


@pytest.mark.parametrize(
    "echo",
    [
        SECRET,
        quote(SECRET),
        quote_plus(SECRET),
        quote(quote(SECRET, safe="")),
        json.dumps(SECRET).replace("/", "\\/"),
        escape(SECRET, {'"': "&quot;", "é": "&#xE9;"}),
        *(base64.b64encode(b"u" * shift + SECRET.encode() + b"!").decode() for shift in range(3)),
        base64.urlsafe_b64encode(SECRET.encode()).decode(),
        base64.b64encode(f"key={quote(SECRET, safe='')}".encode()).decode(),
        quote(json.dumps(SECRET, ensure_ascii=False)),
        quote(escape(SECRET, {'"': "&quot;"})),
    ],
)
@pytest.mark.parametrize("status", [200, 401])
async def test_an_echoed_secret_is_scrubbed(call, shop, echo, status):
    shop.on("GET", "/text", Reply(f"key {echo}.", status))
    shop.on("GET", "/x", Reply({echo: [echo]}, status))
    for outcome in (await call(**KEYED), await call(path="/text", **KEYED)):
        assert "••••" in outcome.preview
        assert echo[4:-4] not in f"{outcome.preview} {outcome.message} {outcome.result}"
        assert "w3Xy" not in repr(outcome)


async def test_a_secret_hidden_in_escapes_or_a_number_is_scrubbed(call, shop):
    shop.on("GET", "/x", typed('{"a": "\\u0039876543", "b": 9876543}', "application/json"))
    outcome = await call(auth={"kind": "bearer", "token": "9876543"})

    assert outcome.result == json.loads(outcome.preview) == {"a": "••••", "b": "••••"}


@pytest.mark.parametrize("limits", [Limits(answer_bytes=100), Limits(agent_characters=110)])
async def test_a_cut_never_leaves_half_a_secret(call, shop, limits):
    call.limits = limits
    shop.on("GET", "/x", Reply("." * 45 + "abcdefghijklmnop" + "." * 29 + "abcdefghijklmnop" * 30))

    assert "abcd" not in repr(await call(auth={"kind": "bearer", "token": "abcdefghijklmnop"}))


@pytest.mark.parametrize(
    ("rules", "answer", "status"),
    [
        ({"failed_when": "answer.error != null"}, {"error": "no stock"}, "failed"),
        ({"failed_when": "answer.error != null"}, {"id": 1}, "succeeded"),
        ({"failed_when": 'answer.status != "ok"'}, {"error": "no stock"}, "failed"),
        ({"failed_when": "answer.code > 0"}, {"code": "no stock"}, "unknown"),
        ({"failed_when": "true", "unknown_when": "status == 200"}, {"a": "no stock"}, "unknown"),
    ],
)
async def test_an_error_inside_a_200(call, shop, rules, answer, status):
    shop.on("POST", "/x", answer)
    write = await call(method="POST", response_parts=["id"], **rules)
    read = await call(method="POST", reads_only=True, **rules)

    assert (write.status, read.status) == (status, status.replace("unknown", "failed"))
    assert ("no stock" in write.message) == (status != "succeeded")


@pytest.mark.parametrize(
    ("tool", "answer", "status"),
    [
        (QUERY, {"data": {"order": {"id": 1}}}, "succeeded"),
        (QUERY, {"data": {"order": None}, "errors": [{"message": "No"}]}, "failed"),
        (MUTATION, {"data": {"refund": {"userErrors": []}}}, "succeeded"),
        (MUTATION, {"data": {"refund": {"userErrors": [{"message": "No"}]}}}, "failed"),
        (MUTATION, {"errors": [{"message": "Internal"}]}, "unknown"),
        (MUTATION, THROTTLED, "failed"),
        (MUTATION, THROTTLED | {"data": {"first": {"id": 1}}}, "unknown"),
    ],
)
async def test_graphql_errors(call, shop, tool, answer, status):
    shop.on("POST", "/x", answer)

    assert (await call(**tool)).status == status


@pytest.mark.parametrize(("culprit", "status"), [("Client", "failed"), ("Server", "unknown")])
async def test_a_soap_fault_on_a_write(call, shop, culprit, status):
    wrap = (
        '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">'
        "<s:Body>{}</s:Body></s:Envelope>"
    ).format
    fault = f"<faultcode>s:{culprit}</faultcode><faultstring>Bad hush-hush</faultstring>"
    shop.on("POST", "/x", typed(wrap(f"<s:Fault>{fault}</s:Fault>"), "text/xml", 500))
    auth = {"kind": "wsse", "username": "ann", "password": "hush-hush"}
    outcome = await call(soap={"envelope": wrap("<Refund/>")}, auth=auth)

    assert (outcome.status, outcome.code) == (status, "soap_fault")
    assert "Bad ••••" in outcome.message
    assert b">hush-hush<" in shop.received[0].body


async def test_a_mismatch_is_reported_beside_the_result(call, shop):
    shop.on("GET", "/x", {"stock": "3"})
    schema = {"properties": {"stock": {"type": "integer"}}}
    outcome = await call(output_schema=schema)

    assert (outcome.status, outcome.result) == ("succeeded", {"stock": "3"})
    assert "at stock" in outcome.mismatch
    assert "a list" in (await call(return_type="array")).mismatch
    assert "none of the chosen parts" in (await call(response_parts=["qty"])).mismatch
    assert (await call(return_type="object")).mismatch == ""


async def test_a_screen_decides_what_is_used(call, shop):
    def not_theirs(answer):
        raise Refusal("not_found", "There is no such order.")

    for method in ("GET", "POST"):
        shop.on(method, "/x", {"id": 7, "owner": "someone else"})
    narrowed = await call(screen=lambda answer: {"id": answer["id"]})
    read, write = await call(screen=not_theirs), await call(method="POST", screen=not_theirs)

    assert narrowed.result == {"id": 7}
    assert (read.status, read.code, write.status) == ("failed", "not_found", "succeeded")
    assert "someone else" not in f"{narrowed} {read} {write}"
