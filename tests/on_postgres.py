"""Runs the suite on a throwaway PostgreSQL: `python -m tests.on_postgres [pytest's arguments]`."""

import os
import subprocess
import sys

from tests.support.services import Postgres

if __name__ == "__main__":
    with Postgres() as postgres:
        env = os.environ | {"TEST_POSTGRES_URL": postgres.url}
        status = subprocess.call([sys.executable, "-m", "pytest", *sys.argv[1:]], env=env)
    sys.exit(status)
