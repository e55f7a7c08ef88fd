"""stall in the modes abort and repeat: each fault and its healthy twin."""

import time

from harness import BRIEFLY, OK, expect, faulty, main, scripted, stall


def test_each_cancelled_download_loses_a_slot():
    with faulty("--pool-size", 5) as url:
        expect(stall(url + "/cancel-safe", "--mode", "abort", "--max", 40), verdict="no_limit", reached=40)
        found = stall(url + "/cancel", "--mode", "abort", "--control", "/health", *BRIEFLY)
    expect(found, verdict="stall", cap=5, recovers=False, scope="resource", exit=1)


def test_the_trial_is_the_only_abort_that_a_pool_of_one_needs():
    with faulty("--pool-size", 1) as url:
        found = stall(url + "/cancel", "--mode", "abort", "--probe", "/query", *BRIEFLY)
    expect(found, verdict="stall", cap=1)
    expect(found["blocked"], probe=True)


def test_a_server_that_notices_departures_late_does_not_leak():
    with faulty("--pool-size", 2) as url:
        expect(stall(url + "/hold?tick=200", "--mode", "abort", "--max", 12), verdict="no_limit", exit=0)


def test_slots_that_come_back_after_the_patience_recover():
    with faulty("--pool-size", 3) as url:
        expect(stall(url + "/hold?tick=2000", "--mode", "abort"), verdict="stall", cap=3, recovers=True)


def test_a_cancelled_long_poll_frees_its_slot():
    with faulty("--pool-size", 2) as url:
        found = stall(url + "/poll", "--mode", "abort", "--probe", "/query", "--max", 6)
    expect(found, verdict="no_limit", reached=6)


def test_each_failed_request_loses_a_slot():
    with faulty("--pool-size", 15) as url:
        # An error that is late by an eighth of the patience counts as a timeout.
        options = ("--mode", "repeat", "--patience", "3s")
        expect(stall(url + "/fail-safe", *options, "--max", 100), verdict="no_limit", exit=0)
        expect(stall(url + "/fail", *options, *BRIEFLY), verdict="stall", cap=15, recovers=False)


def test_each_finished_request_loses_a_slot():
    with faulty("--pool-size", 30, "--acquire-timeout", 0.05) as url:
        expect(stall(url + "/finish-safe", "--mode", "repeat"), verdict="no_limit", reached=1024)
        found = stall(url + "/finish", "--mode", "repeat", "--probe", "/query", *BRIEFLY)
    expect(found, verdict="rejects", cap=30, recovers=False)
    expect(found["blocked"], status=503)


def test_the_same_error_after_an_acquire_timeout_is_told_by_its_delay():
    seen = []

    def answer(request, peer):
        seen.append(request)
        time.sleep(0 if len(seen) <= 6 else 1.2)
        peer.sendall(OK.replace(b"200", b"500"))

    with scripted(answer) as url:
        found = stall(url, "--mode", "repeat", "--max", 12, "--patience", "2s", *BRIEFLY)
    expect(found, verdict="rejects", cap=6)


def test_a_404_is_a_slip_unless_a_probe_shows_that_it_is_meant():
    with faulty() as url:
        expect(stall(url + "/gone", "--mode", "repeat"), verdict="inconclusive", exit=3)
        expect(stall(url + "/gone", "--mode", "repeat", "--probe", "/query", "--max", 5), verdict="no_limit")


main(at_once=6)
