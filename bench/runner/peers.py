"""Throughput beside Go, Java and nginx."""

import contextlib
import re
from dataclasses import dataclass

from .lab import BARE, OURS, Lab, Server
from .load import Request, in_turn, medians_of, ratio_of, wrk
from .process import progress
from .table import Table, Target, targets_table

JVM_WARM_UP_SECONDS = 25


@dataclass
class Work:
    name: str
    request: Request
    targets: dict[str, Target]  # Our throughput, as a multiple of each peer's.
    seconds: int = 1
    rounds: int = 9
    p99_ms: Target | None = None
    database_floats: bool = False

    def suits(self, server: Server) -> bool:
        if server.name == BARE:
            return BARE in self.targets
        return server.name != "nginx" or self.request is not DB


DB = Request("/db", r"item \d+")
DB_TARGETS = {"Go": Target(1.7, 2), "Java": Target(3, 3)}
DB_IN_BEST_PLACEMENT = Target(2, 2.5)
WORKS = [
    Work("/plaintext", Request("/plaintext", "Hello, World!"),
         {"nginx": Target(1, 1.2), BARE: Target(0.9, 0.9), "Java": Target(2, 2)}, rounds=21),
    Work("/plaintext, pipelined 16 deep", Request("/plaintext", "Hello, World!", depth=16),
         {"Go": Target(8, 13.5)}),
    Work("/db, PostgreSQL on either core", DB, DB_TARGETS, database_floats=True),
    Work("/db, PostgreSQL on wrk's core", DB, DB_TARGETS),
    Work("/sleep?ms=100, 10,000 connections", Request("/sleep?ms=100", "slept", connections=10_000),
         {"Go": Target(2.2, 2.2)}, seconds=5, rounds=5, p99_ms=Target(250, 250, less_is_better=True)),
]


def warm_up(lab: Lab, server: Server, works: list[Work]) -> None:
    progress(f"warming {server.name} up")
    jvm_share = -(-JVM_WARM_UP_SECONDS // len(works))
    for work in works:
        if work.suits(server):
            wrk(lab, server, work.request, 1 if server.name != "Java" else 2 if lab.quick else jvm_share)


def measure(lab: Lab) -> list[Table]:
    works = [work for work in WORKS if re.search(lab.only, work.name, re.IGNORECASE)]
    if not works:
        return []
    rates = Table("Throughput", ["Work", "Server", "Requests/s", "p99 ms", "Server CPU µs each",
                                 "Load core busy %"])
    verdicts = targets_table()
    best_db: dict[str, float] = {}
    with contextlib.ExitStack() as stack:
        # The closest rivals run right before and after ours.
        names = [BARE, *lab.contenders("nginx", "Go", "Java")]
        servers = [stack.enter_context(lab.serve(name)) for name in names]
        for server in servers:
            warm_up(lab, server, works)
        for work in works:
            rounds, seconds = (1, min(work.seconds, 2)) if lab.quick else (work.rounds, work.seconds)
            with lab.database_on(lab.both_cores if work.database_floats else [lab.load_core]):
                trials = in_turn(rounds, work.name, list(filter(work.suits, servers)),
                                 lambda server: wrk(lab, server, work.request, seconds), rates.samples)
            medians = {name: medians_of(trials[name]) for name in (OURS, *trials)}
            for name, trial in medians.items():
                # wrk times a pipelined batch as a whole, and then its percentiles mean nothing.
                p99_ms = trial.p99_ms if work.request.depth == 1 else None
                if work.request is DB:
                    best_db[name] = max(best_db.get(name, 0), trial.per_second)
                rates.add(work.name, name, trial.per_second, p99_ms, trial.cpu_us,
                          round(100 * trial.load_busy))
            for peer, target in work.targets.items():
                ratio = ratio_of(trials[OURS], trials[peer]) if peer in trials else None
                verdicts.add(work.name, f"times {peer}", *target.cells(ratio))
            if work.p99_ms:
                verdicts.add(work.name, "p99 ms", *work.p99_ms.cells(medians[OURS].p99_ms))
    if "Go" in best_db:
        verdicts.add("/db, each server in its best placement", "times Go",
                     *DB_IN_BEST_PLACEMENT.cells(best_db[OURS] / best_db["Go"]))
    return [verdicts, rates]
