"""Judges real frameworks and pools, and writes docs/frameworks.md and docs/frameworks.html."""

import argparse
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import manual_page
from highlights import HIGHLIGHTS
from judge import DIFFERING, Report, judge
from subjects import ROOT, STARTERS, SUBJECTS, Subject
from toolchains import Failure, Toolchains, progress

NAMES = [*(subject.key for subject in SUBJECTS + STARTERS), "reference"]
PROFILES = "core,pool,sse,shutdown"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./run matrix", description=__doc__,
        epilog="Toolchains and reports are kept in build/matrix. Delete it to get the newest versions.")
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--only", nargs="*", choices=NAMES, default=NAMES, metavar="NAME",
                        help=f"judge these, and keep the last reports of the rest: {', '.join(NAMES)}")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--cases", type=int, default=300, help="for each property; default: %(default)s")
    parser.add_argument("--time-scale", default="1", help="as the suite's, for a slow or busy machine")
    parser.add_argument("--jobs", type=int, default=2, help="subjects at once; default: %(default)s")
    return parser.parse_args()


class Matrix:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.programs: Path = arguments.build.resolve() / "bin"
        self.suite = self.programs / "eleventh-conformance"
        self.tools = Toolchains(self.programs.parent / "matrix")

    def report_file(self, name: str) -> Path:
        return self.tools.folder / "reports" / f"{name}.json"

    def judge(self, name: str) -> None:
        subject = next((each for each in STARTERS + SUBJECTS if each.key == name), None)
        folder, adapter = (subject.build(self.tools, self.suite) if subject else
                           (self.tools.folder, [str(self.programs / "eleventh-reference"), "adapter"]))
        suite = [str(self.suite), "--rule", PROFILES, "--jobs", "2", "--seed", str(self.arguments.seed),
                 "--cases", str(self.arguments.cases), "--time-scale", self.arguments.time_scale]
        report = judge(self.tools, suite, folder, adapter, self.report_file(name))
        progress(f"{name}: {len(report.with_verdict(*DIFFERING))} rules differ, "
                 f"{len(report.with_verdict('inconclusive'))} unclear, {report.content['seconds']:.0f} s")

    def judge_all(self) -> None:
        self.tools.install()
        with ThreadPoolExecutor(self.arguments.jobs) as pool:
            runs = {name: pool.submit(self.judge, name) for name in self.arguments.only}
        if failed := {name: run.exception() for name, run in runs.items() if run.exception()}:
            causes = "".join(f"\n{name}: {cause}" for name, cause in failed.items())
            raise Failure(f"try these again with --only {' '.join(failed)}{causes}")
        for name in "reference", *(starter.key for starter in STARTERS):
            report = Report.read(self.report_file(name))
            if rules := report.with_verdict(*DIFFERING, "inconclusive"):
                raise Failure(f"{name} should keep every rule, but see {', '.join(rules)} in {report.file}")

    def publish(self) -> None:
        reference = Report.read(self.report_file("reference"))
        reports: dict[Subject, Report] = {each: Report.read(self.report_file(each.key)) for each in SUBJECTS}
        with self.tools.database(self.programs.parent / "tests/throwaway_postgres"):
            shown = [highlight.demonstrate(self.tools, reports) for highlight in HIGHLIGHTS]
        method = manual_page.method(self.arguments.cases, self.tools.versions)
        mappings = {report.name: subject.mapping for subject, report in reports.items()}
        notes = self.tools.folder / "notes.json"
        notes.write_text(json.dumps({
            "title": manual_page.TITLE, "introduction": [manual_page.INTRODUCTION], "method": method,
            "highlights": [asdict(each) for each in shown], "subjects": mappings}))
        columns = [reference, *reports.values()]
        self.tools.run(self.suite, "--compare", *(report.file for report in columns), "--notes", notes,
                       "--html", ROOT / "docs/frameworks.html")
        page = manual_page.render(columns, self.tools.run(self.suite, "--list"), shown, mappings, method)
        (ROOT / "docs/frameworks.md").write_text(page)
        progress("wrote docs/frameworks.md and docs/frameworks.html")


if __name__ == "__main__":
    try:
        matrix = Matrix(parse_arguments())
        matrix.judge_all()
        matrix.publish()
    except Failure as failure:
        sys.exit(f"./run matrix: {failure}")
