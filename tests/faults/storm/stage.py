"""The processes and services under a fault run, and a supervisor that restarts what ends."""

import os
import resource
import signal
import subprocess
import threading
from contextlib import ExitStack, closing, contextmanager, suppress

from tests.faults.storm.outside import Model, Shop
from tests.support.api import Api, ok
from tests.support.process import (
    Server,
    Worker,
    cluster_variables,
    environment,
    new_workspace_key,
    start_all,
)
from tests.support.services import Postgres, Redis
from tests.support.waiting import eventually

NO_QUOTAS = "calls_per_hour=10000000,requests_per_minute=10000000"


class Stage(ExitStack):
    def __init__(self, folder, *, cluster, settings):
        super().__init__()
        self.folder, self.cluster, self.settings = folder, cluster, settings
        self.ready = set()
        self.crashes = []  # Of processes that ended by themselves after they had been ready.
        self._closing = threading.Event()

    def open(self):
        self.shop, self.model = self.enter_context(Shop()), self.enter_context(Model())
        self.home = self.folder / "home"
        self.home.mkdir()
        env = environment(
            self.folder, self.shop, self.model, home=self.home, settings=self.settings
        )
        env["KONEKTOR_LIMITS"] = NO_QUOTAS
        if self.cluster:
            self.postgres, self.redis = self.enter_context(Postgres()), self.enter_context(Redis())
            env |= cluster_variables(self.postgres.url, self.redis.url)
        else:
            self._mount_small_disk()
        self.key = new_workspace_key(env)
        servers, workers = (2, 2) if self.cluster else (1, 0)
        self.servers = [Server(env, self.folder / f"serve-{n}.log") for n in range(servers)]
        self.workers = [Worker(env, self.folder / f"worker-{n}.log") for n in range(workers)]
        self.nodes = self.servers + self.workers
        for node in self.nodes:
            self.callback(node.stop)
        start_all(*self.nodes)
        for node in self.nodes:
            supervisor = threading.Thread(target=self._supervise, args=(node,))
            supervisor.start()
            self.callback(supervisor.join)
        self.callback(self._closing.set)
        self.wait_until_ready()
        self._configure()

    def wait_until_ready(self):
        eventually(lambda: len(self.ready) == len(self.nodes), seconds=180)

    def kill(self, node):
        self.ready.discard(node)
        node.process.kill()

    @contextmanager
    def frozen(self, node):
        process = node.process
        process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            process.send_signal(signal.SIGCONT)

    @contextmanager
    def full_disk(self):
        if self.home.is_mount():
            ballast = self.home / "ballast"
            with ballast.open("wb", buffering=0) as file, suppress(OSError):
                while True:
                    file.write(bytes(2**20))
            yield
            ballast.unlink()
        else:
            pid = self.servers[0].process.pid
            before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, before[1]))
            yield
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, before)

    def _mount_small_disk(self):
        mount = ["mount", "-t", "tmpfs", "-o", "size=256m", "tmpfs", self.home]
        if os.geteuid() == 0 and subprocess.run(mount, capture_output=True).returncode == 0:
            self.callback(subprocess.run, ["umount", self.home], check=True)

    def _supervise(self, node):
        was_ready = False
        while not self._closing.wait(0.1):
            if (status := node.process.poll()) is not None:
                self.ready.discard(node)
                if was_ready and status != -signal.SIGKILL:
                    self.crashes.append(f"{node.log.stem} ended by itself, with status {status}.")
                node.launch()
                was_ready = False
            elif not was_ready and node.answers():
                self.ready.add(node)
                was_ready = True

    def _configure(self):
        api = Api(self.servers[0].url, self.key)
        with closing(api.http):
            ok(api.put("/model", {"base_url": f"{self.model.url}/v1", "api_key": "k", "name": "m"}))
            for tool in self.shop.tools:
                ok(api.post("/tools", tool), 201)
            issued = api.post("/keys", {"name": "Outside agent", "scopes": ["call"]})
            self.calling_key = ok(issued, 201)["key"]
