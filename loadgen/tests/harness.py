"""Starts servers, runs eleventh-loadgen, and runs a file's test_ functions a few at a time."""

import concurrent.futures
import contextlib
import json
import os
import pathlib
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
import traceback

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("ELEVENTH_BUILD", ROOT / "build"))
LOADGEN = BUILD / "bin/eleventh-loadgen"
POSTGRES = BUILD / "tests/throwaway_postgres"
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
BRIEFLY = ("--recovery", "400ms")  # For services that never recover.


@contextlib.contextmanager
def started(*command):
    """The process ends with the block, or with this one if that is killed."""
    with subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *map(str, command)], stdout=subprocess.PIPE,
                          text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def serving(*command):
    """Gives the URL that ends the server's first line."""
    with started(*command) as process:
        yield process.stdout.readline().split()[-1]


def faulty(*options):
    return serving(sys.executable, "-B", ROOT / "fixtures/services/faulty/serve.py", *options)


@contextlib.contextmanager
def reserved_port():
    """The kernel picks it. It refuses connections until a server binds it too, with SO_REUSEADDR."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="load gen ") as folder:
        yield pathlib.Path(folder)


@contextlib.contextmanager
def scripted(answer, host="127.0.0.1", tls=None, on_accept=lambda: None):
    """Calls answer(request_bytes, socket) for each request, and closes the connection if it returns False.
    In place of a function, bytes are sent as they are."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            on_accept()
            with contextlib.suppress(OSError):
                self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                peer = tls.wrap_socket(self.request, server_side=True) if tls else self.request
                with peer.makefile("rb") as incoming:
                    while request := read_request(incoming):
                        if (answer(request, peer) if callable(answer) else peer.sendall(answer)) is False:
                            break

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        daemon_threads = True
        request_queue_size = 512

    with Server((host, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            address = f"[{host}]" if ":" in host else host
            yield f"{'https' if tls else 'http'}://{address}:{server.server_address[1]}"
        finally:
            server.shutdown()


def read_request(incoming):
    head, length = b"", 0
    while (line := incoming.readline()) != b"\r\n":
        if not line:
            return None
        head += line
        if line.lower().startswith(b"content-length:"):
            length = int(line.split(b":")[1])
    return head + b"\r\n" + incoming.read(length)


def loadgen(*arguments, through=(), **options):
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run([*through, LOADGEN, *map(str, arguments)], capture_output=True, text=True,
                          timeout=200, **options)


def report(*arguments, **options):
    """The JSON report, with the exit status as "exit"."""
    finished = loadgen(*arguments, "--json", "-", **options)
    assert finished.stdout, finished.stderr
    return json.loads(finished.stdout) | {"exit": finished.returncode}


def stall(url, *arguments):
    """With less patience than the default, unless it is stated."""
    patience = () if "--patience" in arguments else ("--patience", "700ms")
    return report("stall", url, *patience, *arguments)


def expect(found, **wanted):
    brief = {key: value for key, value in found.items() if key not in ("users", "histograms")}
    assert {key: found[key] for key in wanted} == wanted, f"wanted {wanted} in {brief}"


def timed(test):
    start = time.monotonic()
    test()
    print(f"{time.monotonic() - start:5.1f} s  {test.__name__}", flush=True)


def main(at_once=4):
    """Most tests only wait, so they overlap. Names on the command line select some."""
    tests = {name: test for name, test in vars(sys.modules["__main__"]).items()
             if name.startswith("test_") and (name in sys.argv or len(sys.argv) == 1)}
    with concurrent.futures.ThreadPoolExecutor(at_once) as pool:
        outcomes = {name: pool.submit(timed, test) for name, test in tests.items()}
    failures = {name: outcome.exception() for name, outcome in outcomes.items() if outcome.exception()}
    for name, failure in failures.items():
        print("FAILED", name, "".join(traceback.format_exception(failure)), sep="\n")
    print(f"{len(tests) - len(failures)} of {len(tests)} passed")
    sys.exit(1 if failures or not tests else 0)
