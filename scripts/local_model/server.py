"""llama.cpp with a very small model, installed under .local-model/ and served on loopback."""

import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

PACKAGE = "llama.cpp=9222=cpu*"
REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
START_SECONDS = 120

HERE = Path(__file__).parent
FOLDER = HERE.parent.parent / ".local-model"
PROGRAM = FOLDER / "llama.cpp/bin/llama-server"
WEIGHTS = FOLDER / "model.gguf"
LOG = FOLDER / "server.log"


@contextmanager
def local_model() -> Iterator[str]:
    """Gives its address."""
    _install()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = {
        "--model": WEIGHTS,
        "--alias": REPOSITORY.partition("/")[2],
        "--chat-template-file": HERE / "chat.jinja",
        "--host": "127.0.0.1",
        "--port": port,
        "--ctx-size": 4096,
        "--parallel": 1,
        "--threads": 1,
        "--temp": 0,
    }
    command = [str(PROGRAM), "--jinja", *(str(word) for pair in options.items() for word in pair)]
    with LOG.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            _wait_for(process, f"http://127.0.0.1:{port}/health")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def _install() -> None:
    FOLDER.mkdir(exist_ok=True)
    if not PROGRAM.exists():
        if not shutil.which("micromamba"):
            sys.exit("Install micromamba, or name a running server: make real-model URL=...")
        print("Installing llama.cpp from conda-forge.", flush=True)
        channel = ["--override-channels", "--channel", "conda-forge"]
        _run("micromamba", "create", "-qy", "--prefix", PROGRAM.parent.parent, *channel, PACKAGE)
    if not WEIGHTS.exists():
        print(f"Downloading and converting {REPOSITORY}.", flush=True)
        python = FOLDER / "converter/bin/python"
        _run(sys.executable, "-m", "venv", python.parent.parent)
        _run(python, "-m", "pip", "install", "--quiet", "-r", HERE / "requirements.txt")
        _run(python, HERE / "convert.py", REPOSITORY, WEIGHTS)


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}\nThis failed: {' '.join(map(str, command))}")


def _wait_for(process: subprocess.Popen[bytes], url: str) -> None:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(url, trust_env=False).is_success:
                return
        time.sleep(0.2)
    sys.exit(f"llama.cpp did not start. See {LOG}.")
