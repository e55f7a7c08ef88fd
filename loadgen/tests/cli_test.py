"""The command line, the reports, and what happens around a test."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import threading

from harness import LOADGEN, OK, expect, faulty, loadgen, main, report, scratch, scripted, stall, started


def test_help_and_version():
    assert loadgen("--version").stdout.startswith("eleventh-loadgen ")
    for command in ([], ["stall"], ["run"], ["sweep"], ["compare"], ["merge"]):
        finished = loadgen(*command, "--help")
        assert finished.returncode == 0 and "Example" in finished.stdout


def test_wrong_usage_names_the_cause_and_sends_nothing():
    seen = []
    with scripted(lambda request, _: seen.append(request)) as url, scratch() as folder:
        (folder / "deep").write_text("[" * 100_000)
        (folder / "newer").write_text('{"format": 2, "command": "run"}')
        (folder / "cut").write_text('{"format": 1, "command": "run"}')
        (folder / "wide").write_text("curl " + url, encoding="utf-16")
        for arguments, cause in [
            ([], "give a command"), (["stall"], "give a URL"), (["run", "s" + url], "must start with"),
            (["stall", url, "--mode", "x"], "--mode must be"), (["run", url, "-d", "soon"], "not a duration"),
            (["run", url, "-c", "0"], "--connections"), (["run", url, "--fast"], "no option --fast"),
            (["run", url, "-H", "A: b\r\nC: d"], "line break"), (["run", url, "-X", "GET /"], "one word"),
            (["run", url + "/{{value}}"], "needs --values"), (["run", url, "--data", "@/dev/zero"], "64 MiB"),
            (["run", url, "--json", folder / "no/such"], "cannot write"),
            (["run", url, "--start-at", "1000"], "ago"), (["run", "--curl", folder / "wide"], "UTF-16"),
            (["stall", url, "--min-cap", 2000], "raise --max"), (["merge", folder / "deep"], "not JSON"),
            (["merge", folder / "newer"], "newer one"), (["merge", folder / "cut"], "damaged"),
            (["compare", folder / "cut", folder / "none"], "cannot read"),
        ]:
            finished = loadgen(*arguments)
            assert finished.returncode == 2 and cause in finished.stderr, (arguments, finished.stderr)
    assert not seen


def test_modes_that_can_wedge_ask_unless_the_host_is_plainly_loopback():
    seen = []
    with scripted(lambda request, peer: seen.append(request) or peer.sendall(OK)) as url:
        # The same server, in a spelling that the check does not take for loopback.
        command = ("stall", url.replace("127.0.0.1", "127.1"), "--max", 2, "--mode")
        for mode in ("abort", "repeat", "burst"):
            finished = loadgen(*command, mode)
            assert finished.returncode == 2 and "--yes" in finished.stderr
        for answer, status in ((b"\n", 2), (b"y\n", 0)):
            assert not seen
            keyboard, terminal = pty.openpty()
            os.write(keyboard, answer)
            assert loadgen(*command, "repeat", stdin=terminal).returncode == status
        assert loadgen(*command, "repeat", "--yes").returncode == 0


def test_credentials_and_markup_reach_no_output():
    echo = b"HTTP/1.1 302 \r\nLocation: /<script>\xc2\x9b\xff/SECRET-bearer/SECRET-cookie?id=SECRET\r\n\r\n"
    with scripted(OK) as healthy, scripted(echo) as echoing, scratch() as folder:
        files = ("--json", folder / "json", "--html", folder / "html")
        secrets = ("-H", "Authorization: Bearer SECRET-bearer", "-b", "session=SECRET-cookie")
        output = ""
        for url in (healthy, echoing):
            url = url.replace("//", "//me:SECRET@") + "/?t=SECRET"
            for command in (["run", "-d", "100ms"], ["stall", "--max", 2, "--control", "/?key=SECRET"]):
                finished = loadgen(*command, url, *secrets, *files)
                page = (folder / "html").read_text()
                assert "<script" not in page and "http://" not in page.replace("http://***@127.0.0.1", "")
                output += finished.stdout + finished.stderr + (folder / "json").read_text() + page
        here = healthy.removeprefix("http://")
        for arguments in (["-H", "Authorization:", "Bearer", "SECRET"], ["-H", "Bearer SECRET"],
                          ["--curl", "curl --proxy-user=me:SECRET " + healthy],
                          ["--database", f"postgresql://me:SECRET%zz@{here}"],
                          ["--database", f"postgresql://me:a@SECRET@{here}/x?hostaddr=127.0.0.1"]):
            finished = loadgen("stall", healthy, *arguments)
            assert finished.returncode == 2
            output += finished.stderr
    assert "redirects to /<script>" in output and "SECRET" not in output and "\x9b" not in output


def test_headers_go_to_a_probe_only_on_the_same_origin():
    seen = []
    with scripted(OK) as url, scripted(lambda sent, peer: seen.append(sent) or peer.sendall(OK)) as other:
        stall(url, "--max", 1, "--probe", other, "-H", "Authorization: x")
        assert seen and not any(b"Authorization" in request for request in seen)
        stall(other, "--max", 1, "--probe", "/probe", "-H", "Authorization: x")
        assert seen[-1].startswith(b"GET /probe") and b"Authorization: x" in seen[-1]


def test_the_story_and_the_page_show_the_stall():
    with faulty("--pool-size", 20) as url, scratch() as folder:
        finished = loadgen("stall", url + "/hold", "--patience", "700ms", "--html", folder / "page.html")
        page = (folder / "page.html").read_text()
    assert finished.stdout.startswith("The service serves 20 users at once; user 21 waits in silence.\n")
    assert "user 12 " in finished.stderr and "20 are served" in finished.stderr
    assert page.count("<svg") == 4 and ">user 21<" in page and "nan" not in page


def test_colour_and_live_progress_are_for_terminals_only():
    def on_terminal(url, **environment):
        screen, terminal = pty.openpty()
        subprocess.run([LOADGEN, "run", url, "-d", "200ms"], stdout=terminal, stderr=terminal,
                       env=os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment)
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):
            while block := os.read(screen, 4096):
                shown += block
        return shown

    with scripted(OK) as url:
        shown = on_terminal(url)
        assert b"\x1b[1;" in shown and b"second 1:" in shown
        assert b"\x1b[1;" not in on_terminal(url, NO_COLOR="1")
        piped = loadgen("run", url, "-d", "200ms")
        assert "\x1b" not in piped.stdout + piped.stderr


def test_a_reader_that_has_left_costs_neither_the_report_nor_the_exit_status():
    reader, writer = os.pipe()
    os.close(reader)
    with faulty("--pool-size", 2) as url, scratch() as folder, open(writer) as closed:
        command = [LOADGEN, "stall", url + "/hold", "--patience", "700ms", "--json", folder / "report"]
        assert subprocess.run(command, stdout=closed, stderr=closed).returncode == 1
        expect(json.loads((folder / "report").read_text()), cap=2)


def test_ctrl_c_still_gives_a_report():
    for command, status in ((["run", "-d", "1h", "-t", 2], 0), (["stall", "--mode", "repeat"], 3),
                            (["sweep"], 3)):
        seen = threading.Semaphore(0)
        replies = iter([OK] * 30)
        with scripted(lambda _, peer: seen.release() or peer.sendall(next(replies, b""))) as url:
            with started(LOADGEN, *command, url, "-q", "--json", "-") as process:
                for _ in range(31):
                    assert seen.acquire(timeout=60)
                process.send_signal(signal.SIGINT)
                found = json.load(process.stdout) | {"exit": process.wait()}
        expect(found, interrupted=True, exit=status)


def test_its_own_descriptors_are_raised_and_never_blamed_on_the_server():
    def limited(soft, hard):
        return {"through": ("prlimit", f"--nofile={soft}:{hard}")}

    with faulty() as url:
        holding = ("stall", url + "/hold-safe", "--max", 200, "--patience", "700ms")
        expect(report(*holding, **limited(64, 256)), verdict="no_limit")
        found = report(*holding, **limited(64, 64))
        expect(found, verdict="inconclusive", cap=None, exit=3)
        assert "its own limit" in found["reason"]
        found = report("run", url + "/health", "-c", 200, "-t", 2, **limited(64, 64))
        assert "its own limit" in found["error"]


main()
