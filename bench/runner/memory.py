"""Memory for held streams and parked threads, and what is left of it afterwards."""

import time

from .lab import OURS, Lab
from .load import Request, fetch
from .process import Command, progress, started
from .streams import Crowd
from .table import Table, Target, targets_table

STREAMS = 10_000
THREADS = 1_000_000


def recovery_seconds(lab: Lab) -> int:
    return 5 if lab.quick else 10


def held_streams(lab: Lab, name: str) -> tuple[int, int, int]:
    """Bytes when idle, with the streams held, and some time after they have left."""
    frugal = ["--gc-percent", "100"] if name == "Go" else []  # It is otherwise tuned for speed.
    with lab.serve(name, *frugal) as server:
        with Crowd(server) as first:  # What the first use of the route loads is no cost of a stream.
            first.join("/idle", 1)
        fetch(server, Request("/health", "ok"))
        server.child.settle()
        idle = server.child.memory()
        with Crowd(server) as crowd:
            crowd.join("/idle", STREAMS)
            time.sleep(1)
            held = server.child.memory()
            crowd.require_open()
        time.sleep(recovery_seconds(lab))
        return idle, held, server.child.memory()


def parked_threads(lab: Lab, command: Command, recovery: int = 0) -> tuple[int, int, int]:
    """Bytes when idle, with the threads parked, and `recovery` seconds after they have ended."""
    readings = []
    with started(command, [lab.server_core]) as child:
        for delay in (0, 0, recovery):
            child.read_line()
            time.sleep(delay)
            readings.append(child.memory())
            child.proceed()
    return readings[0], readings[1], readings[2]


def measure(lab: Lab) -> list[Table]:
    table = Table("Memory", ["Work", "Runtime", "Idle MB", "Peak MB", "KB each",
                             f"MB {recovery_seconds(lab)} s after"])
    verdicts = targets_table()

    def record(work: str, name: str, count: int, idle: int, peak: int, after: int) -> None:
        progress(f"{work}: {name} {peak / 1e6:,.0f} MB")
        table.add(work, name, idle / 1e6, peak / 1e6, (peak - idle) / count / 1e3, after / 1e6)

    work = f"{STREAMS:,} held SSE streams"
    for name in lab.contenders("Go", "Java", "nginx"):
        idle, peak, after = held_streams(lab, name)
        record(work, name, STREAMS, idle, peak, after)
        if name == OURS:
            each = (peak - idle) / STREAMS / 1e3
            verdicts.add(work, "KB each", *Target(10, 10, less_is_better=True).cells(each))

    work = f"{THREADS:,} parked threads"
    commands: dict[str, Command] = {OURS: [lab.program("parked_threads")]}
    commands |= {name: [*peer.threads, "park"] for name, peer in lab.peers("Go", "Java").items()}
    for name, command in commands.items():
        idle, peak, after = parked_threads(lab, [*command, THREADS], recovery_seconds(lab))
        record(work, name, THREADS, idle, peak, after)
        if name == OURS:
            verdicts.add(work, "GB", *Target(10, 10, less_is_better=True).cells(peak / 1e9))
    return [verdicts, table]
