"""One cluster, with everything switched on, serves all these tests: a start costs seconds."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.operations.operating import BEARER, TOKEN, WorkerWithPort, connect_model
from tests.support.api import Api, ok
from tests.support.databases import new_database
from tests.support.fake_model import FakeModel
from tests.support.http_server import FakeServer, Reply
from tests.support.process import (
    Server,
    cluster_variables,
    environment,
    new_workspace_key,
    start_all,
)
from tests.support.services import Postgres, Redis, free_port
from tests.support.tools import refund_tool, stock_tool


@pytest.fixture(scope="package")
def postgres():
    with Postgres() as service:
        yield service


@pytest.fixture(scope="package")
def cluster(postgres, tmp_path_factory):
    folder, https_port = tmp_path_factory.mktemp("cluster"), free_port()
    with ExitStack() as stack:
        redis, model, shop, collector = (
            stack.enter_context(kind()) for kind in (Redis, FakeModel, FakeServer, FakeServer)
        )
        collector.on("POST", "/v1/traces", Reply())
        # The usual leases, since a busy machine would let quick ones lapse and lose the trail.
        env = environment(folder, model, shop, settings="KONEKTOR_SWEEP_SECONDS = 0.5")
        env |= cluster_variables(new_database(postgres.url), redis.url) | {
            "KONEKTOR_URL": f"https://localhost:{https_port}",
            "KONEKTOR_METRICS_TOKEN": TOKEN,
            "KONEKTOR_LOG_FORMAT": "json",
            "KONEKTOR_ACCESS_LOG": "true",
            "KONEKTOR_TRUSTED_PROXIES": "127.0.0.1",
            "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
            "OTEL_BSP_SCHEDULE_DELAY": "100",
        }
        web = Server(env, folder / "web.log", "--no-worker")
        worker = WorkerWithPort(env, folder / "worker.log")
        api = Api(web.url, new_workspace_key(env))
        for close in (api.http.close, web.stop, worker.stop):
            stack.callback(close)
        start_all(web, worker)
        connect_model(api, model)
        stock = ok(api.post("/tools", stock_tool(shop, auth=BEARER)), 201)
        ok(api.post("/tools", refund_tool(shop, auth=BEARER)), 201)
        yield SimpleNamespace(
            env=env,
            web=web,
            worker=worker,
            api=api,
            stock=stock,
            model=model,
            shop=shop,
            collector=collector,
            redis=redis,
            https_port=https_port,
        )
