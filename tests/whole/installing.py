"""`make wheel`: installs a wheel into an empty environment and uses it as an ordinary user. Then
does the same with the last commit, from its git URL."""

import json
import os
import pwd
import signal
import stat
import subprocess
import sys
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

import lxml.html

from scripts.demo_process import read_welcome
from tests.support.api import PASSWORD, Api, http_client, ok, sign_in
from tests.support.process import ROOT, is_healthy
from tests.support.services import free_port
from tests.support.waiting import eventually

PACKAGES = ("konektor", "apps", "templates")
OWNER = "owner@shop.example"
CURL = """curl https://api.shop.example/orders -H 'Accept: text/csv' -d "note=a b" -G"""
PAGES = (
    "/admin/",
    "/inbox/",
    "/inbox/try/",
    "/admin/tools/tool/add/",
    "/admin/activity/call/",
    "/api/docs",
)


def files_in(folder):
    return [p for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts]


def check_contents(wheel):
    ours = {str(p.relative_to(ROOT)) for name in PACKAGES for p in files_in(ROOT / name)}
    with zipfile.ZipFile(wheel) as archive:
        lacking = ours - set(archive.namelist())
    assert not lacking, f"The wheel lacks {sorted(lacking)}"


def python():
    """This one, unless it lies in root's home, where an ordinary user cannot run it."""
    own = Path(sys.executable).resolve()
    is_private = any(not folder.stat().st_mode & stat.S_IXOTH for folder in own.parents)
    return "/usr/bin/python3" if os.getuid() == 0 and is_private else own


class Installed:
    def __init__(self, folder):
        self.folder, self.environment, self.home = folder, folder / "environment", None
        subprocess.run([python(), "-m", "venv", "--without-pip", self.environment], check=True)
        self.user = {}
        if os.getuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def install(self, *arguments):
        """With a new, empty home."""
        pip = [sys.executable, "-m", "pip", "--python", self.environment / "bin/python", "install"]
        options = ["--quiet", "--disable-pip-version-check", "--no-compile"]
        subprocess.run([*pip, *options, *arguments], check=True)
        self.home = Path(tempfile.mkdtemp(dir=self.folder))
        if self.user:
            # The environment too, so that a write into it would be seen and not just fail.
            subprocess.run(["chown", "-Rh", "nobody", self.folder], check=True)

    def files(self):
        return {path: path.stat().st_mtime_ns for path in files_in(self.environment)}

    def start(self, *arguments, **variables):
        return subprocess.Popen(
            [self.environment / "bin/konektor", *arguments],
            env={"PATH": os.defpath, "HOME": str(self.home)} | variables,
            cwd=self.home,
            stdout=subprocess.PIPE,
            text=True,
            **self.user,
        )

    @contextmanager
    def running(self, command):
        port = free_port()
        url = f"http://127.0.0.1:{port}"
        with self.start(command, "--port", str(port)) as process:
            try:
                eventually(lambda: is_up(process, url), seconds=300)
                yield url, process
                process.send_signal(signal.SIGINT)
                assert process.wait(60) == 0, "Ctrl-C did not stop it cleanly."
            finally:
                process.kill()


def is_up(process, url):
    assert process.poll() is None, "Konektor stopped."
    return is_healthy(url)


def check_pages(url, address, password):
    with http_client(url) as client:
        sign_in(client, address, password)
        assets = {"/static/widget/widget.js"}
        for path in PAGES:
            page = lxml.html.fromstring(client.get(path).raise_for_status().text)
            assets.update(page.xpath("//script/@src | //link/@href"))
        for asset in assets:
            client.get(asset).raise_for_status()


def check_demo(installed):
    with installed.running("demo") as (url, process):
        printed = read_welcome(process)
        check_pages(url, printed["Sign in"], printed["Password"])
        api = Api(url, printed["API key"])
        assert api.say("Is the black T-shirt in stock?")["status"] == "answered"
        assert api.say("I'd like to order 2 blue mugs to Lisbon")["approvals"]
        with http_client(printed["Site"]) as site:
            site.get("/").raise_for_status()


def check_serve(installed):
    with installed.running("serve") as (url, _):
        arguments = ("createworkspace", "shop", "--owner", OWNER)
        printed, _ = installed.start(*arguments, KONEKTOR_OWNER_PASSWORD=PASSWORD).communicate()
        check_pages(url, OWNER, PASSWORD)
        api = Api(url, json.loads(printed)["api_key"])
        assert api.all("/agents")
        # Debian 12's Python, on which CI runs this, gets some regular expressions wrong.
        assert ok(api.post("/imports", {"format": "curl", "text": CURL}))["tools"]


def check(installed):
    before = installed.files()
    check_demo(installed)
    check_serve(installed)
    written = installed.files().items() ^ before.items()
    assert not written, f"Konektor wrote into its environment: {sorted(dict(written))}"


def main(wheel):
    check_contents(wheel)
    sources = {wheel: ("-c", ROOT / "requirements/base.txt")}
    if (ROOT / ".git").exists():
        sources[f"git+{ROOT.as_uri()}"] = ("--force-reinstall", "--no-deps")
    with tempfile.TemporaryDirectory(prefix="konektor-wheel-") as folder:
        installed = Installed(Path(folder))
        for source, options in sources.items():
            installed.install(*options, source)
            check(installed)
            print(f"{source} works, and writes nothing into its package.")


if __name__ == "__main__":
    main(*sys.argv[1:])
