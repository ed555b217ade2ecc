"""With nothing configured."""

import json
import logging
import re
import subprocess
import sys
from importlib.metadata import PackageNotFoundError

import pytest
from django.core.exceptions import ImproperlyConfigured

from apps.inbox import events
from apps.workspaces.runtime.logs import JsonFormatter, PlainFormatter
from apps.workspaces.runtime.trail import Trail, fresh_context, trail
from konektor import environment
from tests.support.api import WAIT, http_client, ok
from tests.support.process import environment as variables


@pytest.fixture
def client(konektor_url):
    with http_client(konektor_url) as client:
        yield client


def test_the_probes_need_no_key_and_take_any_host_name(client):
    for path in ("/livez", "/healthz"):
        assert ok(client.get(path, headers={"Host": "pod-7:8000"})) == {"status": "ok"}


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer"}])
def test_there_are_no_metrics_without_a_token(client, headers):
    assert client.get("/metrics", headers=headers).status_code == 404


@pytest.mark.parametrize("path", ["/api/v1/tools", "/admin/login/", "/mcp", "/nowhere"])
def test_a_sane_request_id_comes_back(client, path):
    answer = client.get(path, headers={"X-Request-ID": "order-7:try_2"})
    assert answer.headers["x-request-id"] == "order-7:try_2"


@pytest.mark.parametrize("given", [b"", b"two words", b'"quoted"', b"x" * 129, "é".encode()])
def test_any_other_is_replaced_by_a_new_one(client, given):
    answers = [client.get("/api/v1/tools", headers={"X-Request-ID": given}) for _ in range(2)]
    first, second = (answer.headers["x-request-id"] for answer in answers)
    assert re.fullmatch("[0-9a-f]{32}", first)
    assert first != second


def test_the_id_reaches_the_database_work_of_the_request_and_of_its_task(team, monkeypatch):
    seen = []
    note = [lambda message: seen.append((message.kind, trail.get().request_id))]
    monkeypatch.setattr(events.message_added, "_subscribers", note)

    for name in ("first", "second"):
        body = {"conversation": name, "text": "Hello"}
        ok(team.post("/messages", body, headers=WAIT | {"X-Request-ID": name}))

    assert seen == [(kind, name) for name in ("first", "second") for kind in ("customer", "agent")]


def test_both_log_formats_give_the_id_and_the_traceback():
    error = ValueError("two\nlines")
    record = logging.makeLogRecord(
        {"msg": "It broke", "levelname": "ERROR", "exc_info": (ValueError, error, None)}
    )
    context = fresh_context()
    context.run(trail.set, Trail("abc"))

    plain, [line] = (
        context.run(PlainFormatter().format, record),
        context.run(JsonFormatter().format, record).splitlines(),
    )

    assert plain.endswith('It broke request_id="abc"\nValueError: two\nlines')
    wanted = {"level": "ERROR", "request_id": "abc", "exception": "ValueError: two\nlines"}
    assert wanted.items() <= json.loads(line).items()


def test_neither_metrics_nor_traces_are_imported(tmp_path):
    script = """
import asyncio, sys, konektor.asgi
from apps.workspaces.runtime.lifespan import services
async def start():
    for service in services:
        async with service():
            print(*sys.modules)
asyncio.run(start())
"""
    command = [sys.executable, "-c", script]
    loaded = subprocess.check_output(command, env=variables(tmp_path), text=True).split()
    assert "apps.gateway.operations.watching" in loaded
    assert not {"prometheus_client", "opentelemetry.sdk.trace"} & set(loaded)


@pytest.mark.parametrize(
    ("variable", "value", "read"),
    [
        ("KONEKTOR_TRUSTED_PROXIES", "nginx", environment.trusted_proxies),
        ("KONEKTOR_TRUSTED_PROXIES", "*", environment.trusted_proxies),
        ("KONEKTOR_METRICS_TOKEN", "short", environment.metrics_token),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "localhost:4318", environment.wants_traces),
        ("KONEKTOR_LOG_FORMAT", "xml", lambda: environment.choice("KONEKTOR_LOG_FORMAT", "plain")),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, variable, value, read):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ImproperlyConfigured, match=variable):
        read()


@pytest.mark.parametrize(
    ("typed", "trusted"),
    [("none", []), (" 10.0.0.5, 10.1.2.3/16,", ["10.0.0.5/32", "10.1.0.0/16"])],
)
def test_proxies_are_read_as_people_type_them(monkeypatch, typed, trusted):
    monkeypatch.setenv("KONEKTOR_TRUSTED_PROXIES", typed)
    assert environment.trusted_proxies() == trusted


def test_traces_without_their_extra_say_what_to_install(monkeypatch):
    def not_installed(name):
        raise PackageNotFoundError(name)

    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://localhost:4318")
    monkeypatch.setattr(environment, "version", not_installed)
    with pytest.raises(ImproperlyConfigured, match=r"pip install .*\[traces\]"):
        environment.wants_traces()
