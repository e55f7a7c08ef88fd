"""sweep, on services slow enough that a busy machine does not move their knee."""

import time

from harness import OK, expect, faulty, main, report, scripted


def test_the_knee_is_the_pool_size():
    with faulty("--pool-size", 5) as url:
        found = report("sweep", url + "/query?ms=200", "--step", "400ms", "--max", 16, "--min-cap", 8)
    assert found["cap"] in (4, 5, 6), found
    expect(found, bottleneck="cap", exit=1)
    assert [step["users"] for step in found["steps"]][:2] == [1, 2]


def test_a_service_that_scales_has_no_knee():
    with faulty() as url:
        expect(report("sweep", url + "/sleep?ms=200", "--step", "400ms", "--max", 16), cap=None, exit=0)


def test_a_busy_cpu_is_not_called_a_cap():
    def compute(_, peer):
        start = time.thread_time()
        while time.thread_time() < start + 0.004:
            pass
        peer.sendall(OK)

    with scripted(compute) as url:
        found = report("sweep", url, "--step", "300ms", "--max", 8)
    assert found["bottleneck"] != "cap", found


def test_a_deadlock_shows_as_a_collapse():
    with faulty("--pool-size", 4) as url:
        found = report("sweep", url + "/nested?ms=200", "--step", "300ms", "--timeout", "1s")
    expect(found, collapsed_at=4, bottleneck="unknown")


def test_a_stream_cannot_be_swept():
    with faulty() as url:
        expect(report("sweep", url + "/hold", "--timeout", "200ms"), exit=3)


main(at_once=5)
