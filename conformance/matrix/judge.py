"""Runs the suite on one subject, and reads its report."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolchains import Failure, Toolchains

DIFFERING = ("fail", "warn")


@dataclass(frozen=True)
class Report:
    file: Path
    content: dict[str, Any]

    @staticmethod
    def read(file: Path) -> "Report":
        """Refuses that of a run which ended early."""
        if not file.exists():
            raise Failure(f"there is no {file}; judge {file.stem} too")
        content = json.loads(file.read_text())
        if "abort" in content:
            raise Failure(f"{content['abort']['reason']}; see {file.with_suffix('.txt')}")
        return Report(file, content)

    @property
    def name(self) -> str:
        return str(self.content["subject"])

    @property
    def rules(self) -> dict[str, Any]:
        return {rule["id"]: rule for rule in self.content["rules"]}

    def with_verdict(self, *verdicts: str) -> list[str]:
        return [name for name, rule in self.rules.items() if rule["verdict"] in verdicts]


def judge(tools: Toolchains, suite: list[str], folder: Path, adapter: list[str], file: Path) -> Report:
    """`suite` is the program with its options. The text report is left beside `file`."""
    file.parent.mkdir(exist_ok=True)
    file.unlink(missing_ok=True)
    with file.with_suffix(".txt").open("w") as text:
        subprocess.run([*suite, "--json", file, "--", *adapter], cwd=folder, env=tools.environment,
                       stdout=text, stderr=text)
    return Report.read(file)
