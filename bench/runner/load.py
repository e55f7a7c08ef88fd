"""Requests, one at a time to check the answer, and through wrk to time it."""

import contextlib
import http.client
import json
import pathlib
import re
import statistics
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, field

from .lab import Lab, Server
from .process import BusyMeter, Command, Failure, output_of, progress

SCRIPT = pathlib.Path(__file__).with_name("wrk.lua")


@dataclass
class Request:
    path: str
    answer: str  # A pattern for the whole body.
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | None = None
    connections: int = 128
    depth: int = 1


@dataclass
class Trial:
    per_second: float
    cpu_us: float  # The server's, for each unit of work.
    load_busy: float  # Near 1, the load's core is the limit and not the server.
    p99_ms: float = 0


def fetch(server: Server, request: Request) -> str:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        connection.request("GET" if request.body is None else "POST", request.path, request.body,
                           request.headers)
        response = connection.getresponse()
        body = response.read().decode()
    if response.status != 200 or not re.fullmatch(request.answer, body):
        raise Failure(f"{server.name} answered {request.path} with {response.status} {body[:200]!r}")
    return body


def metered(lab: Lab, server: Server, work: Callable[[], tuple[float, float]]) -> Trial:
    """`work` returns how many units it did, and in how many seconds."""
    cpu_before, meter = server.child.cpu_seconds(), BusyMeter(lab.load_core)
    units, seconds = work()
    trial = Trial(units / seconds, 1e6 * (server.child.cpu_seconds() - cpu_before) / units, meter.share())
    server.child.settle()
    return trial


def wrk(lab: Lab, server: Server, request: Request, seconds: int) -> Trial:
    """Fails unless the route gives the right answer, and wrk then sees no error, time-out or error status."""
    fetch(server, request)
    summary: dict[str, float] = {}
    with tempfile.NamedTemporaryFile() as body:
        body.write(request.body or b"")
        body.flush()
        headers = [word for name, value in request.headers.items() for word in ("-H", f"{name}: {value}")]
        command: Command = ["wrk", "-t1", "-c", request.connections, "-d", seconds, "--timeout", 30, *headers,
                            "-s", SCRIPT, server.url(request.path), "--", request.depth,
                            *([] if request.body is None else [body.name])]

        def work() -> tuple[float, float]:
            summary.update(json.loads(output_of(command, [lab.load_core]).splitlines()[-1]))
            if summary["errors"] or not summary["responses"]:
                raise Failure(f"{server.name} failed under load on {request.path}: {summary}")
            return summary["responses"], summary["seconds"]

        trial = metered(lab, server, work)
    trial.p99_ms = summary["p99_ms"]
    return trial


def medians_of(trials: list[Trial]) -> Trial:
    return Trial(*(statistics.median(column) for column in zip(*map(astuple, trials))))


def ratio_of(ours: list[Trial], theirs: list[Trial]) -> float:
    """Round by round: a machine's speed can change in steps, and two medians may straddle one."""
    return statistics.median(our.per_second / their.per_second for our, their in zip(ours, theirs))


def in_turn(rounds: int, work: str, servers: Sequence[Server], measure: Callable[[Server], Trial],
            samples: dict[str, list[float]]) -> dict[str, list[Trial]]:
    """Each server's trials. Taking turns spreads any drift of the machine over all of them."""
    trials: dict[str, list[Trial]] = {server.name: [] for server in servers}
    for _ in range(rounds):
        for server in servers:
            trials[server.name].append(measure(server))
    for name, taken in trials.items():
        samples[f"{work}: {name}"] = [trial.per_second for trial in taken]
        progress(f"{work}: {name} " + " ".join(f"{trial.per_second:,.0f}" for trial in taken))
    return trials
