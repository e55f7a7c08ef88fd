"""--compare: one page from JSON reports."""

import json
import re
import unittest
from html import unescape
from pathlib import Path

from harness import QUICK, REFERENCE, InScratchFolder, mutant

OLD_REPORT = Path(__file__).with_name("report-0.1.0.json")
HOSTILE = "<script>\"'&\x1b"


def cells(page, rule):
    row = re.search(f'<tr id="{rule}">.*', page)[0]
    return [re.sub("<.*?>", "", "<td" + cell) for cell in row.split("<td")[1:]]


def opened(page, rule, column):
    target = f"{rule}.{column}"
    assert f'popovertarget="{target}">differs' in page
    return unescape(re.search(f'<div popover id="{target}">(.*?)</div>', page, re.S)[1])


class Comparison(InScratchFolder):
    def page(self, *arguments):
        return self.suite("--compare", *arguments, status=0).stdout

    def test_a_difference_opens_on_its_shrunk_case(self):
        self.suite("--rule", "HOOK-[12]", *QUICK, "--json", "right.json", "--", *REFERENCE, status=0)
        self.suite("--rule", "HOOK-2", *QUICK, "--json", "wrong.json", "--",
                   *mutant("before-hooks-inside-out"), status=1)
        self.page("right.json", "wrong.json", "--html", "page.html")
        page = (self.folder / "page.html").read_text()
        self.assertEqual(cells(page, "HOOK-1"), ["same", "not run"])
        self.assertEqual(cells(page, "HOOK-2"), ["same", "differs"])
        case = json.loads((self.folder / "wrong.json").read_text())["rules"][0]["counterexample"]
        self.assertIn("\n".join(case["app"]), opened(page, "HOOK-2", 1))
        self.assertIn("<tr class=differs>", opened(page, "HOOK-2", 1))
        self.assertNotRegex(page, r"<script|<link|src=|href=\"[^#]")

    def test_a_report_of_the_first_release(self):
        page = self.page(OLD_REPORT)
        self.assertEqual([cells(page, rule) for rule in ("HOOK-1", "CLOSE-1")], [["same"], ["differs"]])
        self.assertIn("close task", opened(page, "CLOSE-1", 0))

    def test_no_judgement_is_not_shown_as_the_same(self):
        rules = [{"id": "HOOK-1", "verdict": "inconclusive", "note": "no case exercised it"},
                 {"id": "HOOK-2", "verdict": "known_failure"}, {"id": "HOOK-3", "verdict": "unsupported"}]
        report = {"format": 1, "seed": 1, "rules": rules, "abort": {"reason": "it crashed"}}
        page = self.page(self.write("r.json", "\ufeff" + json.dumps(report, indent=1).replace("\n", "\r\n")))
        self.assertEqual([cells(page, rule["id"])[0] for rule in rules], ["unclear", "differs", "&ndash;"])
        self.assertIn("ended early: it crashed", page)

    def test_two_runs_of_one_subject_are_told_apart(self):
        report = json.dumps({"format": 1, "seed": 1, "subject": "mine 1.0", "rules": []})
        page = self.page(self.write("old.json", report), self.write("new.json", report))
        self.assertEqual(re.findall("<dt>(.*?)<dd>", page), ["mine 1.0 (old.json)", "mine 1.0 (new.json)"])

    def test_foreign_text_stays_text(self):
        case = {"message": HOSTILE, "app": [HOSTILE], "expected": [HOSTILE], "observed": [HOSTILE]}
        rules = [{"id": "HOOK-1", "verdict": "fail", "counterexample": case},
                 {"id": "HOOK-2", "verdict": "unsupported", "note": HOSTILE}]
        report = {"format": 1, "seed": HOSTILE, "version": HOSTILE, "subject": HOSTILE, "rules": rules}
        highlight = dict.fromkeys(["title", "text", "subject", "rule", "program", "output"], HOSTILE)
        notes = {"title": HOSTILE, "introduction": [HOSTILE], "method": [HOSTILE], "highlights": [highlight],
                 "subjects": {HOSTILE: HOSTILE}}
        page = self.page(self.write("r.json", json.dumps(report)),
                         "--notes", self.write("n.json", json.dumps(notes)))
        self.assertIn("&lt;script&gt;&quot;&#39;&amp;", page)
        self.assertNotRegex(page, "<script|\"'|\x1b")

    def test_what_is_no_report_is_named(self):
        start = '{"format":1,"seed":1,"rules":'
        for content, cause in [("", "not a report"), ("[]", "wrong type"), ("{}", "no `rules`"),
                               ('{"format":2,"seed":1,"rules":[]}', "`format`"),
                               (start + '[{"id":"HOOK-99","verdict":"pass"}]}', "HOOK-99"),
                               (start + '[{"id":"HOOK-1","verdict":"fine"}]}', "`fine`")]:
            complaint = self.suite("--compare", self.write("odd.json", content), status=2).stderr
            self.assertIn("odd.json", complaint)
            self.assertIn(cause, complaint)


if __name__ == "__main__":
    unittest.main()
