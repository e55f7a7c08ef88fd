"""Starting a virtual thread and handing off to one, beside goroutines and the JDK."""

import json
import statistics

from .lab import OURS, Lab
from .process import Cores, output_of, progress
from .table import Table, Target, targets_table

# Our time, as a multiple of the faster peer's.
WORKS = {
    "start_and_finish": ("Start and finish a virtual thread", Target(0.7, 0.5, less_is_better=True)),
    "hand_off": ("Hand off between two virtual threads", Target(0.5, 0.3, less_is_better=True)),
}


def nanoseconds(lab: Lab, name: str, cores: Cores) -> dict[str, float]:
    seconds = 0.2 if lab.quick else 0.5
    if name != OURS:
        return dict(json.loads(output_of([*lab.peers(name)[name].threads, "threads", seconds], cores)))
    runs = lab.google_benchmark("threads_benchmark", cores, f"--benchmark_min_time={seconds}")
    return {run["name"].partition("/")[0]: run["real_time"] for run in runs}


def measure(lab: Lab) -> list[Table]:
    names = lab.contenders("Go", "Java")
    times = Table("Nanoseconds each", ["Work", "Cores", *names])
    verdicts = targets_table()
    for cores in ([lab.server_core], lab.both_cores):
        progress(f"threads on {len(cores)} core(s)")
        rounds = [{name: nanoseconds(lab, name, cores) for name in names} for _ in range(lab.rounds)]
        for key, (work, target) in WORKS.items():
            samples = {f"{work}, {len(cores)} core(s): {name}": [taken[name][key] for taken in rounds]
                       for name in names}
            times.samples.update(samples)
            ours, *others = [statistics.median(taken) for taken in samples.values()]
            times.add(work, len(cores), ours, *others)
            if len(cores) == 1:
                ratio = ours / min(others) if others else None
                verdicts.add(work, "times the faster peer", *target.cells(ratio))
    return [verdicts, times]
