import pytest
from aiohttp.abc import AbstractResolver
from django.conf import settings

from apps.workspaces.models import Workspace
from apps.workspaces.runtime.process import network, process, run_on_loop
from tests.support.waiting import eventually
from tests.whole.furniture import furnish


class NoNames(AbstractResolver):
    async def resolve(self, *_, **__):
        raise OSError("No name resolves in this test.")

    async def close(self):
        pass


def no_socket(*_):
    raise OSError("Nothing connects in this test.")


@pytest.fixture
def ids(team):
    return furnish(team)


@pytest.fixture
def cut_off(team, ids, monkeypatch):
    """Made-up input holds addresses, so the server can reach nothing while any of it exists."""
    assert not settings.EMAIL_HOST
    earlier = list(Workspace.objects.exclude(pk=team.workspace.pk).values_list("pk", flat=True))
    eventually(lambda: not process.tasks, seconds=60)
    monkeypatch.setattr(network, "resolver", NoNames())
    monkeypatch.setattr(network, "make_socket", no_socket)
    run_on_loop(network.close())
    yield
    try:
        eventually(lambda: not process.tasks, seconds=60)
    finally:
        Workspace.objects.exclude(pk__in=earlier).delete()  # With them go their retries.
    eventually(lambda: not process.tasks, seconds=60)
    run_on_loop(network.close())
