"""The files that users keep: known failures and saved cases."""

import json
import unittest

from harness import PYTHON, QUICK, REFERENCE, ROOT, InScratchFolder, mutant


class Files(InScratchFolder):
    def test_known_failures_are_written_read_and_go_stale(self):
        run = ["--rule", "HOOK-*", *QUICK, "--"]
        faulty = mutant("before-hooks-inside-out")
        self.write("known", "# Until the next release:\nPOOL-8 # ours\n\nHOOK-1\n")
        self.suite("--write-known-failures", "known", *run, *faulty, status=1)
        self.assertRegex((self.folder / "known").read_text(),
                         r"^.*format 1\n# Until the next release:\nPOOL-8 # ours\n\nHOOK-2:order .*\n$")
        report = self.report("--known-failures", "known", *run, *faulty, status=0)
        self.assertEqual(report["HOOK-2"]["verdict"], "known_failure")
        self.assertTrue(self.report("--known-failures", "known", *run, *PYTHON, status=1)["HOOK-2"]["stale"])

    def test_a_known_symptom_hides_no_other_and_a_bare_id_hides_all(self):
        run = ["--rule", "HOOK-2", *QUICK, "--", *mutant("patch-skips-the-guards")]
        report = self.report("--known-failures", self.write("known", "HOOK-2:order\n"), *run, status=1)
        self.assertEqual(report["HOOK-2"]["counterexample"]["symptom"], "skipped")
        for entries in ["HOOK-2\n", "hook-2 : Order\nHOOK-2:skipped # both\n"]:
            self.suite("--known-failures", self.write("known", entries), *run, status=0)

    def test_a_saved_case_as_people_save_it(self):
        saved = (ROOT / "fixtures/cases/before-hooks-inside-out.json").read_text().replace("b5", "größe☃")
        spread = json.dumps(json.loads(saved), indent=1, ensure_ascii=False)

        def finding(text):
            run = ["--replay", self.write("case", text), "--", *mutant("before-hooks-inside-out")]
            return self.report(*run, status=1)["HOOK-2"]["counterexample"]

        clean = finding(saved)
        self.assertIn("größe☃", clean["message"])
        self.assertEqual(finding("\ufeff" + spread.replace("\n", "\r\n\r\n") + "\r\n"), clean)

    def test_known_failures_as_people_save_them(self):
        heading = "# eleventh known failures, format 1 (Zoë)"
        self.write("known", f"\ufeff{heading}\r\n# naïve ☃\r\n\r\n  hook-2\t# größer\r\n")
        report = self.report("--known-failures", "known", "--write-known-failures", "known",
                             "--rule", "HOOK-2", *QUICK, "--", *mutant("before-hooks-inside-out"), status=0)
        self.assertEqual(report["HOOK-2"]["verdict"], "known_failure")
        self.assertEqual((self.folder / "known").read_bytes().decode(),
                         f"{heading}\n# naïve ☃\n\n  hook-2\t# größer\n")

    def test_bad_files_name_their_fault(self):
        case = '{"format":1,"rule":"HOOK-2","property":"lifecycle","case":%s}'
        for option, content, cause in [("--known-failures", "HOOK-1\nHOOK-22\n", 'file:2: "HOOK-22"'),
                                       ("--known-failures", "HOOK-1".encode("utf-16"), "UTF-8"),
                                       ("--known-failures", "# eleventh known failures, format 2", "1 only"),
                                       ("--known-failures", "\n" * (5 << 20), "4 MiB"),
                                       ("--replay", "{", "not a saved case"),
                                       ("--replay", '{"format":2}', "`format` 1"),
                                       ("--replay", case.replace("HOOK-2", "HOOK-0") % "{}", '"HOOK-0"'),
                                       ("--replay", case.replace("lifecycle", "life") % "{}", '"life"'),
                                       ("--replay", case % '{"app":{},"requests":[{"to":"x"}]}', "no route")]:
            done = self.suite(option, self.write("file", content), "--", *REFERENCE, status=2)
            self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    unittest.main()
