"""What virtual threads do not help."""

from .caps import load
from .lab import OURS, Lab
from .memory import parked_threads
from .process import progress
from .table import Table

PARKED = 10_000


def throughput(lab: Lab, title: str, prefix: str, columns: dict[str, str]) -> Table:
    progress(title)
    by_threads: dict[int, dict[str, float]] = {}
    for run in lab.google_benchmark("caps_benchmark", lab.both_cores, f"--benchmark_filter=^{prefix}"):
        kind = run["name"].partition("/")[0].removeprefix(prefix)
        by_threads.setdefault(int(run["users"]), {})[kind] = run["items_per_second"]
    return Table(title, ["Threads", *columns.values()],
                 [[threads, *(rates[kind] for kind in columns)] for threads, rates in by_threads.items()])


def latency(lab: Lab) -> Table:
    table = Table("One user's mean latency, in ms", ["Threads", "/plaintext", "/db", "/sleep?ms=10"])
    progress(table.title)
    for kind in ("virtual", "platform"):
        with lab.serve(OURS, "--threads", kind) as server:
            table.add(kind, *(load(lab, server, path, 1, warm_up_ms=200)[1] for path in table.columns[1:]))
    return table


def footprint(lab: Lab) -> Table:
    table = Table(f"KB for each of {PARKED:,} parked threads",
                  ["KiB in use", "On its stack", "In a thread-local"])
    progress(table.title)

    def kilobytes_each(stack_kib: int, local_kib: int) -> float:
        idle, peak, _ = parked_threads(lab, [lab.program("parked_threads"), PARKED, stack_kib, local_kib])
        return (peak - idle) / PARKED / 1e3

    for kib in (0, 4, 16, 64, 192):
        table.add(kib, kilobytes_each(kib, 0), kilobytes_each(0, kib))
    return table


def measure(lab: Lab) -> list[Table]:
    return [throughput(lab, "CPU-bound tasks a second, on two cores", "compute_",
                       {"virtual": "Virtual", "platform": "Platform"}),
            throughput(lab, "Blocking calls of 10 ms a second, on two carriers", "block_",
                       {"parked": "Parked", "pinned": "Pinned", "offloaded": "Through offload()"}),
            latency(lab), footprint(lab)]
