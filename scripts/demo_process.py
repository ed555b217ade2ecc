"""`konektor demo` as a child process, reached only as any outside program could reach it."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import httpx

_MODEL_VARIABLES = ("OPENROUTER_API_KEY", "OPENAI_BASE_URL", "OPENAI_API_KEY")


class DidNotStart(Exception):
    pass


@dataclass
class Demo:
    printed: dict[str, str]  # By label: Open, Password, API key, and so on.
    process: subprocess.Popen[str]

    def api(self) -> httpx.Client:
        headers = {"X-API-Key": self.printed["API key"], "Prefer": "wait=30"}
        url = f"{self.printed['Open']}/api/v1"
        return httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False)


def read_welcome(process: subprocess.Popen[str]) -> dict[str, str]:
    welcome = "".join(takewhile(lambda line: "Ctrl-C" not in line, process.stdout or ()))
    return dict(re.findall(r"^  (\w+(?: \w+)?)  +(.+)$", welcome, re.M))


@contextmanager
def running_demo(home: Path, port: int = 0, **variables: str) -> Iterator[Demo]:
    """Its log is `home`/log. It is stopped as Ctrl-C would stop it."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name not in _MODEL_VARIABLES and not name.startswith("KONEKTOR_")
    }
    command = [str(Path(sys.executable).with_name("konektor")), "demo", "--port", str(port)]
    environment = inherited | variables | {"KONEKTOR_HOME": str(home)}
    with (
        (home / "log").open("w") as log,
        subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        try:
            if not (printed := read_welcome(process)):
                raise DidNotStart((home / "log").read_text().strip())
            yield Demo(printed, process)
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(30)
            finally:
                process.kill()
