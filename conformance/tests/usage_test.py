"""The command line, and what it prints where."""

import json
import os
import pty
import subprocess
import unittest

from harness import PYTHON, QUICK, REFERENCE, ROOT, SUITE, InScratchFolder, mutant


class Usage(InScratchFolder):
    def test_help_and_version(self):
        self.assertRegex(self.suite("--help", status=0).stdout, r"Examples:\s+eleventh-conformance --")
        self.assertRegex(self.suite("--version", status=0).stdout, r"^eleventh-conformance \d")

    def test_wrong_usage_names_its_cause(self):
        for arguments, cause in [([], "after --"), (["true"], "after --"),
                                 (["--rule", "HOOK-99", "--", "true"], "HOOK-99"),
                                 (["--rule", "sse", "--exclude", "SSE-*", "--", "true"], "no rule"),
                                 (["--cases", "0", "--", "true"], "--cases"),
                                 (["--cases", "lifecycle=", "--", "true"], "GLOB=N"),
                                 (["--cases", "life=3", "--", "true"], '"life"'),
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

    def test_a_property_may_have_its_own_number_of_cases(self):
        report = self.report("--rule", "HOOK-1", "--cases", "20,targ*=3", "--", *REFERENCE, status=0)
        self.assertEqual({each["name"]: each["cases"] for each in report["properties"]},
                         {"lifecycle": 20, "targets": 3})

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
                report = self.report("--rule", "HOOK-2,THREAD-2,STOP-3", "--seed", 1, "--cases", 40,
                                     "--attach", url, status=0)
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

    def test_a_pipe_that_is_closed_early_changes_no_exit_status(self):
        run = ["--rule", "HOOK-2", *QUICK]
        faulty = ["--save-dir", self.write("a-file", ""), "--", *mutant("before-hooks-inside-out")]
        for arguments, status in [(["--help"], 0), (["--list"], 0), (["--rule", "none", "--", "true"], 2),
                                  ([*run, "--json", "-", "--", *REFERENCE], 0),
                                  ([*run, "--junit", "r.xml", *faulty], 1)]:
            reader, writer = os.pipe()
            os.close(reader)
            with self.subTest(arguments), open(writer) as pipe:
                done = subprocess.run([SUITE, *arguments], cwd=self.folder, stdout=pipe, stderr=pipe)
                self.assertEqual(done.returncode, status)
        self.assertIn("<failure", (self.folder / "r.xml").read_text())

    def test_a_report_that_cannot_be_written_is_an_error(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run([SUITE, "--rule", "HOOK-1", *QUICK, "--json", "-", "--", *REFERENCE],
                                  stdout=full, stderr=subprocess.PIPE, text=True)
        self.assertEqual(done.returncode, 2)
        self.assertIn("cannot write to standard output", done.stderr)


if __name__ == "__main__":
    unittest.main()
