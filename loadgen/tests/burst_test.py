"""stall in the mode burst: deadlocks, timeouts, and the luck that hides them."""

import threading
import time

from harness import BRIEFLY, OK, expect, faulty, main, scripted, stall


def test_a_nested_acquire_deadlocks_in_a_burst():
    with faulty("--pool-size", 5) as url:
        found = stall(url + "/nested?ms=200", "--mode", "burst", "--control", "/health", *BRIEFLY)
    expect(found, verdict="stall", cap=4, recovers=False, scope="resource", exit=1)


def test_an_acquire_timeout_turns_the_deadlock_into_errors():
    with faulty("--pool-size", 3, "--acquire-timeout", 0.4) as url:
        found = stall(url + "/nested?ms=200", "--mode", "burst", "--patience", "2s")
    expect(found, verdict="rejects", cap=2, recovers=True)


def crowded(respond, seconds=0.4):
    """Each request takes that long, and then gets respond(burst), which may wait. Requests that overlap
    share one burst, a list of them all."""
    lock, present, burst = threading.Lock(), 0, []

    def answer(request, peer):
        nonlocal present, burst
        with lock:
            burst = burst if present else []
            burst.append(request)
            present += 1
        own = burst
        time.sleep(seconds)
        with lock:
            present -= 1
        peer.sendall(respond(own))

    return scripted(answer)


def timed_out():
    time.sleep(0.6)
    return OK.replace(b"200", b"503")


def test_the_gap_that_a_large_step_leaves_is_narrowed():
    # The sizes go from 80 straight to 100.
    with crowded(lambda burst: timed_out() if len(burst) > 95 else OK, seconds=0.1) as url:
        found = stall(url, "--mode", "burst", "--patience", "2s")
    expect(found, verdict="rejects", recovers=True)
    assert found["cap"] <= 95 < found["failed_burst"] <= found["cap"] * 9 / 8, found["headline"]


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


def test_a_server_that_is_slow_to_accept_does_not_hide_its_deadlock():
    accepting, slots = threading.Lock(), threading.Semaphore(3)

    def on_accept():
        with accepting:
            time.sleep(0.05)

    def answer(_, peer):
        with slots:
            time.sleep(0.04)  # Over before the next new connection is taken up.
            with slots:
                pass
        peer.sendall(OK)

    with scripted(answer, on_accept=on_accept) as url:
        found = stall(url, "--mode", "burst", "--max", 6, "--data", "x=1", *BRIEFLY)
    expect(found, verdict="stall", recovers=False)
    assert found["cap"] in (2, 3), found["cap"]  # A busy machine can still part three requests.


def test_a_leak_is_not_simply_called_a_deadlock():
    with faulty() as url:
        found = stall(url + "/finish", "--mode", "burst", *BRIEFLY)
    expect(found, verdict="stall", recovers=False, aftermath="wedged")
    assert "loses a slot" in found["cause"] or "--mode repeat" in found["cause"]


main(at_once=6)
