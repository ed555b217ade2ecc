"""The `konektor` command."""

import argparse
import os
import sys
from importlib import import_module
from importlib.metadata import version

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

# Libraries load these if they can, at a cost in memory and start-up time: httpx its command line,
# and DRF the PostgreSQL driver for column types that Konektor does not use.
_UNUSED = ("httpx._main", "django.contrib.postgres.fields")

_USAGE = """usage: konektor COMMAND [--help]

  demo             Try Konektor on a sample shop
  createworkspace  Create a workspace with its owner
  serve            Run the pages, the API and the agent
  worker           Run a cluster's tasks

  export, apply    Write a workspace's configuration to a file, or read it from one
  backup, restore  Copy the SQLite database to a file, or bring it back
  movetopostgres   Move the SQLite database into PostgreSQL
  rotatekeys       Encrypt the stored secrets under the newest key
  changepassword   Set someone's password
  resettwofactor   Turn off someone's two-factor sign-in

`konektor help` also lists Django's own commands."""


def main() -> None:
    os.umask(0o077)  # The database is private even in a home that others may enter.
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "konektor.settings")
    for module in _UNUSED:
        sys.modules.setdefault(module, None)  # type: ignore[arg-type]
    try:
        _run(*sys.argv[1:])
    except ImproperlyConfigured as error:
        sys.exit(f"Konektor cannot start: {error}")


def _run(command: str = "--help", *arguments: str) -> None:
    if command in ("--help", "-h"):
        print(_USAGE)
    elif command in ("--version", "version"):
        print(version("konektor"))
    elif command == "demo":
        # The demo chooses its own settings, so it starts before Django does.
        import_module("konektor.demo.command").main(arguments)
    else:
        port = _port_in(arguments) if command in ("serve", "worker") else None
        if port and command == "serve":
            os.environ.setdefault("KONEKTOR_URL", f"http://127.0.0.1:{port}")
        import_module(os.environ["DJANGO_SETTINGS_MODULE"])
        execute_from_command_line(["konektor", command, *arguments])


def _port_in(arguments: tuple[str, ...]) -> str | None:
    """The event loop would take a number that is too large for some other port."""
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--port")
    port: str | None = parser.parse_known_args(arguments)[0].port
    if port is not None and not (port.isdecimal() and 0 < int(port) < 65_536):
        raise ImproperlyConfigured("--port must be a number from 1 to 65535.")
    return port
