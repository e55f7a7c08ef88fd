"""How long the queue, loadgen's modes and the suite's profiles take, at their usual size and ten times it."""

import json
import time

from .lab import OURS, Lab
from .process import Command, output_of, progress
from .table import Table


def measure_queue(lab: Lab) -> list[Table]:
    table = Table("The queue, with an empty handler", ["Benchmark", "Messages/s"])
    progress(table.title)
    wanted = "backlog:20000/" if lab.quick else "."
    for run in lab.google_benchmark("queue_benchmark", lab.both_cores, f"--benchmark_filter={wanted}"):
        table.add(run["name"].partition("/iterations")[0], 1e9 / run["real_time"])
    return [table]


# Each command's route and flags. Neither `abort` nor `repeat` has a leak to find here.
LOADGEN_RUNS = [
    ("stall --mode hold", "/events"),
    ("stall --mode slow-read --probe /db", "/events"),
    ("stall --mode hold --max {most}", "/idle"),
    ("stall --mode abort --probe /db --max {most}", "/work?ms=1"),
    ("stall --mode repeat --probe /db --max {most}", "/db"),
    ("stall --mode burst --max {most}", "/sleep?ms=10"),
    ("sweep", "/work?ms=10"),
]


def measure_loadgen(lab: Lab) -> list[Table]:
    scales = (1,) if lab.quick else (1, 10)
    table = Table("loadgen against the reference", ["Command", "Route", "Pool", "Finding", "Seconds"])
    for template, path in LOADGEN_RUNS:
        for scale in scales:
            words = template.format(most=1024 * scale)
            progress(f"loadgen {words}")
            command, *flags = words.split()
            with lab.serve(OURS, "--pool-size", 10 * scale) as server:
                began = time.monotonic()
                report = lab.loadgen(command, server.url(path), *flags)
                seconds = time.monotonic() - began
            finding = f"cap {report['cap']}" if report["cap"] else report.get("verdict", "no cap")
            table.add(words, path, 10 * scale, finding, seconds)
    return [table]


def measure_suite(lab: Lab) -> list[Table]:
    table = Table("The suite's profiles against the reference",
                  ["Profile", "Cases", "Seconds", "Cases, asking for ten times", "Seconds"])
    suite = lab.program("eleventh-conformance")

    def run(profile: str, *flags: str | int) -> tuple[list[int], float]:
        """Each property's number of cases, and the time for all."""
        command: Command = [suite, "--rule", profile, *flags, "--seed", 1, "--json", "-",
                            "--database", lab.database, "--", lab.program("eleventh-reference"), "adapter"]
        report = json.loads(output_of(command, lab.both_cores))
        return [each["cases"] for each in report["properties"]], report["seconds"]

    rules = output_of([suite, "--list"], lab.both_cores).splitlines()
    for profile in dict.fromkeys(rule.split()[1] for rule in rules):
        progress(f"profile {profile}")
        usual, seconds = run(profile)
        more, longer = ([], None) if lab.quick else run(profile, "--cases", 10 * max(usual))
        table.add(profile, sum(usual), seconds, sum(more) or None, longer)
    return [table]
