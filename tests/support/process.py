"""`konektor serve` and `konektor worker` as processes of their own, which a test may kill."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
from cryptography.fernet import Fernet

from tests.support.api import PASSWORD, Api, http_client
from tests.support.services import free_port
from tests.support.waiting import eventually

KONEKTOR = str(Path(sys.executable).with_name("konektor"))
ROOT = Path(__file__).parents[2]
QUICK_CLOCKS = "KONEKTOR_SWEEP_SECONDS = 0.1\nKONEKTOR_LEASE_SECONDS = 2\n"


def environment(folder, *listed, home=None, settings=QUICK_CLOCKS):
    """`settings` is Python, which is added to the product's settings."""
    (folder / "changed_settings.py").write_text(f"from konektor.settings import *\n{settings}")
    return {
        "PATH": os.defpath,
        "PYTHONPATH": f"{folder}{os.pathsep}{ROOT}",
        "DJANGO_SETTINGS_MODULE": "changed_settings",
        "KONEKTOR_HOME": str(home or folder),
        "KONEKTOR_EGRESS_ALLOW": ",".join(server.address for server in listed),
    }


def cluster_variables(database_url, redis_url):
    return {
        "DATABASE_URL": database_url,
        "REDIS_URL": redis_url,
        "KONEKTOR_SECRET_KEY": Fernet.generate_key().decode(),
        "KONEKTOR_ENCRYPTION_KEYS": Fernet.generate_key().decode(),
    }


def new_workspace_key(env, slug="shop"):
    command = [KONEKTOR, "createworkspace", slug, "--owner", f"owner@{slug}.example"]
    env = env | {"KONEKTOR_OWNER_PASSWORD": PASSWORD}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])["api_key"]


class _Node:
    def __init__(self, env, log, *arguments):
        self.env, self.log, self.arguments = env, log, arguments
        self.process, self.log_start = None, 0

    def launch(self):
        with self.log.open("a") as log:
            self.log_start = log.tell()
            command = [KONEKTOR, *self.arguments]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)

    def start(self):
        start_all(self)

    def stop(self, how=signal.SIGKILL):
        if self.process:
            self.process.send_signal(how)
            self.process.wait(60)

    def said(self):
        """Its log since it was last started."""
        with self.log.open(errors="replace") as log:
            log.seek(self.log_start)
            return log.read()

    def is_ready(self):
        assert self.process.poll() is None, self.said()
        return self.answers()


class Worker(_Node):
    def __init__(self, env, log):
        super().__init__(env, log, "worker")

    def answers(self):
        return "The worker is ready" in self.said()


class Server(_Node):
    def __init__(self, env, log, *options):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(env, log, "serve", "--port", str(self.port), *options)

    def answers(self):
        return is_healthy(self.url)


def is_healthy(url):
    with suppress(httpx.TransportError), http_client(url) as client:
        return client.get("/healthz").status_code == 200
    return False


def start_all(*nodes):
    for node in nodes:
        node.launch()
    for node in nodes:
        eventually(node.is_ready, seconds=120)


class Installation(Server):
    """One process on SQLite."""

    def __init__(self, home, *listed):
        self.home = home
        super().__init__(environment(home, *listed), home / "log")

    def create_workspace(self):
        return Api(self.url, new_workspace_key(self.env))
