"""One real Konektor serves all the tests of a process. Each test gets its own workspace."""

import logging
import os
import threading

import pytest
from django.conf import settings

from tests.support.fake_model import FakeModel
from tests.support.http_server import FakeServer
from tests.support.services import program
from tests.support.waiting import eventually


@pytest.fixture(scope="session")
def konektor_url(django_db_blocker):
    from apps.workspaces.runtime.server import make_server, migrate

    with django_db_blocker.unblock():
        migrate()
        server = make_server("127.0.0.1", 0)
        thread = threading.Thread(target=server.run, args=([settings.TEST_SOCKET],), daemon=True)
        thread.start()
        eventually(lambda: server.started, seconds=60)
        yield settings.KONEKTOR_URL
        server.should_exit = True
        thread.join(30)


@pytest.fixture
def listed():
    """Lists a loopback server as the operator would, and closes it afterwards."""
    servers = []

    def add(server):
        servers.append(server)
        settings.KONEKTOR_EGRESS_ALLOW.add(server.address)
        return server

    yield add
    for server in servers:
        settings.KONEKTOR_EGRESS_ALLOW.discard(server.address)
        server.close()


@pytest.fixture
def shop(listed):
    return listed(FakeServer())


@pytest.fixture
def model(listed):
    return listed(FakeModel())


@pytest.fixture
def new_team(konektor_url, model, shop, caplog):
    """Makes workspaces whose model is `model`. An error in the server's log fails the test."""
    from tests.support.team import Team

    teams = []

    def make():
        teams.append(Team(konektor_url, model, shop))
        return teams[-1]

    yield make
    for each in teams:
        each.close()
    errors = [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
    assert [record.getMessage() for record in errors] == []


@pytest.fixture
def team(new_team):
    return new_team()


@pytest.fixture(scope="session")
def chromium():
    return program("chromium", "chromium-browser", "chrome")


@pytest.fixture
def browsers(chromium, monkeypatch):
    """`browsers.open(user)` gives a page in a browser of its own, signed in as that user."""
    from django.db import connections

    from apps.workspaces.runtime.statements import this_thread
    from tests.support.browsers import Browsers

    # Playwright keeps an event loop on this thread, which Django takes for async code.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    outside = this_thread.connection
    with Browsers(chromium) as opened:
        # So Django now gives this thread another connection, and compiled queries must follow.
        this_thread.connection = connections["default"]
        yield opened
    this_thread.connection = outside
    assert opened.errors == []


def pytest_make_parametrize_id(val, argname):
    """Bytes can hold the time, as gzip's do, and every worker must collect the same names."""
    return argname if isinstance(val, bytes) or (isinstance(val, str) and len(val) > 60) else None


def pytest_collection_modifyitems(config, items):
    """On PostgreSQL, only the tests that use the shared server's database can differ."""
    if os.environ.get("TEST_POSTGRES_URL"):
        config.hook.pytest_deselected(
            items=[i for i in items if "konektor_url" not in i.fixturenames]
        )
        items[:] = [item for item in items if "konektor_url" in item.fixturenames]
