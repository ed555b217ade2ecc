"""The product's settings, in a throwaway home and with quicker clocks."""

import atexit
import os
import shutil
import socket
import tempfile

from tests.support.databases import new_database

for name in [name for name in os.environ if name.startswith(("KONEKTOR_", "OTEL_"))]:
    del os.environ[name]
for name in ("DATABASE_URL", "REDIS_URL"):
    os.environ.pop(name, None)
if server := os.environ.get("TEST_POSTGRES_URL"):
    os.environ["DATABASE_URL"] = new_database(server)
os.environ["KONEKTOR_HOME"] = tempfile.mkdtemp(prefix="konektor-test-")
atexit.register(shutil.rmtree, os.environ["KONEKTOR_HOME"], ignore_errors=True)

# Bound now and served later, so that no other process can take the port in between.
TEST_SOCKET = socket.create_server(("127.0.0.1", 0))
os.environ["KONEKTOR_URL"] = f"http://127.0.0.1:{TEST_SOCKET.getsockname()[1]}"

from konektor.settings import *  # noqa: E402, F403

KONEKTOR_SWEEP_SECONDS = 0.1
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
