"""--init, and the starters that it writes. `./run matrix` judges them all; here, those that can run."""

import json
import os
import shutil
import subprocess
import sys
import unittest

from harness import BIN, InScratchFolder


class Starters(InScratchFolder):
    def follow_the_instructions(self, language):
        printed = self.suite("--init", language, "my adapter", status=0).stdout
        commands = "\n".join(line for line in printed.splitlines() if line.startswith("  "))
        commands = commands.replace("--cases 300", "--cases 300 --seed 1 --strict --json report.json")
        done = subprocess.run(["sh", "-ec", commands], cwd=self.folder, capture_output=True, text=True,
                              env={**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"})
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        rules = json.loads((self.folder / "report.json").read_text())["rules"]
        self.assertEqual({rule["verdict"] for rule in rules}, {"pass"})

    def test_python(self):
        self.follow_the_instructions("python")

    @unittest.skipUnless(shutil.which("node"), "needs Node.js")
    def test_javascript(self):
        self.follow_the_instructions("JS")

    def test_nothing_is_overwritten(self):
        self.write("starter.go", "mine")
        self.assertIn("starter.go exists", self.suite("--init", "go", ".", status=2).stderr)
        self.assertEqual([file.read_text() for file in self.folder.iterdir()], ["mine"])

    def test_an_unknown_language_is_told_the_known_ones(self):
        self.assertIn("python, javascript, java and go", self.suite("--init", "cobol", status=2).stderr)

    def test_a_fault_of_the_adapter_is_not_blamed_on_the_framework(self):
        self.suite("--init", "python", status=0)
        starter = self.folder / "adapter/starter.py"
        starter.write_text(starter.read_text().replace("def do_remember", "def forgotten"))
        done = self.suite("--rule", "CTX-2", "--seed", 1, "--", sys.executable, starter, status=3)
        self.assertIn("write do_remember()", done.stdout)


if __name__ == "__main__":
    unittest.main()
