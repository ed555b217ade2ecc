import json
import secrets
from contextlib import ExitStack, closing
from itertools import cycle

import psycopg
import pytest

from tests.support.api import Api, ok
from tests.support.databases import new_database
from tests.support.fake_model import FakeModel
from tests.support.http_server import FakeServer
from tests.support.process import (
    Server,
    Worker,
    cluster_variables,
    environment,
    new_workspace_key,
    start_all,
)
from tests.support.services import Postgres, Redis

CLOCKS = "KONEKTOR_SWEEP_SECONDS = 0.3\nKONEKTOR_LEASE_SECONDS = 4\n"


class Cluster(ExitStack):
    """Two servers that take no tasks and a worker, so that every turn crosses processes."""

    capacity = 24

    def open(self, folder):
        self.postgres, self.redis = self.enter_context(Postgres()), self.enter_context(Redis())
        self.shop, self.model = self.enter_context(FakeServer()), self.enter_context(FakeModel())
        self.env = environment(folder, self.shop, self.model, settings=CLOCKS)
        self.env |= cluster_variables(new_database(self.postgres.url), self.redis.url)
        self.env["KONEKTOR_CAPACITY"] = str(self.capacity)
        self.servers = [Server(self.env, folder / f"{n}.log", "--no-worker") for n in range(2)]
        self.worker = Worker(self.env, folder / "worker.log")
        self.nodes = [*self.servers, self.worker]
        for node in self.nodes:
            self.callback(node.stop)
        start_all(*self.nodes)  # They race to migrate the empty database.
        self.one, self.two = self.new_workspace()

    def new_workspace(self, **limits):
        """Its API, on each server."""
        slug = f"shop-{secrets.token_hex(3)}"
        apis = self.apis(new_workspace_key(self.env, slug))
        with psycopg.connect(self.env["DATABASE_URL"]) as database:  # No key may set limits.
            change = "UPDATE workspaces_workspace SET chosen_limits = %s WHERE slug = %s"
            database.execute(change, [json.dumps(limits), slug])
        ok(apis[0].put("/model", {"base_url": f"{self.model.url}/v1", "api_key": "k", "name": "m"}))
        return apis

    def apis(self, key):
        apis = [Api(server.url, key) for server in self.servers]
        for api in apis:
            self.enter_context(closing(api.http))
        return apis

    def in_turn(self, count):
        return [api for api, _ in zip(cycle([self.one, self.two]), range(count))]

    def reset(self):
        start_all(*(node for node in self.nodes if node.process.poll() is not None))
        for tool in self.one.all("/tools"):
            ok(self.one.delete(f"/tools/{tool['id']}"), 204)
        for record in self.shop.received, self.model.received, self.model.script:
            record.clear()


@pytest.fixture(scope="package")
def _running_cluster(tmp_path_factory):
    with Cluster() as cluster:
        cluster.open(tmp_path_factory.mktemp("cluster"))
        yield cluster


@pytest.fixture
def cluster(_running_cluster):
    """Tests share it, since a process takes seconds to start. An error in a log fails the test."""
    _running_cluster.reset()
    logs = {node.log: node.log.stat().st_size for node in _running_cluster.nodes}
    yield _running_cluster
    assert _running_cluster.model.problems == []
    for log, start in logs.items():
        said = log.read_bytes()[start:].decode()
        assert "Traceback" not in said or "psycopg.OperationalError" in said, said
