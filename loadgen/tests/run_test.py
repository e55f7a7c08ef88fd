"""run, merge and compare. A busy machine only adds delay, so latencies are bounded tightly from below."""

import itertools
import json
import threading
import time

from harness import OK, expect, faulty, loadgen, main, report, scratch, scripted

FAILURE = OK.replace(b"200", b"503")


def run(url, *arguments):
    found = report("run", url, *arguments)
    assert found["started"] == found["ok"] + found["failed"] + found["unfinished"]
    assert found["ok"] == sum(point["ok"] for point in found["series"])
    return found


def test_percentiles_follow_known_delays():
    arrivals, took = itertools.count(), []

    def answer(_, peer):
        start = time.monotonic()
        time.sleep(0.4 if next(arrivals) % 5 == 4 else 0.05)
        took.append(1000 * (time.monotonic() - start))
        peer.sendall(OK)

    with scripted(answer) as url:
        found = run(url, "-c", 4, "-d", "2s")
    latency = found["latency_ms_by_outcome"]["ok"]
    assert 49.5 <= latency["p50"] < 396 <= latency["p99"] <= latency["max"], latency
    assert len(took) - 1 - 4 <= found["ok"] <= len(took) - 1  # Less the trial, and those in flight.
    expect(found, failed=0, unfinished=4, exit=0)


def test_a_pause_counts_against_every_planned_request():
    arrivals = itertools.count()

    def answer(_, peer):
        time.sleep(1 if next(arrivals) == 20 else 0)
        peer.sendall(OK)

    with scripted(answer) as url:
        found = run(url, "-c", 1, "--rate", 100, "-d", "2s")
    # Half of the 200 fall into the pause, and wait from 1000 ms down to nothing.
    expect(found, started=200, failed=0)
    assert found["latency_ms"]["p90"] >= 785 and found["latency_ms"]["p99"] >= 965, found["latency_ms"]
    assert found["held_back"] >= 90


def test_a_stalled_server_never_passes():
    with scripted(b"") as url:
        found = run(url, "-c", 5, "-d", "500ms", "--warmup", "200ms", "--max-p99", "10s")
    expect(found, ok=0, unfinished=5, exit=1)
    assert found["latency_ms"]["p50"] >= 400


def test_planned_requests_that_were_never_sent_are_unfinished():
    with scripted(b"") as url:
        found = run(url, "-c", 2, "-t", 2, "--rate", 1000, "-d", "1s")
    expect(found, started=1000, unfinished=1000, exit=1)
    assert found["latency_ms"]["p50"] >= 490


def test_quick_errors_do_not_flatter_the_latency():
    arrivals = itertools.count()

    def answer(_, peer):
        failing = next(arrivals) % 4
        time.sleep(0 if failing else 0.2)
        peer.sendall(FAILURE if failing else OK)

    with scripted(answer) as url:
        found = run(url, "-d", "1s", "--max-errors", 50)
    split = found["latency_ms_by_outcome"]
    assert split["failed"]["p50"] < 198 <= split["ok"]["p50"]
    expect(found, errors={"HTTP 503": found["failed"]}, exit=1)


def test_a_timeout_fails_requests_and_nothing_succeeds():
    with scripted(lambda _, peer: time.sleep(0.6) or peer.sendall(OK)) as url:
        found = run(url, "-c", 2, "-d", "1s", "--timeout", "100ms")
    assert found["failed"] > 0
    expect(found, ok=0, errors={"timed out": found["failed"]}, exit=1)


def test_the_warm_up_is_not_counted():
    arrivals = itertools.count()
    with scripted(lambda _, peer: peer.sendall(FAILURE if next(arrivals) < 4 else OK)) as url:
        found = run(url, "--rate", 50, "--warmup", "1s", "-d", "1500ms")
    expect(found, failed=0, exit=0)
    assert [point["second"] for point in found["series"]] == [0, 1] and 75 <= found["started"] < 120


def test_a_rate_that_the_server_cannot_sustain_is_named():
    with faulty("--pool-size", 1) as url:
        found = run(url + "/query?ms=100", "--rate", 30, "-d", "3s")
    expect(found, started=90, held_back=0)
    assert "cannot sustain" in found["notes"][0]


def test_thresholds():
    with faulty() as url:
        slow = (url + "/sleep?ms=30", "-d", "700ms")
        expect(run(*slow, "--max-p99", "1m", "--min-rate", 1, "--max-errors", 0), exit=0)
        expect(run(*slow, "--max-p50", "20ms"), exit=1)
        expect(run(*slow, "--min-rate", 1000), exit=1)


def test_a_missed_threshold_is_red_and_the_unfinished_are_named():
    with faulty("--pool-size", 1) as url, scratch() as folder:
        slow = (url + "/query?ms=100", "--rate", 30, "-d", "1s", "--html", folder / "page.html")
        found = run(*slow, "--max-p99", "50ms")
        page = (folder / "page.html").read_text()
    assert found["headline"].startswith("It missed a threshold.") and '<header class="bad"' in page
    assert f"{found['unfinished']} of 30 were unfinished" in found["headline"]


def test_a_rate_beyond_the_generator_never_passes():
    with faulty() as url:
        found = run(url + "/health", "--rate", 1e8, "-c", 8, "-d", "300ms", "--max-p99", "50ms")
    expect(found, started=30_000_000)
    assert found["exit"] != 0


def test_merge_loses_nothing_and_compare_sets_runs_side_by_side():
    with faulty() as url, scratch() as folder:
        start = time.time() + 2
        paths = [folder / "quick.json", folder / "slow.json"]
        runs = [threading.Thread(target=loadgen, args=("run", f"{url}/sleep?ms={ms}", "-d", "1s", "-t", 2,
                                                       "--start-at", start, "--json", path))
                for ms, path in zip((5, 300), paths)]
        for thread in runs:
            thread.start()
        for thread in runs:
            thread.join()
        quick, slow = (json.loads(path.read_text()) for path in paths)
        merged, alone = report("merge", *paths), report("merge", paths[0])
        compared = report("compare", *paths)
    assert min(quick["started_at"], slow["started_at"]) >= start - 0.001
    expect(merged, runs=2, connections=20, **{key: quick[key] + slow[key] for key in ("ok", "started")})
    buckets = {}
    for index, count in quick["histograms"]["ok"]["buckets"] + slow["histograms"]["ok"]["buckets"]:
        buckets[index] = buckets.get(index, 0) + count
    assert dict(merged["histograms"]["ok"]["buckets"]) == buckets
    assert alone["latency_ms"]["p99"] == quick["latency_ms"]["p99"]
    assert compared["metrics"]["ok"] == {"before": quick["ok"], "after": slow["ok"]}


main()
