"""What the tests of the program eleventh-conformance share. usage: NAME_test.py BIN [TEST...]"""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BIN = Path(sys.argv.pop(1)).resolve()
ROOT = Path(__file__).resolve().parents[2]
SUITE = str(BIN / "eleventh-conformance")
REFERENCE = [str(BIN / "eleventh-reference"), "adapter"]
PYTHON = [sys.executable, str(ROOT / "fixtures/subjects/python/main.py"), "adapter"]
QUICK = ["--seed", "1", "--cases", "300,*endurance=1,*large-sends=4"]


def mutant(name):
    return [sys.executable, str(ROOT / "fixtures/subjects/mutants/mutant.py"), name]


class InScratchFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="with spaces ")))

    def suite(self, *arguments, status, through=()):
        done = subprocess.run([*through, SUITE, *map(str, arguments)], cwd=self.folder, capture_output=True,
                              text=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def report(self, *arguments, **options):
        report = json.loads(self.suite("--json", "-", *arguments, **options).stdout)
        self.assertEqual(report["format"], 1)
        return {**report, **{rule["id"]: rule for rule in report["rules"]}}

    def write(self, name, content):
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name
