"""The Python implementation's adapter, going wrong at its fifth app in the way that is named."""

import os
import subprocess
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "fixtures/subjects/python"))
from adapter.core import Adapter  # noqa: E402

HOSTILE = "<script>alert(1)</script>]]>\x1b[31m postgresql://ada:hunter2@db/x"


def drip(request):
    request.connection.sendall(b"HTTP/1.1 200 OK\r\n")
    while True:
        request.connection.sendall(b"X: y\r\n")
        time.sleep(0.05)


def flood(request):
    request.connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n")
    while True:
        request.connection.sendall(b" " * 65536)


FAULTS = {
    "crash": lambda request: os._exit(7),
    "silence": lambda request: time.sleep(1000),
    "drip": drip,
    "flood": flood,
    "not-http": lambda request: request.connection.sendall(b"hello\r\n\r\n"),
    "not-json": lambda request: request.respond(200, HOSTILE),
    "too-deep": lambda request: request.respond(200, '{"events":' + "[" * 100_000),
    "status": lambda request: request.respond(500, "no"),
    "bad-event": lambda request: request.respond(200, '{"events":[{"request":"r","event":"leave"}]}'),
    "endless-trace": lambda request: request.respond(
        200, '{"events":[' + ",".join(['{"request":"r","event":"x"}'] * 20_000) + "]}"),
    "heavy-trace": lambda request: request.respond(
        200, '{"events":[{"request":"' + "r" * 4_000_000 + '","event":"x"}]}'),
}


class Broken(Adapter):
    apps = 0

    def on_hello(self, message):
        return {**super().on_hello(message), "name": HOSTILE}

    def handle(self, request):
        self.apps += request.path == "/_suite/app"
        if self.apps >= 5 and request.path == "/_suite/events":
            FAULTS[sys.argv[1]](request)
        else:
            super().handle(request)


child = subprocess.Popen(["sleep", "1000"])
print(f"child {child.pid} {HOSTILE}", file=sys.stderr, flush=True)
Broken(0)
time.sleep(1000)
