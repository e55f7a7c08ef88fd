"""check, the deadline, and what the report says when evidence is lacking or the service does not survive."""

import itertools
import os
import sys
import threading
import time

from harness import BRIEFLY, OK, ROOT, expect, faulty, main, report, scripted, stall, started

STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: first\n\n"


def check(url, *arguments):
    return report("check", url, "--patience", "1s", *arguments)


def test_it_stops_at_the_first_finding():
    with faulty() as url:
        found = check(url + "/hold")
    expect(found, command="check", verdict="stall", cap=10, mode="hold", aftermath="serving", exit=1)
    assert len(found["tests"]) == 1


def test_a_url_that_fails_is_tried_for_a_leak():
    with faulty() as url:
        found = report("check", url + "/fail", *BRIEFLY)
    expect(found, verdict="stall", cap=10, mode="repeat", aftermath="wedged")


def test_a_healthy_service_is_tried_in_every_way_that_fits():
    with faulty() as url:
        found = check(url + "/hold-safe", "--max", 20, "--timeout", "2s")
    expect(found, verdict="no_limit", reached=20, limit=None, exit=0)
    assert [test["mode"] for test in found["tests"]] == ["hold", "abort"]


def test_what_can_wedge_is_left_out_unless_it_is_allowed():
    with faulty() as url:
        # The same server, in a spelling that is not taken for loopback.
        found = check(url.replace("127.0.0.1", "127.1") + "/hold-safe", "--max", 4, "--timeout", "2s")
    assert [test["mode"] for test in found["tests"]] == ["hold"]


def test_streams_that_take_turns_slow_down():
    with faulty("--pool-size", 3) as url:
        found = report("stall", url + "/borrow?ms=100", "--min-cap", 500, "--deadline", "170s")
    expect(found, verdict="slows", cap=3, exit=1)


def test_a_deadlock_in_the_default_mode_is_said_to_need_a_restart():
    with faulty("--pool-size", 4) as url:
        found = stall(url + "/nested?ms=200", *BRIEFLY)
    expect(found, verdict="stall", cap=3, recovers=False, aftermath="wedged")
    assert "deadlock" in found["cause"]


def test_a_service_that_only_greets_afterwards_is_wedged():
    slots = threading.Semaphore(2)

    def answer(request, peer):
        if b"/events" not in request:
            return peer.sendall(OK)
        peer.sendall(STREAM)
        slots.acquire()
        for number in itertools.count():
            peer.sendall(b"data: %d\n\n" % number)
            time.sleep(0.1)

    with scripted(answer) as url:
        expect(stall(url + "/events", *BRIEFLY), verdict="stall", cap=2, recovers=False, aftermath="wedged")


def test_the_deadline_gives_no_pass():
    with faulty() as url:
        found = stall(url + "/sleep?ms=900", "--deadline", "4s", "--min-cap", 1000)
    expect(found, verdict="inconclusive", exit=3)
    assert "deadline" in found["reason"], found["reason"]


def test_a_crash_is_no_leak():
    serve = (sys.executable, "-B", ROOT / "fixtures/services/faulty/serve.py")
    with started(*serve) as process:
        url = process.stdout.readline().split()[-1]
        # The control route is asked once somebody is kept out, and ends the service.
        calls = iter([lambda: None])
        with scripted(lambda _, peer: next(calls, process.kill)() or peer.sendall(OK)) as control:
            found = stall(url + "/hold", "--control", control, *BRIEFLY)
    expect(found, aftermath="crashed", exit=1)
    assert "crashed" in found["headline"] and "leak" not in found["cause"]


def test_a_gauge_that_stops_at_the_cap_names_the_resource():
    slots, taken = threading.Semaphore(3), []

    def answer(request, peer):
        if b"/metrics" in request:
            body = b"db_pool_active %d\nworker_threads 3\n" % len(taken)
            return peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        if b"/events" not in request:
            return peer.sendall(OK)
        with slots:
            taken.append(peer)
            try:
                peer.sendall(STREAM)
                peer.recv(1)
            finally:
                taken.remove(peer)

    with scripted(answer) as url:
        found = stall(url + "/events", "--metrics", "/metrics")
    expect(found, cap=3, gauges=[{"series": "db_pool_active", "before": 0, "loaded": 3}])


def test_users_go_on_asking_while_a_source_is_read():
    slots, refused = threading.Semaphore(3), threading.Event()

    def answer(request, peer):
        if b"/metrics" in request:
            # Under load it answers only once more users have been refused.
            loaded = refused.is_set()
            for _ in range(2 if loaded else 0):
                refused.clear()
                refused.wait(5)
            body = b"db_pool_active %d\n" % (3 if loaded else 0)
            return peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        if b"/events" not in request:
            return peer.sendall(OK)
        if not slots.acquire(False):
            refused.set()
            return peer.sendall(OK.replace(b"200", b"503"))
        try:
            peer.sendall(STREAM)
            peer.recv(1)
        finally:
            slots.release()

    with scripted(answer) as url:
        found = stall(url + "/events", "--metrics", "/metrics")
    expect(found, verdict="rejects", cap=3, gauges=[{"series": "db_pool_active", "before": 0, "loaded": 3}])


def test_it_says_when_permissions_hide_a_process():
    # Without its capabilities, root may not look into a process that has them.
    if os.geteuid() == 0:
        with faulty() as url:
            found = report("stall", url + "/hold", through=("setpriv", "--bounding-set=-all"))
        expect(found["limit"], kind="unknown", program=None)
        assert any("Permissions hide" in note for note in found["notes"]), found["notes"]


main(at_once=5)
