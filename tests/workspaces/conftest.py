import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.support.api import http_client
from tests.support.people_mail import receiving_mail
from tests.support.people_pages import Visitor
from tests.support.services import free_port
from tests.support.team import PASSWORD
from tests.support.waiting import eventually

MANAGE = [sys.executable, str(Path(__file__).parents[2] / "manage.py")]


@pytest.fixture
def mailbox():
    with receiving_mail() as box:
        yield box


@pytest.fixture
def visitor(konektor_url):
    """`visitor(user)` is signed in, and `visitor()` is a stranger."""
    made = []

    def make(user=None, url=konektor_url, **options):
        made.append(Visitor(url, **options))
        if user:
            assert made[-1].sign_in(user.email).status_code == 302
        return made[-1]

    yield make
    for each in made:
        each.http.close()


class Installation:
    """The `konektor` command in a home of its own, with none of this process's settings."""

    owner = "owner@shop.example"

    def __init__(self, home):
        self.home = home
        self.env = {"PATH": os.environ["PATH"], "KONEKTOR_HOME": str(home)}

    def run(self, *arguments, **env):
        return subprocess.run(
            [*MANAGE, *arguments],
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def create(self):
        """Returns the workspace's API key."""
        done = self.run(
            "createworkspace", "shop", "--owner", self.owner, KONEKTOR_OWNER_PASSWORD=PASSWORD
        )
        assert done.returncode == 0, done.stderr
        printed = json.loads(done.stdout.splitlines()[-1])
        assert printed["workspace"] == "shop"
        return printed["api_key"]

    @contextmanager
    def serving(self, **env):
        port = free_port()
        url = f"http://127.0.0.1:{port}"
        command = [*MANAGE, "serve", "--port", str(port)]
        with subprocess.Popen(command, env=self.env | env) as server, http_client(url) as client:
            try:
                eventually(lambda: server.poll() is not None or _is_ready(client), seconds=120)
                assert server.poll() is None
                yield url
            finally:
                server.terminate()


def _is_ready(client):
    try:
        return client.get("/healthz").status_code == 200
    except httpx.TransportError:
        return False


@pytest.fixture
def installation(tmp_path):
    return Installation(tmp_path / "home")
