"""Probes, metrics, logs and traces of a web process and a worker."""

import signal

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.operations.operating import SHOP_TOKEN, TOKEN, Scrape, get, logged
from tests.support.api import WAIT, ok
from tests.support.fake_model import use
from tests.support.http_server import DROP, Reply
from tests.support.process import Installation
from tests.support.team import MODEL_KEY
from tests.support.waiting import eventually

PRIVATE = "ana-private"


def stock_turn(cluster, conversation, **headers):
    cluster.model.will(use("check_stock", {"code": PRIVATE}), f"Seven, {PRIVATE}.")
    name = f"{PRIVATE}-{conversation}"
    body = {"conversation": name, "text": PRIVATE, "customer": {"id": PRIVATE}}
    answer = cluster.api.post("/messages", body, headers=WAIT | headers)
    assert ok(answer)["status"] == "answered"
    ok(cluster.api.get(f"/conversations/{name}", params={"who": PRIVATE}))
    return answer


def assert_discreet(text, cluster):
    for private in (PRIVATE, SHOP_TOKEN, MODEL_KEY, TOKEN, cluster.api.key):
        assert private not in text


def test_a_worker_serves_its_probes_and_nothing_else(cluster):
    assert ok(get(cluster.worker, "/livez")) == {"status": "ok"}
    assert ok(get(cluster.worker, "/healthz")) == {"status": "ok", "redis": "ok"}
    for path in ("/admin/login/", "/api/v1/tools"):
        assert get(cluster.worker, path).status_code == 404


@pytest.mark.parametrize("given", ["", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é".encode()])
def test_metrics_need_their_token(cluster, given):
    assert get(cluster.web, "/metrics", Authorization=given).status_code == 401


def test_a_turn_is_counted_by_route_pattern(cluster):
    web_before, before = Scrape(cluster.web), Scrape(cluster.worker)
    stock_turn(cluster, "counted")
    for path in (f"/{PRIVATE}", f"/inbox/cards/{PRIVATE}/", "/static/konektor/icon.svg"):
        get(cluster.web, path)
    eventually(lambda: Scrape(cluster.worker)("run_seconds_count") > before("run_seconds_count"))
    web, worker = Scrape(cluster.web), Scrape(cluster.worker)

    for route, status in [
        ("/api/v1/messages", "200"),
        ("/api/v1/conversations/<path:name>", "200"),
        ("/inbox/cards/<str:id>/", "302"),
        ("/static/<file>", "200"),
        ("unmatched", "404"),
    ]:
        labels = {"route": route, "status": status}
        assert web("requests_total", **labels) - web_before("requests_total", **labels) == 1, route
    assert web("request_seconds_sum", route="/api/v1/messages") > 0
    for name, labels, increase in [
        ("calls_total", {"status": "succeeded"}, 1),
        ("model_calls_total", {"outcome": "answered"}, 2),
        ("model_tokens_total", {"kind": "prompt"}, 200),
        ("model_tokens_total", {"kind": "completion"}, 20),
    ]:
        assert worker(name, **labels) - before(name, **labels) == increase, name
    assert_discreet(web.text + worker.text, cluster)
    assert "shop" not in web.text + worker.text


def test_what_needs_a_person_shows_in_the_metrics(cluster):
    api, web_before, before = cluster.api, Scrape(cluster.web), Scrape(cluster.worker)
    cluster.shop.on("POST", "/hook", Reply({}, 500))
    hook = {"url": f"{cluster.shop.url}/hook", "events": ["approval.created"]}
    hook_id = ok(api.post("/webhooks", hook), 201)["id"]
    cluster.model.will(use("refund", {"order": "1", "amount": 5}))
    [card] = api.say("A refund, please", "needs-a-person")["approvals"]
    assert Scrape(cluster.web)("waiting_cards") == 1
    eventually(lambda: Scrape(cluster.web)("failing_deliveries") == 1)
    api.delete(f"/webhooks/{hook_id}")

    cluster.shop.on("POST", "/refunds", DROP)
    cluster.model.will(Reply({"error": {"message": "No credit"}}, 402))
    ok(api.approve(card))

    web, worker = Scrape(cluster.web), Scrape(cluster.worker)
    assert (web("waiting_cards"), web("unknown_writes"), web("backlog")) == (0, 1, 0)
    approved = [scrape("cards_closed_total", status="approved") for scrape in (web, web_before)]
    assert approved[0] - approved[1] == 1
    for name, labels in [
        ("cards_opened_total", {}),
        ("hand_overs_total", {}),
        ("calls_total", {"status": "unknown"}),
        ("model_calls_total", {"outcome": "failed"}),
    ]:
        assert worker(name, **labels) - before(name, **labels) == 1, name


def test_the_request_id_follows_a_message_to_the_worker(cluster):
    request_id = stock_turn(cluster, "logged").headers["x-request-id"]

    eventually(lambda: logged(cluster.worker, request_id=request_id, message="run"))
    in_worker = [line["message"] for line in logged(cluster.worker, request_id=request_id)]
    [line] = logged(cluster.web, request_id=request_id)

    assert in_worker == ["model call", "tool call", "model call", "run"]
    assert (line["method"], line["route"], line["status"]) == ("POST", "/api/v1/messages", 200)
    assert_discreet(cluster.web.said() + cluster.worker.said(), cluster)


def test_one_trace_spans_both_processes_and_holds_no_values(cluster):
    trace_id, caller = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
    stock_turn(cluster, "traced", traceparent=f"00-{trace_id}-{caller}-01")

    def whole_trace():
        exports = [ExportTraceServiceRequest.FromString(r.body) for r in cluster.collector.received]
        scopes = [scope for e in exports for r in e.resource_spans for scope in r.scope_spans]
        spans = [span for s in scopes for span in s.spans if span.trace_id.hex() == trace_id]
        return len(spans) == 5 and spans

    spans = eventually(whole_trace)
    names = {span.span_id.hex(): span.name for span in spans} | {caller: "caller"}
    assert sorted((names[span.parent_span_id.hex()], span.name) for span in spans) == [
        ("POST /api/v1/messages", "run"),
        ("caller", "POST /api/v1/messages"),
        ("run", "model call"),
        ("run", "model call"),
        ("run", "tool call"),
    ]
    [tool] = [span for span in spans if span.name == "tool call"]
    attributes = {each.key: each.value.string_value for each in tool.attributes}
    assert attributes["gen_ai.tool.name"] == "Check stock"
    assert attributes["konektor.outcome"] == "succeeded"
    assert_discreet(str([request.body for request in cluster.collector.received]), cluster)
    assert "traceparent" not in cluster.shop.received[-1].headers


def test_without_redis_a_process_says_so_and_stays_ready(cluster):
    cluster.redis.stop()
    try:
        assert ok(get(cluster.web, "/healthz")) == {"status": "ok", "redis": "unavailable"}
        assert "konektor_redis_up 0.0" in Scrape(cluster.web).text
    finally:
        cluster.redis.start()
    eventually(lambda: ok(get(cluster.web, "/healthz"))["redis"] == "ok")


def test_without_the_database_a_process_is_alive_but_not_ready(cluster, postgres):
    postgres.stop()
    try:
        assert ok(get(cluster.web, "/healthz"), 503) == {"status": "database unavailable"}
        ok(get(cluster.web, "/livez"))
        text = Scrape(cluster.web).text
        assert "konektor_database_up 0.0" in text
        assert "konektor_unknown_writes" not in text
    finally:
        postgres.start()
    eventually(lambda: cluster.web.is_ready() and cluster.worker.is_ready())


def test_a_stopping_server_fails_readiness_while_it_still_serves(tmp_path):
    server = Installation(tmp_path)
    server.env["KONEKTOR_STOP_DELAY"] = "60"
    try:
        server.start()
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: get(server, "/healthz").json() == {"status": "draining"})
        statuses = [get(server, p).status_code for p in ("/healthz", "/livez", "/admin/login/")]
        assert statuses == [503, 200, 200]
    finally:
        server.stop()
