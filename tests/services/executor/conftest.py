import threading

import pytest

from konektor.services.net.client import Network
from konektor.services.net.egress import Egress
from tests.services.executor.making import Caller
from tests.support.http_server import FakeServer


@pytest.fixture
def shop():
    with FakeServer() as server:
        yield server


@pytest.fixture
def elsewhere():
    with FakeServer() as server:
        yield server


@pytest.fixture
async def network(shop, elsewhere):
    network = Network(Egress({shop.address, elsewhere.address}))
    yield network
    await network.close()


@pytest.fixture
def call(network, shop):
    return Caller(network, shop.url)


@pytest.fixture
def never():
    """A route that answers only once the test is over."""
    over = threading.Event()
    yield lambda request: over.wait(30)
    over.set()
