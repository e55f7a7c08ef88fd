"""Child processes on chosen cores, and what the kernel knows about them."""

import contextlib
import os
import pathlib
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence

Command = Sequence[str | int | float | pathlib.Path]
Cores = Sequence[int]


class Failure(Exception):
    """A measurement that cannot be trusted, or could not be made."""


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def pinned(command: Command, cores: Cores) -> list[str]:
    """The child also ends when the runner is killed."""
    return ["setpriv", "--pdeathsig=KILL", "taskset", "-c", ",".join(map(str, cores)), *map(str, command)]


def output_of(command: Command, cores: Cores, statuses: Sequence[int] = (0,)) -> str:
    finished = subprocess.run(pinned(command, cores), capture_output=True, text=True)
    if finished.returncode not in statuses:
        words = (finished.stderr or finished.stdout).strip()[-600:]
        raise Failure(f"{pathlib.Path(str(command[0])).name} exited with {finished.returncode}: {words}")
    return finished.stdout


class Child:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process

    def _read(self, name: str) -> str:
        return pathlib.Path(f"/proc/{self.process.pid}/{name}").read_text()

    def memory(self) -> int:
        """Resident bytes, and the page tables that map them."""
        return 1024 * sum(map(int, re.findall(r"^Vm(?:RSS|PTE):\s*(\d+)", self._read("status"), re.M)))

    def cpu_seconds(self) -> float:
        user, system = self._read("stat").rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def settle(self) -> None:
        """Waits up to 5 s for it to go quiet, so that its clean-up is not charged to the next in turn."""
        for _ in range(50):
            before = self.cpu_seconds()
            time.sleep(0.1)
            if self.cpu_seconds() == before:
                return

    def move_to(self, cores: Cores) -> None:
        """With all its descendants."""
        pending = [self.process.pid]
        while pending:
            pid = pending.pop()
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # It has just ended.
                os.sched_setaffinity(pid, cores)
                for task in pathlib.Path(f"/proc/{pid}/task").iterdir():
                    pending += map(int, (task / "children").read_text().split())

    def read_line(self) -> str:
        assert self.process.stdout is not None
        if not (line := self.process.stdout.readline()):
            raise Failure(f"a child process ended early, with status {self.process.wait()}")
        return line.strip()

    def proceed(self) -> None:
        print(file=self.process.stdin, flush=True)


@contextlib.contextmanager
def started(command: Command, cores: Cores, errors: int | None = None) -> Iterator[Child]:
    with subprocess.Popen(pinned(command, cores), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=errors, text=True) as process:
        try:
            yield Child(process)
        finally:
            process.kill()


class BusyMeter:
    """The share of time for which a core has been busy since this was made."""

    def __init__(self, core: int) -> None:
        self.core = core
        self.before = self._ticks()

    def _ticks(self) -> list[int]:
        lines = pathlib.Path("/proc/stat").read_text().splitlines()
        line = next(line for line in lines if line.startswith(f"cpu{self.core} "))
        return [int(ticks) for ticks in line.split()[1:9]]

    def share(self) -> float:
        spent = [now - then for now, then in zip(self._ticks(), self.before)]
        return 1 - (spent[3] + spent[4]) / max(1, sum(spent))  # Idle, and waiting for a disk.
