"""The `konektor` command."""

import argparse
import os
import sys
from importlib import import_module

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

# Libraries load these if they can, at a cost in memory and start-up time: httpx its command line,
# and DRF the PostgreSQL driver for column types that Konektor does not use.
_UNUSED = ("httpx._main", "django.contrib.postgres.fields")


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "konektor.settings")
    for module in _UNUSED:
        sys.modules.setdefault(module, None)  # type: ignore[arg-type]
    command, arguments = sys.argv[1:2], sys.argv[2:]
    try:
        if command == ["demo"]:
            # The demo chooses its own settings, so it starts before Django does.
            import_module("konektor.demo.command").main(arguments)
            return
        if command == ["serve"]:
            _default_address_from(arguments)
        import_module(os.environ["DJANGO_SETTINGS_MODULE"])
        execute_from_command_line(["konektor", *sys.argv[1:]])
    except ImproperlyConfigured as error:
        sys.exit(f"Konektor cannot start: {error}")


def _default_address_from(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--port")
    if port := parser.parse_known_args(arguments)[0].port:
        os.environ.setdefault("KONEKTOR_URL", f"http://127.0.0.1:{port}")
