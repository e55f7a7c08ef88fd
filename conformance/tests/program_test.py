"""eleventh-conformance as its users run it. usage: program_test.py BIN [TEST...]"""

import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from xml.etree import ElementTree

BIN = Path(sys.argv.pop(1)).resolve()
ROOT = Path(__file__).resolve().parents[2]
SUITE = str(BIN / "eleventh-conformance")
REFERENCE = [str(BIN / "eleventh-reference"), "adapter"]
PYTHON = [sys.executable, str(ROOT / "fixtures/python/main.py"), "adapter"]
QUICK = ["--seed", "1", "--cases", "300"]


def mutant(name):
    return [sys.executable, str(ROOT / "fixtures/mutants/mutant.py"), name]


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


class InScratchFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="with spaces ")))

    def suite(self, *arguments, status):
        done = subprocess.run([SUITE, *map(str, arguments)], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def report(self, *arguments, status):
        report = json.loads(self.suite("--json", "-", *arguments, status=status).stdout)
        self.assertEqual(report["format"], 1)
        return {**report, **{rule["id"]: rule for rule in report["rules"]}}

    def write(self, name, content):
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name


class Usage(InScratchFolder):
    def test_help_and_version(self):
        self.assertIn("Examples:", self.suite("--help", status=0).stdout)
        self.assertRegex(self.suite("--version", status=0).stdout, r"^eleventh-conformance \d")

    def test_wrong_usage_names_its_cause(self):
        for arguments, cause in [([], "after --"), (["true"], "after --"),
                                 (["--rule", "HOOK-99", "--", "true"], "HOOK-99"),
                                 (["--rule", "sse", "--exclude", "SSE-*", "--", "true"], "no rule"),
                                 (["--cases", "0", "--", "true"], "--cases"),
                                 (["--attach", "127.0.0.1:1"], "http://HOST:PORT"),
                                 (["--database", "host=x", "--", "true"], "postgresql://"),
                                 (["--known-failures", "absent", "--", "true"], "absent")]:
            self.assertIn(cause, self.suite(*arguments, status=2).stderr)

    def test_the_rules_page_is_current(self):
        self.assertEqual(self.suite("--list-markdown", status=0).stdout, (ROOT / "docs/rules.md").read_text(),
                         "run: eleventh-conformance --list-markdown > docs/rules.md")

    def test_selection(self):
        report = self.report("--rule", "hook-[12],CLOSE-*", "--exclude", "CLOSE-2", *QUICK, "--", *REFERENCE,
                             status=0)
        self.assertEqual([rule["id"] for rule in report["rules"]], ["HOOK-1", "HOOK-2", "CLOSE-1", "CLOSE-3"])

    def test_a_seed_gives_the_same_cases(self):
        def counts(seed):
            run = ["--rule", "HOOK-*", "--cases", 200, "--seed", seed, "--", *REFERENCE]
            report = self.report(*run, status=0)
            return [rule["cases"] for rule in report["rules"]]

        self.assertEqual(counts(5), counts(5))
        self.assertNotEqual(counts(5), counts(6))

    def test_a_rule_that_no_case_exercised_is_no_pass(self):
        report = self.report("--rule", "core", "--seed", 1, "--cases", 1, "--", *REFERENCE, status=3)
        unexercised = {rule["verdict"] for rule in report["rules"] if rule["cases"] == 0}
        self.assertEqual(unexercised, {"inconclusive"})

    def test_attach(self):
        with subprocess.Popen(PYTHON, stdout=subprocess.PIPE) as subject:
            try:
                url = f"http://127.0.0.1:{json.loads(subject.stdout.readline())['port']}"
                report = self.report("--rule", "HOOK-2,THREAD-2,STOP-3", *QUICK, "--attach", url, status=0)
                self.assertIsNone(subject.poll())
            finally:
                subject.kill()
        self.assertEqual([rule["verdict"] for rule in report["rules"]], ["pass", "pass", "unsupported"])
        self.suite("--attach", url, status=3)

    def test_colour_only_on_a_terminal_that_wants_it(self):
        def on_terminal(no_color):
            reader, writer = pty.openpty()
            subprocess.run([SUITE, "--rule", "HOOK-1", *QUICK, "--", *REFERENCE], stdout=writer,
                           env={**os.environ, "NO_COLOR": no_color}, check=True)
            with open(reader, "rb", buffering=0) as screen, open(writer):
                return screen.read(4096)

        self.assertIn(b"\x1b[", on_terminal(""))
        self.assertNotIn(b"\x1b[", on_terminal("1"))
        self.assertNotIn("\x1b[", self.suite("--rule", "HOOK-1", *QUICK, "--", *REFERENCE, status=0).stdout)


class Findings(InScratchFolder):
    def test_a_failure_teaches_and_replays(self):
        text = self.suite("--rule", "HOOK-*", *QUICK, "--junit", "r.xml", "--html", "r.html", "--",
                          *mutant("before-hooks-inside-out"), status=1).stdout
        self.assertEqual(set(re.findall(r"HOOK-\d", text)), {"HOOK-2"})
        self.assertRegex(text, r"block /\w+ \{\n +\w+ .*\n")
        self.assertRegex(text, r"expected +\| observed")
        replay = shlex.split(re.search("Replay: (.*)", text)[1])
        self.suite(*replay[1:], status=1)
        self.suite("--replay", "conformance-failures/HOOK-2.json", "--", *PYTHON, status=0)

        junit = ElementTree.parse(self.folder / "r.xml")
        self.assertEqual([case.get("name") for case in junit.findall(".//testcase[failure]")], ["HOOK-2"])
        self.assertEqual(junit.find("testsuite").get("tests"), "8")
        html = (self.folder / "r.html").read_text()
        self.assertIn('<h2 id="HOOK-2">', html)
        self.assertNotRegex(html, "src=|<link|<script")

    def test_a_case_replays_for_a_rule_that_its_property_does_not_list(self):
        saved = (ROOT / "fixtures/cases/before-hooks-inside-out.json").read_text()
        self.write("case", saved.replace('"lifecycle"', '"executors"'))
        self.suite("--replay", "case", "--", *mutant("before-hooks-inside-out"), status=1)
        self.suite("--replay", "case", "--", *REFERENCE, status=0)

    def test_a_should_warns_unless_strict(self):
        run = ["--rule", "HOOK-6", *QUICK, "--", *mutant("after-hooks-as-a-stack")]
        self.assertEqual(self.report(*run, status=0)["HOOK-6"]["verdict"], "warn")
        self.assertEqual(self.report("--strict", *run, status=1)["HOOK-6"]["verdict"], "fail")

    def test_known_failures_are_written_read_and_go_stale(self):
        run = ["--rule", "HOOK-*", *QUICK, "--"]
        faulty = mutant("before-hooks-inside-out")
        self.write("known", "POOL-8 # ours\nHOOK-1\n")
        self.suite("--write-known-failures", "known", *run, *faulty, status=1)
        self.assertRegex((self.folder / "known").read_text(), r"format 1\nHOOK-2 .*\nPOOL-8 +# ours\n$")
        report = self.report("--known-failures", "known", *run, *faulty, status=0)
        self.assertEqual(report["HOOK-2"]["verdict"], "known_failure")
        self.assertTrue(self.report("--known-failures", "known", *run, *PYTHON, status=1)["HOOK-2"]["stale"])

    def test_files_as_people_save_them(self):
        saved = (ROOT / "fixtures/cases/before-hooks-inside-out.json").read_text()
        case = json.dumps(json.loads(saved), indent=1)
        self.write("case", "\ufeff" + case.replace("\n", "\r\n\r\n"))
        self.write("known", "\ufeff# naïve ☃\r\n\r\n  hook-2\t# größer\r\n")
        run = ["--replay", "case", "--", *mutant("before-hooks-inside-out")]
        self.suite(*run, status=1)
        self.suite("--known-failures", "known", *run, status=0)

    def test_bad_files_name_their_fault(self):
        case = '{"format":1,"rule":"HOOK-2","property":"lifecycle","case":%s}'
        for option, content, cause in [("--known-failures", "HOOK-1\nHOOK-22\n", 'file:2: "HOOK-22"'),
                                       ("--known-failures", "HOOK-1".encode("utf-16"), "UTF-8"),
                                       ("--known-failures", "# eleventh known failures, format 2", "1 only"),
                                       ("--known-failures", "\n" * (5 << 20), "4 MiB"),
                                       ("--replay", "{", "not a saved case"),
                                       ("--replay", '{"format":2}', "`format` 1"),
                                       ("--replay", case % '{"app":{},"requests":[{"to":"x"}]}', "no route")]:
            done = self.suite(option, self.write("file", content), "--", *REFERENCE, status=2)
            self.assertIn(cause, done.stderr)

    def test_saved_cases_still_tell_their_mutant_from_the_reference(self):
        cases = sorted((ROOT / "fixtures/cases").glob("*.json"))
        self.assertTrue(cases)
        for case in cases:
            self.suite("--strict", "--replay", case, "--", *mutant(case.stem), status=1)
            self.suite("--strict", "--replay", case, "--", *REFERENCE, status=0)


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
                             "endless-trace": "50000 events"}.items():
            with self.subTest(fault):
                scale = 0.3 if cause == "did not answer" else 3
                report = self.report("--seed", 1, "--time-scale", scale, "--", *broken(fault), status=3)
                self.assertIn(cause, report["abort"]["reason"])
                self.assertTrue(report["abort"]["in_flight"]["app"])
                self.assertEqual(report["properties"][0]["cases"], 4)
                self.assertNotIn("fail", [rule["verdict"] for rule in report["rules"]])
                self.assertTrue(has_gone(re.search(r"child (\d+)", str(report["abort"]["stderr"]))[1]))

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
