"""What an operator does: runs commands, scrapes metrics and reads logs."""

import json
import subprocess

from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import http_client, ok
from tests.support.process import KONEKTOR, Server
from tests.support.team import MODEL_KEY

TOKEN = "metrics-token-0123456789"
SHOP_TOKEN = "shop-token-0123456789"
BEARER = {"kind": "bearer", "token": SHOP_TOKEN}


class WorkerWithPort(Server):
    def __init__(self, env, log):
        super().__init__(env, log)
        self.arguments = ("worker", "--port", str(self.port))


def run(env, *arguments):
    command = [KONEKTOR, *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=180)


def printed(env, *arguments):
    done = run(env, *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refused(env, *arguments):
    done = run(env, *arguments)
    assert done.returncode == 1, done.stdout
    assert "Traceback" not in done.stderr
    return done.stderr


def connect_model(api, model):
    ok(api.put("/model", {"base_url": f"{model.url}/v1", "api_key": MODEL_KEY, "name": "m"}))


def get(node, path, **headers):
    with http_client(node.url) as client:
        return client.get(path, headers=headers)


class Scrape:
    def __init__(self, node):
        self.text = get(node, "/metrics", Authorization=f"Bearer {TOKEN}").raise_for_status().text
        families = text_string_to_metric_families(self.text)
        self.samples = [sample for family in families for sample in family.samples]

    def __call__(self, name, **labels):
        """The sum of the series that have these labels."""
        named = [sample for sample in self.samples if sample.name == f"konektor_{name}"]
        return sum(sample.value for sample in named if labels.items() <= sample.labels.items())


def logged(node, **fields):
    """The lines of its JSON log that have these fields."""
    lines = map(json.loads, node.said().rpartition("\n")[0].splitlines())
    return [line for line in lines if fields.items() <= line.items()]
