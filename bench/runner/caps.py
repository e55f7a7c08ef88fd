"""What each cap does, beside what Little's law predicts.

With `users` who each ask again at once, a cap of n and tasks that take S, min(n, users) tasks run at a time.
So throughput is min(n, users) / S, and each user waits users / throughput - S for a turn.
"""

from .lab import OURS, Lab, Server
from .load import Request, fetch
from .process import BusyMeter, Failure, progress
from .table import Table

COLUMNS = ["Cap", "n", "Users", "Tasks/s", "Predicted", "Cost %", "Wait ms", "Predicted wait", "Peak",
           "CPU busy %"]
IN_PROCESS = {"cap_manager": "VirtualThreadManager(n)", "cap_semaphore": "Semaphore(n)",
              "cap_queue": "Queue workers per type", "cap_scheduler": "Scheduler execute_threads"}
PLATFORM_THREADS = 200


def add_row(table: Table, name: str, cap: int | None, users: int, service_ms: float, per_second: float,
            wait_ms: float, peak: int, busy: float) -> None:
    running = min(cap or users, users)
    predicted = 1e3 * running / service_ms
    cost = 100 * (1 - per_second / predicted)
    table.add(name, cap, users, per_second, round(predicted), f"{cost:.1f}", wait_ms,
              round(service_ms * (users / running - 1)), peak, round(100 * busy))


def in_process(lab: Lab) -> Table:
    table = Table("Caps inside the process: tasks of 10 ms, two carriers", COLUMNS)
    progress("caps inside the process")
    wanted = "^cap_.*/(10|100)/" if lab.quick else "^cap_"
    rounds = [lab.google_benchmark("caps_benchmark", lab.both_cores, f"--benchmark_filter={wanted}")
              for _ in range(lab.rounds)]
    for runs in zip(*rounds):
        run = sorted(runs, key=lambda each: float(each["per_second"]))[len(runs) // 2]
        add_row(table, IN_PROCESS[run["name"].partition("/")[0]], int(run["cap"]), int(run["users"]),
                run["service_ms"], run["per_second"], run["wait_ms"], int(run["peak"]), run["cpu_busy"])
    return table


def load(lab: Lab, server: Server, path: str, users: int, warm_up_ms: int = 1000) -> tuple[float, float]:
    """Requests a second, and their mean latency in ms."""
    report = lab.loadgen("run", server.url(path), "-c", users, "--warmup", f"{warm_up_ms}ms",
                         "-d", "1s" if lab.quick else "2s")
    if report["failed"] or not report["ok"]:
        raise Failure(f"{path} failed under load: {report['errors']}")
    return report["ok_per_s"], report["latency_ms_by_outcome"]["ok"]["mean"]


def add_http_row(lab: Lab, table: Table, name: str, cap: int | None, users: int, route: str, service_ms: int,
                 *arguments: str | int) -> None:
    progress(f"{name}, n = {cap}, {users} users")
    with lab.serve(OURS, *arguments, wide=True) as server:
        meter = BusyMeter(lab.server_core)
        per_second, latency_ms = load(lab, server, f"{route}?ms={service_ms}", users)
        busy = meter.share()
        peak = int(fetch(server, Request("/peak", r"\d+")))
    add_row(table, name, cap, users, service_ms, per_second, latency_ms - service_ms, peak, busy)


def pool(lab: Lab) -> Table:
    table = Table("Pool size against users: a transaction of 10 ms, over HTTP", COLUMNS)
    for size in (10,) if lab.quick else (2, 10, 50):
        for users in (5, 20, 100):
            add_http_row(lab, table, "Pool size", size, users, "/work", 10, "--pool-size", size)
    return table


def thread_kinds(lab: Lab) -> Table:
    table = Table("Platform against virtual threads: a request that blocks 20 ms", COLUMNS)
    for name, cap in (("Platform threads", PLATFORM_THREADS), ("Virtual threads", None)):
        for users in (100, 800) if lab.quick else (100, 200, 400, 1600):
            add_http_row(lab, table, name, cap, users, "/sleep", 20, "--platform-threads", cap or 0)
    return table


def measure(lab: Lab) -> list[Table]:
    return [in_process(lab), pool(lab), thread_kinds(lab)]
