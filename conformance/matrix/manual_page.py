"""The comparison as a page of the manual, and the words that it shares with the HTML page."""

import re
import textwrap

from highlights import Demonstration
from judge import DIFFERING, Report

TITLE = "Frameworks and pools, compared"
INTRODUCTION = (
    "Does the last hook run when the client hangs up? What does the pool do with a transaction that is left "
    "open? Each subject here was driven through its own API by `eleventh-conformance`, with nothing "
    "repaired. None of them has promised eleventh's rules, so a difference is something to know, not a "
    "defect, and there are no grades.")
LEGEND = (
    "**same**: no case showed a difference. **differs** links to the rule's row in the HTML page, where it "
    "opens on the smallest case. **unclear**: there is no judgement, mostly because another difference hides "
    "this rule. **–**: the subject has no such feature. [The rules](rules.md) gives the reason for each.")


def method(cases: int, versions: str) -> list[str]:
    return [
        f"`./run matrix` made this, with up to {cases:,} generated cases of each kind. "
        "Where a framework offers several ways to write a hook, the result holds for the one named "
        "above. `sse` and `shutdown` are judged where it has an API of its own for them. "
        "Flask and Django are served by Python's `wsgiref`, with a thread for each request. Each pool "
        "has its default settings, apart from its size and timeout, and is judged on PostgreSQL inside the "
        "toy framework of its language's kit, which frees nothing for it.",
        f"They ran on {versions}. The JavaScript packages are npm's; Python's, and the languages themselves, "
        "are conda-forge's; the Go and Java libraries are those of Debian unstable. Debian's Gin and "
        "HikariCP are several releases behind their makers', so newer ones may behave differently."]


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 120, subsequent_indent=indent, break_on_hyphens=False)


def cell(report: Report, rule: str) -> str:
    verdict = report.rules[rule]["verdict"]
    if verdict in DIFFERING:
        return f"[**differs**](frameworks.html#{rule})"
    return {"pass": "same", "inconclusive": "unclear", "unsupported": "–"}[verdict]


def table(profile: str, reports: list[Report], texts: dict[str, str]) -> str:
    rules = [name for name, rule in reports[0].rules.items() if rule["profile"] == profile]
    shown = [report for report in reports if not set(rules) <= set(report.with_verdict("unsupported"))]
    rows = [["Rule", *(report.name for report in shown)], ["---"] * (len(shown) + 1)]
    rows += [[f"**{rule}** {texts[rule]}", *(cell(report, rule) for report in shown)] for rule in rules]
    return f"### `{profile}`\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in rows)


def section(shown: Demonstration) -> str:
    text = wrapped(f"{shown.text} ([{shown.rule}](frameworks.html#{shown.rule}))")
    return (f"### {shown.title}\n\n{text}\n\n```{shown.language}\n{shown.program}\n```\n\n"
            f"On {shown.subject}, this prints:\n\n```text\n{shown.output}\n```")


def render(reports: list[Report], rule_list: str, shown: list[Demonstration], mappings: dict[str, str],
           how: list[str]) -> str:
    """`rule_list` is what the suite's `--list` prints. The first report is the reference's."""
    texts = dict(re.findall(r"^(\S+) +\S+ +\S+ +(.*)$", rule_list, re.M))
    profiles = dict.fromkeys(rule["profile"] for rule in reports[0].rules.values())
    return "\n\n".join([
        f"# {TITLE}", "<!-- Written by `./run matrix`. Edit conformance/matrix/ instead. -->",
        wrapped(INTRODUCTION),
        "[frameworks.html](frameworks.html) is the same comparison for a browser, with every shrunk case.",
        "## What can hurt in production", *map(section, shown),
        "## Rule by rule", wrapped(LEGEND), *(table(profile, reports, texts) for profile in profiles),
        "## Subjects", "\n".join(wrapped(f"- **{name}**. {text}", "  ") for name, text in mappings.items()),
        *map(wrapped, how)]) + "\n"
