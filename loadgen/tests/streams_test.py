"""Streams in run. A busy machine only adds delay, so times are bounded tightly from below."""

import asyncio
import itertools
import json
import queue
import subprocess
import threading
import time
import zlib

import websockets

from harness import expect, loadgen, main, report, scratch, scripted
from servers import refusal, succeeds

SSE = "text/event-stream"


def head(content_type, encoding="identity"):
    return f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\nContent-Encoding: {encoding}\r\n\r\n".encode()


def tokens(content_type, event, filler, encoding="identity", window=None):
    """Five events, the first after 200 ms and then one every 50 ms."""
    def answer(_, peer):
        packer = window and zlib.compressobj(wbits=window)
        peer.sendall(head(content_type, encoding))
        for pause, piece in [(0, filler), (0.2, event), *[(0.05, event + filler)] * 4]:
            time.sleep(pause)
            peer.sendall(packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH) if packer else piece)
        return False

    return scripted(answer)


def check_tokens(url):
    found = succeeds(url)
    streams = found["streams"]
    assert 5 * found["ok"] <= streams["events"] <= 5 * found["started"]
    assert streams["first_event_ms"]["p50"] >= 198 and streams["gap_ms"]["max"] >= 20
    assert streams["gap_ms"]["mean"] < streams["first_event_ms"]["mean"] and streams["event_rate"]["min"] > 0


def test_server_sent_events_plain_and_compressed():
    event = b"data: a\r\ndata: b\r\n\r\n"
    for encoding, window in (("identity", None), ("gzip", 31), ("deflate", 15), ("deflate", -15)):
        with tokens(SSE + "; charset=utf-8", event, b": wait\n\n", encoding, window) as url:
            check_tokens(url)


def test_line_delimited_json():
    with tokens("application/x-ndjson", b'{"token": "a"}\n', b"\n") as url:
        check_tokens(url)


def test_websocket_messages():
    ports = queue.Queue()

    async def handle(peer):
        try:
            await peer.ping()
            for pause in (0.2, 0.05, 0.05, 0.05, 0.05):
                await asyncio.sleep(pause)
                await peer.send(["in two ", "fragments" * 1000])
        except (websockets.ConnectionClosed, websockets.InvalidState):
            pass

    async def serve():
        async with websockets.serve(handle, "127.0.0.1", 0) as server:
            ports.put(server.sockets[0].getsockname()[1])
            await asyncio.Future()

    threading.Thread(target=lambda: asyncio.run(serve()), daemon=True).start()
    check_tokens(f"ws://127.0.0.1:{ports.get(timeout=60)}")
    with scripted(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n") as url:
        assert "not a WebSocket" in refusal(url.replace("http", "ws"))


def test_brotli_and_zstd_and_what_cannot_be_decoded():
    for encoding, program in (("br", "brotli"), ("zstd", "zstd")):
        packed = subprocess.run([program, "-c"], input=b"data: token\n\n" * 5000, capture_output=True).stdout
        with scripted(lambda _, peer: peer.sendall(head(SSE, encoding) + packed) or False) as url:
            found = succeeds(url, users=1)
        assert 5000 * found["ok"] <= found["streams"]["events"] <= 5000 * found["started"]
    bomb = subprocess.run(["zstd", "-c"], input=bytes(200 << 20), capture_output=True).stdout
    for encoding, body, cause in (("gzip", b"\x1f\x8bnonsense", "damaged"), ("lzma", b"", "Content-Encoding"),
                                  ("zstd", bomb, "64 MiB")):
        with scripted(head(SSE, encoding) + body) as url:
            assert cause in refusal(url)


def test_a_stream_that_goes_silent_or_never_starts_is_not_hidden():
    arrivals = itertools.count()

    def answer(_, peer):
        user = next(arrivals)
        peer.sendall(head(SSE))
        for _ in range({1: 0, 2: 3}.get(user, 1000)):
            peer.sendall(b"data: a\n\n")
            time.sleep(0.02)

    with scripted(answer) as url:
        found = report("run", url, "-c", 4, "-d", "5s", "--max-gap", "2s", "--max-first-event-p99", "2s",
                       "--max-gap-p50", "2s", "--max-errors", 0)
    expect(found, ok=0, unfinished=4, stuck=2, exit=1)
    assert [gate["passed"] for gate in found["expectations"]] == [False, True, False, False]


def test_an_error_event_fails_a_stream_that_it_opens_or_ends():
    data, error = b"data: a\n\n", b"event: error\ndata: overloaded\n\n"
    for body, fails in ((error + data, True), (data + error, True), (data + error + data, False)):
        with scripted(lambda _, peer: peer.sendall(head(SSE) + body) or False) as url:
            found = report("run", url, "-c", 1, "-d", "1s")
        expect(found, exit=int(fails), errors={"an error event": found["failed"]} if fails else {})


def test_thresholds_need_evidence():
    with tokens(SSE, b"data: a\n\n", b"") as url:
        for option, missed, met in (("--max-first-event-p50", "100ms", "1m"), ("--max-gap-p99", "1ms", "1m"),
                                    ("--min-event-rate-p99", 1e6, 0.01)):
            expect(report("run", url, "-d", "2s", option, missed), exit=1)
            expect(report("run", url, "-d", "2s", option, met), exit=0)
    with tokens("text/plain", b"a", b"") as url:
        expect(report("run", url, "-d", "2s", "--max-first-event-p99", "1m"), streams=None, exit=1)


def test_merge_compare_and_the_page():
    with tokens(SSE, b"data: a\n\n", b"") as url, scratch() as folder:
        paths = [folder / "a.json", folder / "b.json"]
        for path in paths:
            loadgen("run", url, "-d", "2s", "-t", 2, "--json", path)
        first, second = (json.loads(path.read_text())["streams"] for path in paths)
        merged = report("merge", *paths, "--html", folder / "page.html")
        alone = report("merge", paths[0])["streams"]
        compared = report("compare", *paths)["metrics"]
        page = (folder / "page.html").read_text()
    expect(alone, event_rate=first["event_rate"], lasting=first["lasting"])
    expect(merged["streams"], events=first["events"] + second["events"])
    assert sum(point["events"] for point in merged["series"]) == merged["streams"]["events"]
    assert merged["streams"]["gap_ms"]["max"] == max(first["gap_ms"]["max"], second["gap_ms"]["max"])
    expect(compared["streams/gap_ms/p99"], before=first["gap_ms"]["p99"], after=second["gap_ms"]["p99"])
    assert "first event" in page and "Events a second" in page


main()
