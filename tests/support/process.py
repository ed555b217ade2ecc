"""`konektor serve` as a process of its own, which a test may kill."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.api import Api
from tests.support.waiting import eventually

KONEKTOR = str(Path(sys.executable).with_name("konektor"))
QUICK_CLOCKS = """\
from konektor.settings import *
KONEKTOR_SWEEP_SECONDS = 0.1
KONEKTOR_LEASE_SECONDS = 2
"""


class Installation:
    def __init__(self, home, *listed):
        self.home = home
        (home / "quick_settings.py").write_text(QUICK_CLOCKS)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {
            "PATH": os.defpath,
            "PYTHONPATH": str(home),
            "DJANGO_SETTINGS_MODULE": "quick_settings",
            "KONEKTOR_HOME": str(home),
            "KONEKTOR_EGRESS_ALLOW": ",".join(server.address for server in listed),
        }
        self.process = None

    def create_workspace(self):
        command = [KONEKTOR, "createworkspace", "shop", "--owner", "owner@example.com"]
        env = self.env | {"KONEKTOR_OWNER_PASSWORD": "correct horse battery staple"}
        printed = subprocess.run(
            command, env=env, capture_output=True, text=True, check=True
        ).stdout
        return Api(self.url, json.loads(printed.splitlines()[-1])["api_key"])

    def start(self):
        with (self.home / "log").open("a") as log:
            command = [KONEKTOR, "serve", "--port", str(self.port)]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        eventually(self.is_ready, seconds=90)

    def stop(self, how=signal.SIGKILL):
        if self.process:
            self.process.send_signal(how)
            self.process.wait(60)

    def is_ready(self):
        assert self.process.poll() is None, (self.home / "log").read_text()
        with suppress(httpx.TransportError), Api(self.url, "none").http as client:
            return client.get(f"{self.url}/healthz").status_code == 200
        return False
