"""The eleventh user's stall, and its fix, on each server that has a pool."""

import json

from .lab import Lab
from .load import Request, fetch
from .process import Command, output_of, progress
from .table import Table


def measure(lab: Lab) -> list[Table]:
    """Also keeps what loadgen printed, as build/bench/stall-SERVER-ROUTE.txt."""
    table = Table("loadgen stall, pool of 10", ["Server", "Route", "Verdict", "Cap", "Scope", "Recovers"])
    for name in lab.contenders("Go", "Java"):
        with lab.serve(name) as server:
            fetch(server, Request("/db", r"item \d+"))
            for route in ("events", "events-safe"):
                progress(f"stall on {name} /{route}")
                saved = lab.build / "bench" / f"stall-{name}-{route}.json"
                command: Command = [lab.program("eleventh-loadgen"), "stall", server.url(f"/{route}"),
                                    "--control", "/health", "--database", lab.database, "--json", saved]
                saved.with_suffix(".txt").write_text(output_of(command, [lab.load_core], statuses=(0, 1)))
                report = json.loads(saved.read_text())
                recovers = {True: "yes", False: "no", None: None}[report["recovers"]]
                table.add(name, f"/{route}", report["verdict"], report["cap"], report["scope"], recovers)
    return [table]
