"""loadgen itself: its speed beside wrk, hey and k6, its memory, and its time to a cap."""

import contextlib
import json
import pathlib
import re
import shutil
import statistics
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

from .lab import Lab
from .process import Command, Failure, output_of, progress, started
from .table import Table

FAULTY_SERVICE = pathlib.Path(__file__).resolve().parents[2] / "fixtures/faulty/serve.py"
CONNECTIONS = 128
STREAMS = 15_000
CAPS = [(10, "stall /hold"), (1000, "stall /hold"), (1000, "stall /poll --probe /query"),
        (37, "sweep /query?ms=50")]


class Usage(NamedTuple):
    output: str
    cpu_seconds: float
    peak_mb: float


def _usage_of(lab: Lab, command: Command) -> Usage:
    """GNU time starts it, since a child of this interpreter would inherit its peak memory."""
    record = lab.build / "bench/usage.txt"
    output = output_of(["time", "-f", "%U %S %M", "-o", record, *command], [lab.load_core])
    user, system, peak_kib = map(float, record.read_text().split())
    return Usage(output, user + system, peak_kib * 1024 / 1e6)


@contextlib.contextmanager
def _faulty_service(lab: Lab, pool_size: int) -> Iterator[str]:
    command: Command = [sys.executable, "-B", FAULTY_SERVICE, "--pool-size", pool_size]
    with started(command, [lab.server_core]) as child:
        yield child.read_line().split()[-1]


def _generators(lab: Lab, url: str, seconds: int) -> dict[str, tuple[Command, str]]:
    """Each one's command, and where its output has the requests a second."""
    script = lab.build / "bench/k6.js"
    script.write_text(f"import http from 'k6/http'; export default () => {{ http.get('{url}'); }};")
    loadgen, users, duration = lab.program("eleventh-loadgen"), CONNECTIONS, f"{seconds}s"
    return {
        "loadgen": ([loadgen, "run", url, "-c", users, "-d", duration, "--json", "-"],
                    r'"ok_per_s": ([\d.]+)'),
        "wrk": (["wrk", "-t1", "-c", users, "-d", duration, url], r"Requests/sec:\s*([\d.]+)"),
        "hey": (["hey", "-cpus", 1, "-c", users, "-z", duration, url], r"Requests/sec:\s*([\d.]+)"),
        "k6": (["k6", "run", "--quiet", "--no-usage-report", "-u", users, "-d", duration, script],
               r"http_reqs.*?([\d.]+)/s"),
    }


def _speed(lab: Lab, url: str) -> Table:
    table = Table(f"Generators against nginx, {CONNECTIONS} connections",
                  ["Generator", "Requests/s", "loadgen is", "CPU µs each", "Peak MB"])
    progress(table.title)
    seconds, rounds = (1, 1) if lab.quick else (2, 5)
    generators = _generators(lab, url, seconds)
    samples: dict[str, list[tuple[float, float, float]]] = {}
    for _ in range(rounds):
        for name, (command, pattern) in generators.items():
            if shutil.which(str(command[0])):
                usage = _usage_of(lab, command)
                rate = float(re.findall(pattern, usage.output)[0])
                cpu_us = 1e6 * usage.cpu_seconds / (rate * seconds)
                samples.setdefault(name, []).append((rate, cpu_us, usage.peak_mb))
    table.samples = {name: [row[0] for row in rows] for name, rows in samples.items()}
    for name in generators:
        if name in samples:
            rate, cpu_us, peak_mb = (statistics.median(column) for column in zip(*samples[name]))
            table.add(name, rate, statistics.median(table.samples["loadgen"]) / rate, cpu_us, peak_mb)
        else:
            table.add(name, "skipped: not on the PATH", None, None, None)
    return table


def _memory(lab: Lab, url: str) -> Table:
    table = Table("loadgen's memory", ["Work", "Peak MB"])
    progress(table.title)
    loadgen = lab.program("eleventh-loadgen")
    for seconds in (2, 3 if lab.quick else 30):
        usage = _usage_of(lab, [loadgen, "run", url, "-c", CONNECTIONS, "-d", f"{seconds}s"])
        table.add(f"run for {seconds} s", usage.peak_mb)
    with _faulty_service(lab, 10) as service:
        usage = _usage_of(lab, [loadgen, "stall", service + "/hold-safe", "--max", STREAMS, "--json", "-"])
    table.add(f"{json.loads(usage.output)['reached']:,} held streams", usage.peak_mb)
    return table


def _time_to_cap(lab: Lab) -> Table:
    table = Table("loadgen's time to a cap", ["Command", "Pool", "Cap", "Seconds"])
    progress(table.title)
    for pool_size, case in CAPS[:1] if lab.quick else CAPS:
        command, path, *options = case.split()
        with _faulty_service(lab, pool_size) as service:
            began = time.monotonic()
            report = lab.loadgen(command, service + path, *options)
            table.add(case, pool_size, report["cap"], time.monotonic() - began)
    return table


def measure(lab: Lab) -> list[Table]:
    if not lab.peers("nginx"):
        raise Failure("the generators are aimed at nginx, which was skipped")
    with lab.serve("nginx") as server:
        url = server.url("/plaintext")
        tables = [_speed(lab, url), _memory(lab, url)]
    return [*tables, _time_to_cap(lab)]
