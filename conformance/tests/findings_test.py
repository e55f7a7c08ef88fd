"""What becomes of a broken rule."""

import json
import re
import shlex
import unittest
from xml.etree import ElementTree

from harness import PYTHON, QUICK, REFERENCE, ROOT, InScratchFolder, mutant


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

    def test_a_replay_that_cannot_be_played_out_is_no_pass(self):
        self.write("case", '{"format":1,"rule":"POOL-6","property":"acquire-timeout","case":{"size":1}}')
        report = self.report("--replay", "case", "--", *mutant("pool-one-too-many"), status=3)
        self.assertEqual(report["POOL-6"]["verdict"], "inconclusive")

    def test_stages_that_overlap_are_no_fault_of_the_context(self):
        program = {"route": [{"op": "send"}], "after": [{"op": "remember"}]}
        case = {"size": 1, "commands": [{"arrive": 1, "program": program}]}

        def replay(rule, status):
            saved = {"format": 1, "rule": rule, "property": "threads-workload", "case": case}
            return self.report("--replay", self.write("case", json.dumps(saved)), "--",
                               *mutant("after-hooks-run-inside-the-send"), status=status)[rule]

        self.assertEqual(replay("HOOK-4", status=1)["counterexample"]["symptom"], "overlap")
        self.assertEqual(replay("CTX-2", status=0)["verdict"], "pass")

    def test_a_slow_subject_gets_every_case(self):
        run = ["--rule", "HOOK-6", "--seed", 1, "--cases", 60, "--"]
        quick, slow = (self.report(*run, *subject, status=0) for subject in (PYTHON, mutant("stutters")))
        self.assertEqual([each["cases"] for each in slow["properties"]], [60])
        self.assertEqual(slow["HOOK-6"]["cases"], quick["HOOK-6"]["cases"])

    def test_what_needs_an_absent_feature_is_unsupported(self):
        subject = mutant("has-no-close-tasks-or-on-complete")
        report = self.report("--rule", "core", *QUICK, "--", *subject, status=0)
        self.assertEqual({rule["id"] for rule in report["rules"] if rule["verdict"] != "pass"},
                         {"HOOK-5", "CLOSE-1", "CLOSE-2", "CLOSE-3"})
        self.assertEqual(report["HOOK-5"]["verdict"], "unsupported")

    def test_a_should_warns_unless_strict(self):
        run = ["--rule", "HOOK-6", *QUICK, "--", *mutant("after-hooks-as-a-stack")]
        self.assertEqual(self.report(*run, status=0)["HOOK-6"]["verdict"], "warn")
        self.assertEqual(self.report("--strict", *run, status=1)["HOOK-6"]["verdict"], "fail")

    def test_saved_cases_still_tell_their_mutant_from_the_reference(self):
        cases = sorted((ROOT / "fixtures/cases").glob("*.json"))
        self.assertTrue(cases)
        for case in cases:
            self.suite("--strict", "--replay", case, "--", *mutant(case.stem), status=1)
            self.suite("--strict", "--replay", case, "--", *REFERENCE, status=0)


if __name__ == "__main__":
    unittest.main()
