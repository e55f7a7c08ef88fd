"""Reports that users keep. Those in format-1/ were written by the first release, and must never be remade."""

import json

from harness import ROOT, expect, main, report, scratch

SAVED = ROOT / "loadgen/tests/format-1"


def test_reports_of_format_1_open():
    for command, metric in (("stall", "cap"), ("run", "ok"), ("sweep", "cap")):
        path = SAVED / f"{command}.json"
        value = json.loads(path.read_text())[metric]
        assert report("compare", path, path)["metrics"][metric] == {"before": value, "after": value}
    run = json.loads((SAVED / "run.json").read_text())
    merged = report("merge", SAVED / "run.json")
    expect(merged, exit=0, **{key: run[key] for key in ("ok", "started", "latency_ms", "histograms")})


def test_a_report_reads_the_same_however_it_was_saved():
    clean = (SAVED / "run.json").read_text().replace("/sleep", "/café/注文")
    with scratch() as folder:
        path = folder / "résumé.json"

        def read(text):
            path.write_bytes(text.encode())
            return report("merge", path), report("compare", path, path)

        wanted = read(clean)
        assert "/café/注文" in wanted[0]["url"]
        assert read("\ufeff\r\n" + clean.replace("\n", "\r\n\r\n")) == wanted
        assert read(json.dumps(json.loads(clean), indent="\t")) == wanted


main()
