"""Runs clang-tidy on the C++ sources among the paths on standard input.

It takes them in the units of the unity build, as one of those costs little more than one source alone. Some
checks see only the main file, so the sources' text is pasted into the unit; configuring restores it.
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

COMMAND = ["clang-tidy-22", "--quiet", "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-error"]


def sources_of(unit: Path) -> list[Path]:
    named = re.findall(r'^#(?:include|line 1) "(/.*)"$', unit.read_text(), re.MULTILINE)
    return [Path(path).resolve() for path in named]


def paste_sources(unit: Path) -> list[str]:
    """Returns where each line is from. An #include that an earlier source has too is no duplicate."""
    lines: list[tuple[str, str]] = []
    included: set[str] = set()
    for source in sources_of(unit):
        own = source.read_text().splitlines()
        for number, line in enumerate([f'#line 1 "{source}"', *own]):
            lines.append((f"{source}:{number}", "" if line in included else line))
        included.update(line for line in own if line.startswith("#include "))
    unit.write_text("".join(f"{line}\n" for _, line in lines))
    return [origin for origin, _ in lines]


def passes(build: Path, file: Path) -> bool:
    origins = paste_sources(file) if file.parent.name == "Unity" else []
    run = subprocess.run([*COMMAND, "-p", build, file], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                         text=True, errors="replace")
    findings = run.stdout
    if origins:
        findings = re.sub(re.escape(str(file)) + r":(\d+)", lambda at: origins[int(at[1]) - 1], findings)
    print(findings, end="", flush=True)
    return run.returncode == 0


def files_to_check(build: Path, sources: set[Path]) -> list[Path]:
    compiled = [Path(each["file"]) for each in json.loads((build / "compile_commands.json").read_text())]
    units = [file for file in compiled if file.parent.name == "Unity" and sources & set(sources_of(file))]
    return units + sorted(sources.difference(*map(sources_of, units)))


def main(build: Path) -> int:
    sources = {Path(path).resolve() for path in sys.stdin.read().splitlines() if path.endswith(".cpp")}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda file: passes(build, file), files_to_check(build, sources)))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
