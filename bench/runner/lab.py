"""What every section shares: the cores, the programs, the database and the peers."""

import contextlib
import functools
import json
import os
import pathlib
import platform
import re
import resource
import socket
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from . import toolchains
from .process import Child, Command, Cores, Failure, output_of, progress, started

OURS = "eleventh"
BARE = "bare epoll"  # Parses nothing, and so shows what the kernel and wrk allow.


@dataclass
class Server:
    name: str
    port: int
    child: Child

    def url(self, path: str) -> str:
        return f"http://127.0.0.1:{self.port}{path}"


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Lab(contextlib.ExitStack):
    """Servers get one core. Whatever loads them, and PostgreSQL, share another."""

    def __init__(self, build: pathlib.Path, quick: bool, only: str, without: list[str]) -> None:
        super().__init__()
        self.build = build
        self.quick = quick
        self.only = only
        self.rounds = 1 if quick else 3
        self.both_cores = sorted(os.sched_getaffinity(0))[:2]
        if len(self.both_cores) < 2:
            raise Failure("the server and its load need a core each, and there is only one")
        self.load_core, self.server_core = self.both_cores
        os.sched_setaffinity(0, [self.load_core])
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self._peers: dict[str, toolchains.Peer] = {}
        self._skipped = {name: "--without" for name in without}
        self._peer_folder = build / "peers"
        self._peer_folder.mkdir(exist_ok=True)

    def program(self, name: str) -> pathlib.Path:
        for folder in ("bin", "bench", "tests"):
            if (path := self.build / folder / name).exists():
                return path
        raise Failure(f"{name} is not built in {self.build}")

    @functools.cached_property
    def _postgres(self) -> Child:
        return self.enter_context(started([self.program("throwaway_postgres")], [self.load_core]))

    @functools.cached_property
    def database(self) -> str:
        return self._postgres.read_line()

    @contextlib.contextmanager
    def database_on(self, cores: Cores) -> Iterator[None]:
        self._postgres.move_to(cores)
        try:
            yield
        finally:
            self._postgres.move_to([self.load_core])

    def peers(self, *names: str) -> dict[str, toolchains.Peer]:
        """Those that can be built."""
        for name in names:
            if name not in self._peers and name not in self._skipped:
                try:
                    self._peers[name] = toolchains.BUILDERS[name](self._peer_folder)
                except Failure as reason:
                    self._skipped[name] = str(reason)
                    progress(f"skipping {name}: {reason}")
        return {name: self._peers[name] for name in names if name in self._peers}

    def contenders(self, *peers: str) -> list[str]:
        return [OURS, *self.peers(*peers)]

    @contextlib.contextmanager
    def serve(self, name: str, *arguments: str | int, wide: bool = False,
              cores: Cores = ()) -> Iterator[Server]:
        """`eleventh-reference serve` or its peer; with `wide`, bench_service or its peer."""
        port = _free_port()
        command: Command
        if name == BARE:
            command = [self.program("bare_server")]
        elif name != OURS:
            command = self._peers[name].serve
        elif wide:
            command = [self.program("bench_service")]
        else:
            command = [self.program("eleventh-reference"), "serve"]
        if name == "nginx":
            toolchains.configure_nginx(self._peer_folder, port)
        else:
            command = [*command, "--port", port, "--database", self.database, *arguments]
        log_path = self.build / "bench" / f"{name}.log"
        with log_path.open("w") as log, started(command, cores or [self.server_core], log.fileno()) as child:
            deadline = time.monotonic() + 60
            while not _accepts(port):
                if child.process.poll() is not None or time.monotonic() > deadline:
                    raise Failure(f"{name} did not start; see {log_path}")
                time.sleep(0.02)
            yield Server(name, port, child)

    def google_benchmark(self, program: str, cores: Cores, *flags: str) -> list[dict[str, Any]]:
        text = output_of([self.program(program), "--benchmark_format=json", *flags], cores)
        return list(json.loads(text)["benchmarks"])

    def loadgen(self, *arguments: str | int) -> dict[str, Any]:
        command: Command = [self.program("eleventh-loadgen"), *arguments, "--json", "-", "--quiet"]
        return dict(json.loads(output_of(command, [self.load_core], statuses=(0, 1))))

    def describe(self) -> dict[str, str]:
        model = re.search(r"model name\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text())
        cpu = model[1] if model else platform.machine()
        return ({"machine": f"{cpu}, {os.cpu_count()} cores, Linux {platform.release()}"}
                | {name: peer.version for name, peer in self._peers.items()}
                | {name: f"skipped ({reason})" for name, reason in self._skipped.items()})


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
