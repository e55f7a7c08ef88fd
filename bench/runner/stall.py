"""The eleventh user's stall, and its fix, on each server that has a pool."""

from .lab import Lab
from .load import Request, fetch
from .process import progress
from .table import Table


def measure(lab: Lab) -> list[Table]:
    table = Table("loadgen stall, pool of 10", ["Server", "Route", "Verdict", "Cap", "Scope", "Recovers"])
    for name in lab.contenders("Go", "Java"):
        with lab.serve(name) as server:
            fetch(server, Request("/db", r"item \d+"))
            for path in ("/events", "/events-safe"):
                progress(f"stall on {name} {path}")
                report = lab.loadgen("stall", server.url(path), "--control", "/health")
                recovers = {True: "yes", False: "no", None: None}[report["recovers"]]
                table.add(name, path, report["verdict"], report["cap"], report["scope"], recovers)
    return [table]
