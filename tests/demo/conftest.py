import pytest

from scripts.demo_process import running_demo


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """It starts with the settings of a real installation around it, which it must ignore."""
    home = tmp_path_factory.mktemp("home")
    real = {
        "DATABASE_URL": f"sqlite:///{home}/real.sqlite3",
        "KONEKTOR_ENCRYPTION_KEYS": "not the demo's",
        "KONEKTOR_URL": "https://support.example.com",
    }
    with running_demo(home, **real) as running:
        running.home = home
        yield running
