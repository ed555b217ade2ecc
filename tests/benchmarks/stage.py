"""The servers of one run. Each starts when it is first needed, and stops with the run."""

import itertools
import json
import resource
import ssl
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path

import httpx
import trustme

from tests.benchmarks import inputs
from tests.support.api import Api, http_client, ok
from tests.support.databases import new_database
from tests.support.process import KONEKTOR, ROOT, Server, environment, new_workspace_key
from tests.support.services import Postgres, free_port

PASSWORD = "correct horse battery staple"
PATIENCE_SECONDS = 600
ROOM = (
    "tools=500,parameters=100,answer_bytes=1000000,approval_seconds=86400,"
    "calls_per_hour=10000000,requests_per_minute=10000000"
)
CONVERSATIONS, FEWEST_CONVERSATIONS, CALLS_EACH = 100_000, 2_000, 10
READ = 'use check_stock {"code": "A-1"}'

_numbers = itertools.count(1)


def unique():
    return f"n{next(_numbers)}"


def refund_request():
    """Another order each time, or Konektor would point out the twin."""
    return f"use refund {json.dumps({'order': unique(), 'amount': 80})}"


class Outside:
    """The model and the shop."""

    def __init__(self, folder, stack):
        authority, self.ca_file = trustme.CA(), folder / "ca.pem"
        authority.cert_pem.write_to_path(self.ca_file)
        certificate, port = folder / "outside.pem", free_port()
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
        command = [sys.executable, "-m", "tests.benchmarks.outside", str(port), certificate]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = stack.enter_context(subprocess.Popen(command, cwd=ROOT, **pipes))
        assert process.stdout.readline(), "The model and the shop did not start."
        self.address, self.url = f"127.0.0.1:{port}", f"https://127.0.0.1:{port}"
        tls = ssl.create_default_context(cafile=self.ca_file)
        self.http = stack.enter_context(
            httpx.Client(base_url=self.url, verify=tls, trust_env=False)
        )


class Stage(Server):
    """`konektor serve` with the product's own settings, and a workspace with two tools."""

    def __init__(self, home, outside, database, stack):
        variables = {"KONEKTOR_CA_FILE": str(outside.ca_file)} | database
        variables |= {"KONEKTOR_LIMITS": ROOM, "KONEKTOR_CEILINGS": ROOM}
        super().__init__(environment(home, outside, settings="") | variables, home / "log")
        self.home, self.outside, self.shop, self._stack = home, outside, outside.url, stack
        self.api = Api(self.url, new_workspace_key(self.env))
        self.api.http.timeout = PATIENCE_SECONDS
        stack.callback(self.api.http.close)
        stack.callback(self.stop)

    def open(self):
        self.start()
        ok(self.api.put("/model", {"base_url": f"{self.shop}/v1", "api_key": "none", "name": "m"}))
        self.tools = [self.add(make(self.shop)) for make in (inputs.stock_tool, inputs.refund_tool)]
        return self

    def add(self, tool):
        return ok(self.api.post("/tools", tool), 201)

    def tidy(self):
        """Back to the two tools, and no webhooks."""
        kept = {tool["id"] for tool in self.tools}
        for path in ("/tools", "/webhooks"):
            while extra := {each["id"] for each in self.api.all(path)} - kept:
                for key in extra:
                    ok(self.api.delete(f"{path}/{key}"), 204)

    def signed_in(self, name):
        client = self._stack.enter_context(closing(http_client(self.url)))
        client.timeout = PATIENCE_SECONDS
        client.get("/admin/login/")
        form = {"username": f"{name}@shop.example", "password": PASSWORD}
        token = {"X-CSRFToken": client.cookies["csrftoken"]}
        assert client.post("/admin/login/", data=form, headers=token).status_code == 302
        client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
        return client

    @cached_property
    def owner(self):
        return self.signed_in("owner")

    def read_turn(self, conversation=None):
        turn = self.api.say(READ, conversation or unique())
        assert turn["status"] == "answered", turn

    def command(self, *arguments):
        done = subprocess.run([KONEKTOR, *arguments], env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def cpu(self):
        """Milliseconds so far, of the server, its sandboxes and the commands that have ended."""
        pids = [self.process.pid]
        for listed in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
            pids += map(int, _text_unless_gone(listed).split())
        return 1000 * sum(map(_cpu_seconds, pids)) + commands_cpu()

    def status(self, name):
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))

    def megabytes(self):
        return self.status("VmRSS") / 1024


def commands_cpu():
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (ended.ru_utime + ended.ru_stime)


def _text_unless_gone(path):
    try:
        return path.read_text()
    except OSError:  # The thread has just ended.
        return ""


def _cpu_seconds(pid):
    """Python lacks clock_getcpuclockid, and /proc counts in steps of 10 ms."""
    return time.clock_gettime(~pid << 3 | 2)


class Bench(ExitStack):
    def __init__(self, options):
        super().__init__()
        self.options = options
        self.conversations = self.scaled(CONVERSATIONS, FEWEST_CONVERSATIONS)
        self.calls = self.conversations * CALLS_EACH

    def scaled(self, count, least=1):
        return max(round(count * self.options.scale), least)

    def wants(self, name):
        return self.options.only.casefold() in name.casefold()

    def new_folder(self):
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="konektor-benchmark-")))

    def new_stage(self):
        postgres = self.options.postgres
        database = {"DATABASE_URL": new_database(self._postgres.url)} if postgres else {}
        return Stage(self.new_folder(), self._outside, database, self)

    @cached_property
    def _outside(self):
        return Outside(self.new_folder(), self)

    @cached_property
    def _postgres(self):
        return self.enter_context(Postgres())

    @cached_property
    def fresh(self):
        """Only ever compared with."""
        return self.new_stage().open()

    @cached_property
    def small(self):
        return self.new_stage().open()

    @cached_property
    def full(self):
        stage = self.new_stage()
        command = [sys.executable, "-m", "tests.benchmarks.filling", str(self.conversations)]
        subprocess.run(command, env=stage.env, check=True)
        return stage.open()
