"""Measures the runtime's caps, and its speed and memory beside Go, Java and nginx.

Run it as ./run bench, on an otherwise idle machine with at least two cores. Tables go to standard output as
Markdown, and progress to standard error.
"""

import argparse
import dataclasses
import json
import pathlib
import subprocess
import sys
import time
from collections.abc import Callable

from runner import caps, generators, limits, memory, overload, peers, plots, stall, threads, tools, wide
from runner.lab import Lab
from runner.process import Failure
from runner.table import Table

SECTIONS: dict[str, Callable[[Lab], list[Table]]] = {
    "peers": peers.measure,
    "threads": threads.measure,
    "memory": memory.measure,
    "overload": overload.measure,
    "caps": caps.measure,
    "limits": limits.measure,
    "wide": wide.measure,
    "stall": stall.measure,
    "queue": tools.measure_queue,
    "loadgen": tools.measure_loadgen,
    "suite": tools.measure_suite,
    "generators": generators.measure,
}

EXAMPLES = """examples:
  ./run bench --quick                  every section, briefly
  ./run bench peers --only plaintext   some rows of one section
  ./run bench caps --plots docs/images
"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__, epilog=EXAMPLES,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=pathlib.Path, help="the build folder; ./run passes it")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS) + "; default: all")
    parser.add_argument("--quick", action="store_true", help="one short round: a check, not figures to quote")
    parser.add_argument("--only", default="", metavar="REGEX", help="peers, wide: rows whose name matches")
    parser.add_argument("--without", action="append", default=[], choices=["Go", "Java", "nginx"],
                        help="skip a peer; repeatable")
    parser.add_argument("--json", type=pathlib.Path, metavar="FILE",
                        help="the tables and their samples; default: build/bench/results.json")
    parser.add_argument("--plots", type=pathlib.Path, metavar="FOLDER", help="default: build/bench")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"no section is called {unknown[0]}; choose from {', '.join(SECTIONS)}")
    return options


def run(options: argparse.Namespace) -> int:
    output = options.build / "bench"
    results: dict[str, list[Table]] = {}
    failures: dict[str, str] = {}
    with Lab(options.build.resolve(), options.quick, options.only, options.without) as lab:
        for name in options.sections or SECTIONS:
            began = time.monotonic()
            try:
                results[name] = SECTIONS[name](lab)
            except (Failure, OSError, subprocess.TimeoutExpired) as error:
                failures[name] = str(error)
                print(f"{name} failed: {error}", file=sys.stderr)
                continue
            print(f"## {name} ({time.monotonic() - began:.0f} s)\n")
            for table in results[name]:
                print(table.markdown(), flush=True)
        machine = lab.describe()
    for name, version in machine.items():
        print(f"- {name}: {version}")
    sections = {name: [dataclasses.asdict(table) for table in tables] for name, tables in results.items()}
    report = {"format": 1, "quick": options.quick, "machine": machine, "sections": sections,
              "failed": failures}
    (options.json or output / "results.json").write_text(json.dumps(report, indent=1) + "\n")
    plots.draw(results, options.plots or output)
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(run(parse_arguments()))
    except Failure as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
