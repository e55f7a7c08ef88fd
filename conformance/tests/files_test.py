"""The files that users keep: known failures and saved cases."""

import json
import unittest

from harness import PYTHON, QUICK, REFERENCE, ROOT, InScratchFolder, mutant


class Files(InScratchFolder):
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


if __name__ == "__main__":
    unittest.main()
