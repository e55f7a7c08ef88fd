"""What real servers send, and what real requests need."""

import asyncio
import queue
import socket
import ssl
import threading

import websockets

from harness import LOADGEN, OK, expect, loadgen, main, report, reserved_port, scratch, scripted, stall
from servers import certificate, refusal, succeeds

SHORT = ("-c", 2, "-d", "1s")
# A sanitizer's shadow memory would count against the cap.
CAPPED = () if b"san_init" in LOADGEN.read_bytes() else ("prlimit", f"--data={128 << 20}", "--cpu=20")


def requests_of(*arguments, path="/", **options):
    """What the server got from a short run."""
    seen = []
    with scripted(lambda request, peer: seen.append(request) or peer.sendall(OK)) as url:
        typed = [str(word).replace("URL", url + path) for word in arguments]
        if "input" in options:
            options["input"] = options["input"].replace("URL", url + path)
        finished = loadgen("run", *typed, *SHORT, **options)
    assert finished.returncode == 0, finished.stderr + finished.stdout
    return set(seen)


def test_interim_responses_chunks_and_trailers():
    with scripted(b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 200 OK\r\n"
                  b"Transfer-Encoding: chunked\r\n\r\n3;x=y\r\nabc\r\n0\r\nSum: 1\r\n\r\n") as url:
        expect(succeeds(url), resent=0)


def test_a_body_that_ends_with_the_connection():
    with scripted(lambda _, peer: peer.sendall(b"HTTP/1.0 200 OK\r\n\r\nabc") or False) as url:
        expect(succeeds(url), resent=0)


def test_a_kept_alive_connection_that_closes_unannounced():
    with scripted(lambda _, peer: peer.sendall(OK) or False) as url:
        succeeds(url, "-X", "PUT", "--data", "x=1")


def test_a_post_that_may_have_been_handled_is_never_sent_again():
    def answer(request, peer):
        handled.append(peer)
        return peer.sendall(OK) if handled.count(peer) == 1 else False

    handled = []
    with scripted(answer) as url:
        found = report("run", url, "-c", 1, "-d", "500ms", "--data", "x=1", "--max-errors", 0)
        expect(found, exit=1, resent=0, errors={"connection closed with no response": found["failed"]})
        assert len(handled) <= 1 + found["started"]
        assert succeeds(url)["resent"] > 0


def test_head_has_no_body():
    with scripted(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n") as url:
        succeeds(url, "-X", "HEAD")


def test_garbage_in_mid_run_fails_those_requests():
    replies = iter([OK, OK, b"\x00\x01 not HTTP at all\r\n\r\n"])
    with scripted(lambda _, peer: peer.sendall(next(replies, OK))) as url:
        found = report("run", url, *SHORT)
    expect(found, failed=1, exit=0)
    assert "not valid HTTP" in next(iter(found["errors"]))


def test_the_trial_names_what_is_wrong():
    with reserved_port() as port:
        assert "connection refused" in refusal(f"http://127.0.0.1:{port}")
    for reply, cause in [(OK.replace(b"200", b"401"), "needs credentials"),
                         (OK.replace(b"200", b"404"), "not found"),
                         (b"HTTP/1.1 302 Found\r\nLocation: /login\r\n\r\n", "redirects to /login"),
                         (b"SSH-2.0-OpenSSH\r\n", "not valid HTTP"),
                         (OK[:-1], "closed mid-response")]:
        seen = []
        with scripted(lambda request, peer: seen.append(request) or peer.sendall(reply) or False) as url:
            assert cause in refusal(url)
            assert cause in stall(url)["reason"]
        assert len(seen) == 2


def test_an_error_status_does_not_wait_for_a_body_that_never_ends():
    with scripted(b"HTTP/1.1 503 Busy\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nfull\r\n") as url:
        found = report("run", url, "-c", 2, "-d", "2s")
    expect(found, errors={"HTTP 503": found["failed"]}, exit=1)


def test_endless_headers_and_chunk_lines_are_refused():
    chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    for start, filler in [(b"HTTP/1.1 200 OK\r\n", b"A: b\r\n"), (b"", b"HTTP/1.1 100 Continue\r\n\r\n"),
                          (chunked + b"1;", b"x"), (chunked + b"0\r\n", b"A: b\r\n")]:
        def answer(_, peer):
            peer.sendall(start)
            while True:
                peer.sendall(filler * 100)

        with scripted(answer) as url:
            cause = refusal(url, through=CAPPED)
        # Beast 1.91 has a limit of its own for a chunk's line.
        assert "64 KiB" in cause or (start.endswith(b";") and "bad chunk extension" in cause), cause


def test_a_body_larger_than_its_memory_is_not_kept():
    sent = threading.Event()

    def answer(_, peer):
        peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (200 << 20))
        for _ in range(200):
            peer.sendall(bytes(1 << 20))
        sent.set()

    with scripted(answer) as url:
        expect(report("run", url, "-c", 1, "-d", "1s", through=CAPPED), failed=0)
    assert sent.is_set()


def test_host_names_and_ipv6():
    with scripted(OK) as url:
        succeeds(url.replace("http://127.0.0.1", "localhost"))
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        print("this machine has no IPv6 loopback, so that was not tried")
        return
    with scripted(OK, host="::1") as url:
        succeeds(url)


def test_https_is_verified_by_default():
    with scratch() as folder, certificate() as (public, key):
        (folder / "large").write_bytes(bytes(300_000))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(public, key)
        with scripted(b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n" + bytes(99999), tls=tls) as url:
            named = url.replace("127.0.0.1", "localhost")
            assert "certificate not trusted" in refusal(named)
            assert "mismatch" in refusal(url, "--cacert", public)
            succeeds(named, "--cacert", public, "--data", f"@{folder / 'large'}")
            succeeds(url, "--insecure")


def test_each_user_gets_a_number_and_a_value():
    with scratch() as folder:
        (folder / "values").write_bytes('\ufeffa"b\r\n\r\né &\r\n'.encode())
        seen = requests_of("URL", "-X", "PUT", "-H", "X-Token: {{value}}", "-b", "a=1", "-b", "b=2", "--data",
                           '{"name": "{{value}}"}', "--values", folder / "values",
                           path="/{{user}}?v={{value}}")
    first, second = (request.decode() for request in sorted(seen))
    assert first.startswith("PUT /1?v=a%22b HTTP/1.1\r\n") and first.endswith('\r\n\r\n{"name": "a\\"b"}')
    assert second.startswith("PUT /2?v=%C3%A9%20%26 ") and "\r\nX-Token: é &\r\n" in second
    assert "\r\nCookie: a=1; b=2\r\n" in first and "\r\nContent-Type: application/json\r\n" in first


def test_json_with_a_byte_order_mark_goes_as_json():
    with scratch() as folder:
        (folder / "body").write_bytes('\ufeff{"a": 1}'.encode())
        (request,) = requests_of("URL", "--data", f"@{folder / 'body'}")
    assert b"Content-Type: application/json\r\n" in request and request.endswith(b'\r\n\r\n{"a": 1}')


def test_a_conditional_request_is_pointed_out():
    with scripted(b"HTTP/1.1 304 Not Modified\r\n\r\n") as url:
        pasted = ("--curl", f"curl {url} -H 'if-none-match: \"1\"'")
        assert any("304" in note for note in succeeds(url, *pasted)["notes"])
        assert not any("304" in note for note in succeeds(url, *pasted, "-H", "If-None-Match:")["notes"])


def test_wrong_input_is_located_and_never_echoed():
    with scratch() as folder, reserved_port() as port:
        url = f"127.0.0.1:{port}"
        (folder / "headers").write_text("A: 1\n\nBearer SECRET\n")
        for arguments, cause in ((["-H", f"@{folder / 'headers'}"], "headers, line 3: "),
                                 (["-d", '{"pw":"SECRET"}'], "A body goes in --data")):
            finished = loadgen("run", url, *arguments)
            assert finished.returncode == 2 and cause in finished.stderr and "SECRET" not in finished.stderr
        finished = loadgen("run", url + "/hooks/SECRET0123456789abcdef/events")
        assert "/hooks/***/events" in finished.stdout and "SECRET" not in finished.stdout + finished.stderr


def test_a_curl_command_reads_the_same_however_it_was_saved():
    command = "curl 'URL' \\\n  -H 'X-Name: Zoë' \\\n  -u me:secret --data-raw $'a\\nb'\n"
    for text in (command, "\ufeff\r\n" + command.replace("\n", "\r\n") + "\r\n"):
        (request,) = requests_of("--curl", "-", input=text)
        (pasted,) = requests_of("--curl", text)
        assert pasted.partition(b"User-Agent")[2] == request.partition(b"User-Agent")[2]
        assert request.startswith(b"POST / ") and request.endswith(b"Content-Length: 3\r\n\r\na\nb")
        assert "X-Name: Zoë\r\n".encode() in request and b"Basic bWU6c2VjcmV0\r\n" in request


def test_a_websocket_server_that_pings_and_wants_a_first_message():
    ports = queue.Queue()

    async def serve():
        slots = asyncio.Semaphore(3)

        async def handle(peer):
            if (await peer.recv()).startswith("join " + "x" * 200):
                await (await peer.ping())
                async with slots:
                    await peer.send("joined " * 100)
                    await peer.wait_closed()

        async def quietly(peer):
            await asyncio.gather(handle(peer), return_exceptions=True)

        async with websockets.serve(quietly, "127.0.0.1", 0) as server:
            ports.put(server.sockets[0].getsockname()[1])
            await asyncio.Future()

    threading.Thread(target=lambda: asyncio.run(serve()), daemon=True).start()
    url = f"ws://127.0.0.1:{ports.get(timeout=60)}"
    expect(stall(url, "--data", "join " + "x" * 200), verdict="stall", cap=3, recovers=True)
    assert "closed with code 1000" in stall(url, "--data", "other")["reason"]


main(at_once=3)
