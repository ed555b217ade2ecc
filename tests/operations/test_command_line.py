"""What someone meets first at the `konektor` command."""

import re
from importlib.metadata import version

import pytest
from django.core.management import get_commands

from tests.operations.operating import printed, refused
from tests.support.process import environment, new_workspace_key


def test_alone_it_lists_konektors_commands_and_stores_nothing(tmp_path):
    usage = printed(environment(tmp_path, home=tmp_path / "home"))

    ours = {name for name, app in get_commands().items() if app.startswith("apps.")}
    assert ours | {"demo"} <= set(re.findall(r"\w+", usage))
    assert not (tmp_path / "home").exists()


def test_the_version_is_konektors(tmp_path):
    assert printed(environment(tmp_path), "--version").strip() == version("konektor")


@pytest.mark.parametrize("port", ["99999", "eighty"])
def test_a_wrong_port_is_named(tmp_path, port):
    assert "--port must be a number" in refused(environment(tmp_path), "serve", "--port", port)


def test_the_database_is_private_in_a_home_that_is_not(tmp_path):
    tmp_path.chmod(0o755)

    new_workspace_key(environment(tmp_path))

    assert (tmp_path / "konektor.sqlite3").stat().st_mode & 0o077 == 0
