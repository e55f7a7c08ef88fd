"""stall in the modes hold and slow-read: each fault, and the healthy services that resemble it."""

import itertools
import re
import threading
import time

from harness import OK, expect, faulty, loadgen, main, report, scripted, stall

STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
EVENT = b"data: first\n\n"


def test_the_eleventh_user_waits_until_one_leaves():
    with faulty() as url:
        found = stall(url + "/hold", "--control", "/health")
    expect(found, verdict="stall", cap=10, recovers=True, scope="resource", exit=1, format=1)
    expect(found["blocked"], user=11, reached=None, error=None)
    expect(found["release"], left_user=1, served=True, served_user=11)
    assert found["users"][10]["served_ms"] >= found["users"][0]["gone_ms"]


def test_a_stream_that_gives_its_slot_back_has_no_limit():
    with faulty() as url:
        found = stall(url + "/hold-safe", "--control", "/health")
    expect(found, verdict="no_limit", cap=None, recovers=None, scope=None, reached=1024, exit=0)


def test_the_cap_is_exact_at_a_thousand():
    with faulty("--pool-size", 1000) as url:
        expect(stall(url + "/hold"), verdict="stall", cap=1000, recovers=True)


def test_the_probe_and_the_trial_do_not_cost_a_pool_of_one_its_slot():
    with faulty("--pool-size", 1) as url:
        expect(stall(url + "/hold?tick=200", "--probe", "/query"), verdict="stall", cap=1, recovers=True)


def test_a_200_and_a_comment_before_the_silence_is_a_stall():
    with faulty("--pool-size", 5) as url:
        found = stall(url + "/hold?greeting=comment")
    expect(found, verdict="stall", cap=5)
    expect(found["blocked"], status=200, reached="headers")


def test_a_slot_taken_after_a_greeting_is_found_by_the_probe():
    with faulty("--pool-size", 5) as url:
        found = stall(url + "/hold?greeting=event", "--probe", "/query")
    expect(found, verdict="stall", cap=5, recovers=True)


def test_a_slot_taken_after_a_greeting_is_found_by_who_gets_more():
    with faulty("--pool-size", 5) as url:
        found = report("stall", url + "/hold?greeting=event&tick=50", "--max", 20)
    expect(found, verdict="stall", cap=5, recovers=True, exit=1)


def test_an_acquire_timeout_rejects_with_its_status_and_delay():
    with faulty("--acquire-timeout", 0.2) as url:
        found = report("stall", url + "/hold", "--patience", "1500ms")
    expect(found, verdict="rejects", cap=10, recovers=True, exit=1)
    assert found["blocked"]["status"] == 503 and found["blocked"]["waited_ms"] >= 195


def test_refusals_neither_make_a_slow_control_route_stuck_nor_confuse_the_numbers():
    arrivals, checks, slots = itertools.count(1), itertools.count(), threading.Semaphore(3)

    def answer(request, peer):
        if b"/health" in request:
            time.sleep(0.6 if next(checks) else 0)
            return peer.sendall(OK)
        if next(arrivals) == 2 or not slots.acquire(False):
            return peer.sendall(OK.replace(b"200", b"503"))
        try:
            peer.sendall(STREAM + EVENT)
            peer.recv(1)
        finally:
            slots.release()

    with scripted(answer) as url:
        text = " ".join(loadgen("stall", url, "--control", "/health").stdout.split())
    assert "/health still answers" in text, text
    row = re.search(r"user (\d+) refused after", text)[1]
    assert f"3 users at once; {'user 4' if row == '4' else 'one more'} is refused" in text, text


def test_an_error_event_after_a_200_rejects():
    with faulty("--pool-size", 3, "--acquire-timeout", 0.05) as url:
        found = stall(url + "/hold?greeting=comment")
    expect(found, verdict="rejects", cap=3)
    expect(found["blocked"], status=200, error="an error event")


def test_a_leaked_slot_does_not_recover():
    slots = threading.Semaphore(4)
    with scripted(lambda _, peer: peer.sendall(STREAM + EVENT) if slots.acquire(False) else None) as url:
        found = stall(url, "--recovery", "300ms")
    expect(found, verdict="stall", cap=4, recovers=False)
    expect(found["release"], served=False)


def test_full_workers_stop_the_control_route_too():
    with faulty("--workers", 6) as url:
        expect(stall(url + "/hold-safe", "--control", "/health"), cap=6, scope="server")


def test_a_crowd_of_waiters_takes_the_remaining_workers():
    with faulty("--pool-size", 3, "--workers", 8) as url:
        expect(stall(url + "/hold", "--control", "/health", "--crowd", 10), cap=3, scope="server")


def test_streams_that_end_by_themselves_give_the_same_cap():
    with faulty() as url:
        expect(report("stall", url + "/hold?lifetime=900", "--patience", "1s"), verdict="stall", cap=10)
        expect(stall(url + "/hold-safe?lifetime=900", "--max", 50), verdict="no_limit")


def test_a_service_slower_than_the_patience_is_not_stalled():
    with faulty() as url:
        for path in ("/sleep?ms=900", "/hold-safe?delay=900"):
            expect(report("stall", url + path, "--patience", "500ms", "--max", 4), verdict="no_limit", exit=0)


def test_slow_responses_that_hold_a_slot_come_in_waves():
    with faulty("--pool-size", 3) as url:
        found = report("stall", url + "/query?ms=700", "--control", "/health", "--max", 4)
    expect(found, verdict="stall", cap=3, scope="resource")


def test_a_pause_of_the_whole_server_is_no_cap():
    arrivals, running = itertools.count(1), threading.Lock()

    def answer(_, peer):
        with running:
            time.sleep(3 if next(arrivals) == 5 else 0)
        peer.sendall(STREAM + EVENT)

    with scripted(answer) as url:
        found = stall(url, "--max", 20)
    expect(found, verdict="no_limit", reached=20)
    assert any("pause" in note for note in found["notes"]), found["notes"]


def test_a_pause_that_outlasts_the_proof_is_no_cap():
    arrivals, resumed = itertools.count(1), threading.Event()

    def answer(_, peer):
        arrival = next(arrivals)
        if arrival == 8:  # After the waiter and the two who follow it, the first of the recovery.
            resumed.set()
        if arrival >= 5:
            resumed.wait()
        peer.sendall(STREAM + EVENT)

    with scripted(answer) as url:
        expect(stall(url, "--max", 20, "--recovery", "1s"), verdict="no_limit")


def test_stray_errors_are_no_cap():
    arrivals = itertools.count(1)
    error = b"HTTP/1.1 500 \r\nContent-Length: 0\r\n\r\n"
    with scripted(lambda _, peer: peer.sendall(STREAM + EVENT if next(arrivals) % 7 else error)) as url:
        expect(stall(url, "--max", 30), verdict="no_limit", reached=30)


def test_a_short_listen_queue_is_no_cap():
    with faulty("--backlog", 1) as url:
        expect(stall(url + "/hold-safe?delay=150", "--max", 200), verdict="no_limit")


def test_a_quiet_stream_is_no_stall():
    with scripted(STREAM + b": nothing yet\n\n") as url:
        found = stall(url, "--max", 20, "--timeout", "1s")
    expect(found, verdict="no_limit")
    expect(found["baseline"], milestone="headers")


def test_a_long_poll_needs_a_probe():
    with faulty("--pool-size", 4) as url:
        expect(stall(url + "/poll", "--timeout", "300ms"), verdict="inconclusive", cap=None, exit=3)
        expect(stall(url + "/poll-safe", "--probe", "/query", "--max", 8), verdict="no_limit")
        expect(stall(url + "/poll", "--probe", "/query"), verdict="stall", cap=4, recovers=True)


def test_websockets():
    with faulty("--pool-size", 7) as url:
        url = url.replace("http", "ws")
        expect(stall(url + "/socket", "--control", "/health"), verdict="stall", cap=7, scope="resource")
        expect(stall(url + "/socket-safe", "--max", 30), verdict="no_limit")


def test_slow_readers():
    with faulty("--pool-size", 5) as url:
        expect(stall(url + "/export", "--mode", "slow-read"), verdict="stall", cap=5, recovers=True)
        expect(stall(url + "/export-safe", "--mode", "slow-read", "--max", 30), verdict="no_limit")


def test_a_quick_large_download_is_held_by_reading_it_slowly():
    with faulty("--pool-size", 5) as url:
        expect(stall(url + "/export?rows=100"), verdict="stall", cap=5)


def test_a_response_that_holds_nothing_proves_nothing():
    with scripted(lambda _, peer: peer.sendall(OK.replace(b"1.1", b"1.0")) or False) as url:
        expect(stall(url), verdict="inconclusive", exit=3)


def test_an_expectation_alone_decides_the_exit_status():
    with faulty("--pool-size", 3) as url:
        expect(stall(url + "/hold", "--expect-cap", 3, "--min-cap", 3), cap=3, exit=0)
        expect(stall(url + "/hold", "--min-cap", 4), cap=3, exit=1)
        expect(stall(url + "/hold-safe", "--expect-cap", 3, "--max", 8), cap=None, exit=1)


main(at_once=6)
