"""A set-up that would be silently wrong does not start, and the message names the fix."""

import socket
import subprocess

import pytest
from cryptography.fernet import Fernet

from tests.support.process import KONEKTOR, cluster_variables, environment
from tests.support.services import free_port


@pytest.fixture
def unanswered():
    """A port of ours that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def refusal_of(env, *arguments):
    port = ["--port", str(free_port())] if arguments[0] == "serve" else []
    done = subprocess.run(
        [KONEKTOR, *arguments, *port], env=env, capture_output=True, text=True, timeout=90
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("command", "changes", "words"),
    [
        ("serve", {"DATABASE_URL": ""}, "Set DATABASE_URL to PostgreSQL"),
        ("serve", {"KONEKTOR_ENCRYPTION_KEYS": ""}, "KONEKTOR_ENCRYPTION_KEYS is missing"),
        ("worker", {"KONEKTOR_SECRET_KEY": ""}, "KONEKTOR_SECRET_KEY is missing"),
        ("serve", {"REDIS_URL": "127.0.0.1"}, "REDIS_URL must look like"),
        ("serve", {"KONEKTOR_CAPACITY": "1"}, "KONEKTOR_CAPACITY must be"),
        ("worker", {"REDIS_URL": ""}, "set DATABASE_URL and REDIS_URL"),
        ("serve --no-worker", {"REDIS_URL": ""}, "--no-worker needs REDIS_URL"),
        ("worker", {}, "the database cannot be used"),
    ],
)
def test_wrong_settings(tmp_path, unanswered, command, changes, words):
    variables = cluster_variables(f"postgres://konektor@{unanswered}/none", f"redis://{unanswered}")

    assert words in refusal_of(environment(tmp_path) | variables | changes, *command.split())


def test_a_second_process_without_redis(cluster):
    said = refusal_of(cluster.env | {"REDIS_URL": ""}, "serve")

    assert "already running on this database" in said and "REDIS_URL" in said


def test_another_encryption_key(cluster):
    other = {"KONEKTOR_ENCRYPTION_KEYS": Fernet.generate_key().decode()}

    assert "back into KONEKTOR_ENCRYPTION_KEYS" in refusal_of(cluster.env | other, "worker")


def test_another_secret_key(cluster):
    other = {"KONEKTOR_SECRET_KEY": Fernet.generate_key().decode()}

    assert "has another KONEKTOR_SECRET_KEY" in refusal_of(cluster.env | other, "worker")
