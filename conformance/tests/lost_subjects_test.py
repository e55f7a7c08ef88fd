"""Adapters that crash, fall silent or break the protocol."""

import os
import re
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path
from xml.etree import ElementTree

from harness import PYTHON, SUITE, InScratchFolder

# A sanitizer's shadow memory would count against the cap.
CAPPED = () if b"san_init" in Path(SUITE).read_bytes() else ("prlimit", f"--data={512 << 20}", "--cpu=20")


def broken(fault):
    return [sys.executable, str(Path(__file__).with_name("broken_adapter.py")), fault]


def has_gone(pid):
    for _ in range(1000):
        try:
            if Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z":
                return True
        except OSError:
            return True
        time.sleep(0.01)
    return False


class LostSubjects(InScratchFolder):
    def test_one_that_never_starts(self):
        for command, cause in [(["no-such-program"], "no-such-program"),
                               (["sh", "-c", "echo why >&2; exit 5"], "why"),
                               (["echo", '{"protocol":2,"port":1,"profiles":["core"]}'], "`protocol` 1")]:
            self.assertIn(cause, self.suite("--", *command, status=3).stdout)
        self.assertIn("did not announce", self.suite("--time-scale", 0.02, "--", "yes", status=3).stdout)

    def test_one_that_fails_midway(self):
        for fault, cause in {"crash": "no HTTP answer", "silence": "did not answer", "drip": "did not answer",
                             "flood": "8 MiB", "not-http": "no HTTP answer", "not-json": "not a JSON object",
                             "too-deep": "64 deep", "status": "status 500", "bad-event": "`done`",
                             "endless-trace": "50000 events", "heavy-trace": "32 MiB"}.items():
            with self.subTest(fault):
                scale = 0.3 if cause == "did not answer" else 3
                report = self.report("--seed", 1, "--time-scale", scale, "--", *broken(fault), status=3,
                                     through=CAPPED)
                self.assertIn(cause, report["abort"]["reason"])
                self.assertTrue(report["abort"]["in_flight"]["app"])
                self.assertEqual(report["properties"][0]["cases"], 4)
                self.assertNotIn("fail", [rule["verdict"] for rule in report["rules"]])
                self.assertTrue(has_gone(re.search(r"child (\d+)", str(report["abort"]["stderr"]))[1]))

    def test_a_rule_about_threads_is_not_judged_without_them(self):
        threadless = [sys.executable, Path(__file__).with_name("threadless_adapter.py")]
        for rule in ["CTX-3", "THREAD-4", "SSE-1"]:
            with self.subTest(rule):
                report = self.report("--seed", 1, "--rule", rule, "--", *threadless, status=3)
                self.assertIn("needs `thread`", report["abort"]["reason"])
                self.assertEqual(report[rule]["verdict"], "inconclusive")

    def test_its_text_stays_text_and_its_password_hidden(self):
        reports = ["--json", "r.json", "--junit", "r.xml", "--html", "r.html"]
        done = self.suite(*reports, "--", *broken("not-json"), status=3)
        files = [(self.folder / name).read_text() for name in ["r.html", "r.xml", "r.json"]]
        for output in [done.stdout, *files]:
            self.assertIn("alert(1)", output)
            self.assertNotRegex(output, "hunter|\x1b|u001b")
        self.assertNotIn("<script", files[0])
        self.assertIn("<script>", ElementTree.fromstring(files[1]).find(".//error").text)

    def test_ctrl_c_reports_and_stops_the_subject(self):
        os.mkfifo(self.folder / "started")
        subject = ["sh", "-c", 'echo $$ > started; exec "$@"', "sh", *PYTHON]
        with subprocess.Popen([SUITE, "--", *subject], cwd=self.folder, stdout=subprocess.PIPE) as suite:
            pid = (self.folder / "started").read_text().strip()
            suite.send_signal(signal.SIGINT)
            self.assertIn(b"interrupted", suite.stdout.read())
        self.assertEqual(suite.returncode, 3)
        self.assertTrue(has_gone(pid))


if __name__ == "__main__":
    unittest.main()
