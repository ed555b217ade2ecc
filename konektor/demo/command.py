"""`konektor demo`: Konektor with a sample shop, apart from any real data."""

import argparse
import sys
from contextlib import suppress

import django

from konektor.demo.stage import set_stage
from konektor.services.errors import Refusal


def main(arguments: tuple[str, ...]) -> None:
    parser = argparse.ArgumentParser("konektor demo", description="Try Konektor on a sample shop.")
    parser.add_argument("--port", type=int, default=8000, help="0 picks a free one.")
    port = parser.parse_args(arguments).port
    try:
        with suppress(KeyboardInterrupt):
            _start(port)
    except Refusal as refusal:
        sys.exit(f"The demo cannot start. {refusal.detail}")


def _start(port: int) -> None:
    stage = set_stage(port)
    django.setup()
    from konektor.demo.running import run  # It imports models, which need Django set up.

    run(stage)
