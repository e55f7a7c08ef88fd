"""Cases that are tried side by side. It needs no program but the suite."""

import unittest

from harness import PYTHON, InScratchFolder, mutant


class Lanes(InScratchFolder):
    def test_they_find_what_one_process_finds(self):
        def finding(jobs):
            run = ["--rule", "HOOK-2", "--seed", 1, "--cases", "300,endurance=1", "--jobs", jobs]
            report = self.report(*run, "--", *mutant("query-skips-the-guards"), status=1)
            return [report["HOOK-2"]["counterexample"][key] for key in ("symptom", "expected", "observed")]

        self.assertEqual(finding(4), finding(1))

    def test_they_share_a_database_and_run_every_case(self):
        report = self.report("--rule", "TX-1", "--seed", 1, "--cases", 8, "--", *PYTHON, status=0)
        self.assertEqual({each["cases"] for each in report["properties"]}, {8})


if __name__ == "__main__":
    unittest.main()
