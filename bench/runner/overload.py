"""More requests than the pool can serve, from clients that give up."""

import http.client
import time

from .lab import OURS, Lab, Server
from .load import Request, fetch
from .process import progress
from .table import Table, Target, targets_table

WORK = "/work?ms=50"
CAPACITY = 200  # Requests a second: a pool of 10, held for 50 ms.
LONGEST_RECOVERY_SECONDS = 10


def seconds_to_serve(server: Server) -> float | None:
    """None if it has not recovered in time, or refuses."""
    began = time.monotonic()
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=LONGEST_RECOVERY_SECONDS)
    try:
        connection.request("GET", WORK)
        return time.monotonic() - began if connection.getresponse().status == 200 else None
    except TimeoutError:
        return None
    finally:
        connection.close()


def measure(lab: Lab) -> list[Table]:
    seconds = 3 if lab.quick else 10
    table = Table(f"{WORK} on a pool of 10, for {seconds} s, with clients that give up after 1 s",
                  ["Times capacity", "Server", "Successes/s", "In the worst second", "Next request, s"])
    verdicts = targets_table()
    for factor in (3, 10):
        for name in lab.contenders("Go", "Java"):
            progress(f"{factor} times the capacity of {name}")
            with lab.serve(name) as server:
                fetch(server, Request(WORK, "worked"))
                # Opens the pool's connections.
                lab.loadgen("run", server.url(WORK), "--connections", 10, "--duration", "1s")
                report = lab.loadgen("run", server.url(WORK), "--rate", factor * CAPACITY, "--timeout", "1s",
                                     "--duration", f"{seconds}s")
                recovery = seconds_to_serve(server)
            each_second = [second["ok"] for second in report["series"][:seconds]]
            successes = sum(each_second) / seconds
            table.add(factor, name, successes, min(each_second),
                      f"over {LONGEST_RECOVERY_SECONDS}" if recovery is None else recovery)
            if name == OURS:
                work = f"{factor} times the pool's capacity"
                verdicts.add(work, "% of capacity served", *Target(90, 90).cells(100 * successes / CAPACITY))
                verdicts.add(work, "next request, s", *Target(1, 1, less_is_better=True).cells(
                    LONGEST_RECOVERY_SECONDS if recovery is None else recovery))
    return [verdicts, table]
