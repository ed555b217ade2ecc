"""What a connector's endpoint can rely on."""

import re
import threading
from pathlib import Path
from types import SimpleNamespace
from wsgiref.simple_server import make_server

import pytest

from tests.support.api import http_client, ok
from tests.support.http_server import Reply

DOCS = Path(__file__).parents[2] / "docs" / "connectors.md"
TOKEN = "service-token-0123456789"


def add_connector(team, url, **changes):
    schema = {
        "type": "object",
        "properties": {"lead_id": {"type": "string", "description": "The lead."}},
        "required": ["lead_id"],
    }
    tool = {
        "name": "crm.leads.get",
        "enabled": True,
        "url": url,
        "input_schema": schema,
        "auth": {"kind": "bearer", "token": TOKEN},
    }
    return team.add_tool(tool | changes)


def test_a_dotted_tool_with_a_schema_gets_the_contract_headers_on_every_try(team, shop):
    answers = iter([Reply(status=503), {"title": "Big deal"}])
    shop.on("GET", "/leads/42", lambda _: next(answers))
    saved = add_connector(team, f"{shop.url}/leads/{{lead_id}}", retries=1, retry_delay_ms=0)

    call = ok(team.call("crm.leads.get", {"lead_id": "42"}))

    assert (saved["wire_name"], call["result"]) == ("crm_leads_get", {"title": "Big deal"})
    expected = {
        "x-tenant-id": team.slug,
        "x-kernel-request-id": call["id"],
        "x-idempotency-key": call["id"],
        "authorization": f"Bearer {TOKEN}",
    }
    sent = [{name: request.headers[name] for name in expected} for request in shop.received]
    assert sent == [expected, expected]


def test_a_header_of_the_tool_wins(team, shop):
    add_connector(team, f"{shop.url}/leads", headers=[{"name": "x-tenant-id", "value": "acme"}])

    ok(team.call("crm.leads.get", {"lead_id": "42"}))

    assert shop.received[0].headers["x-tenant-id"] == "acme"


@pytest.fixture
def endpoint(listed, monkeypatch, tmp_path):
    """The endpoint of the manual. Its first answer is lost on the way back."""
    monkeypatch.setenv("SERVICE_TOKEN", TOKEN)
    monkeypatch.chdir(tmp_path)
    example = {"__name__": "example"}
    exec(re.search(r"```python\n(.*?)```", DOCS.read_text(), re.DOTALL)[1], example)
    answers = []

    def lossy(environ, start_response):
        answers.append(example["app"](environ, lambda *start: answers.append(start)))
        start_response(*(answers[-2] if len(answers) > 2 else ("502 Bad Gateway", [])))
        return answers[-1]

    server = make_server("127.0.0.1", 0, lossy)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield listed(SimpleNamespace(address=f"127.0.0.1:{server.server_port}", close=server.shutdown))
    server.server_close()


def test_the_endpoint_in_the_manual_does_a_retried_write_once(team, endpoint):
    url = f"http://{endpoint.address}"
    retried = {"idempotency_header": "X-Idempotency-Key", "retries": 1, "retry_delay_ms": 0}
    add_connector(team, url, name="crm.notes.add", method="POST", mode="immediate", **retried)

    results = [ok(team.call("crm.notes.add", {"lead_id": lead}))["result"] for lead in "78"]

    assert results == [{"note_id": 1}, {"note_id": 2}]
    with http_client(url) as stranger:
        assert stranger.post("/", json={"lead_id": "9"}).status_code == 401
