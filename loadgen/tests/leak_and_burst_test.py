"""stall in the modes abort, repeat and burst: each fault and its healthy twin."""

import threading
import time

from harness import OK, expect, faulty, main, scripted, stall

BRIEFLY = ("--recovery", "400ms")  # For services that never recover.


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
        expect(stall(url + "/fail-safe", "--mode", "repeat", "--max", 100), verdict="no_limit", exit=0)
        expect(stall(url + "/fail", "--mode", "repeat", *BRIEFLY), verdict="stall", cap=15, recovers=False)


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


def test_a_nested_acquire_deadlocks_in_a_burst():
    with faulty("--pool-size", 5) as url:
        found = stall(url + "/nested?ms=200", "--mode", "burst", "--control", "/health", *BRIEFLY)
    expect(found, verdict="stall", cap=4, recovers=False, scope="resource", exit=1)


def test_an_acquire_timeout_turns_the_deadlock_into_errors():
    with faulty("--pool-size", 3, "--acquire-timeout", 0.4) as url:
        found = stall(url + "/nested?ms=200", "--mode", "burst", "--patience", "2s")
    expect(found, verdict="rejects", cap=2, recovers=True)


def crowded(respond):
    """Each request takes 400 ms, and then gets respond(burst), which may wait. Requests that overlap share
    one burst, a list of them all."""
    lock, present, burst = threading.Lock(), 0, []

    def answer(request, peer):
        nonlocal present, burst
        with lock:
            burst = burst if present else []
            burst.append(request)
            present += 1
        own = burst
        time.sleep(0.4)
        with lock:
            present -= 1
        peer.sendall(respond(own))

    return scripted(answer)


def timed_out():
    time.sleep(0.6)
    return OK.replace(b"200", b"503")


def test_lucky_bursts_neither_raise_the_cap_nor_look_like_a_leak():
    unlucky = threading.Event()

    def respond(burst):
        if len(burst) > 5:
            unlucky.set()
        return timed_out() if len(burst) > 3 and unlucky.is_set() else OK

    with crowded(respond) as url:
        found = stall(url, "--mode", "burst", "--patience", "2s")
    expect(found, verdict="rejects", cap=3, recovers=True)


def test_a_burst_that_took_two_turns_is_sent_again():
    oversized = []

    def respond(burst):
        if len(burst) > 2:
            oversized.append(burst)
        if oversized and oversized[0] is burst:
            time.sleep(0.6)
            return OK
        return b"" if oversized else OK

    with crowded(respond) as url:
        found = stall(url, "--mode", "burst", "--patience", "1500ms", *BRIEFLY)
    expect(found, verdict="stall", cap=2, recovers=False)


def test_slots_that_each_overload_loses_are_not_taken_for_luck():
    overloads = {}

    def respond(burst):
        if len(burst) > 4:
            overloads[id(burst)] = burst
        return timed_out() if len(burst) > 4 - len(overloads) else OK

    with crowded(respond) as url:
        found = stall(url, "--mode", "burst", "--patience", "2s", "--recovery", "1s")
    expect(found, verdict="rejects", cap=4, recovers=False)


def test_no_cap_is_named_far_above_a_burst_that_timed_out():
    with crowded(lambda burst: timed_out() if len(burst) == 3 or len(burst) > 6 else OK) as url:
        found = stall(url, "--mode", "burst", "--patience", "2s")
    expect(found, verdict="inconclusive", cap=None, exit=3)
    assert "a burst of 3 failed although one of 6 completed" in found["reason"]


def test_a_queue_longer_than_the_patience_is_no_deadlock_while_it_moves():
    with faulty("--pool-size", 1) as url:
        found = stall(url + "/nested-safe?ms=100", "--mode", "burst", "--max", 8, "--patience", "300ms")
    expect(found, verdict="no_limit", reached=8, exit=0)


main(at_once=6)
