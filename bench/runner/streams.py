"""A crowd of SSE or WebSocket clients."""

import contextlib
import select
import socket
import time

from .lab import Server
from .process import Failure

UPGRADE = ("Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
           "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n")
# Its last byte occurs in no framing, so messages can be counted without parsing.
MESSAGE = b"x" * 63 + b"!"
PATIENCE_SECONDS = 30
CONNECT_AT_ONCE = 500  # Well within a listen backlog.


class Crowd(contextlib.ExitStack):
    def __init__(self, server: Server) -> None:
        super().__init__()
        self._server = server
        self._streams: dict[int, socket.socket] = {}
        self._poller = self.enter_context(select.epoll())

    def join(self, path: str, count: int) -> None:
        """Returns once each new client has had the right status and the server's "hello"."""
        extra, status = (UPGRADE, b" 101") if path == "/websocket" else ("", b" 200")
        request = f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{extra}\r\n".encode()
        for joined in range(0, count, CONNECT_AT_ONCE):
            for stream in [self._send(request) for _ in range(min(CONNECT_AT_ONCE, count - joined))]:
                if status not in (head := self._read_until(stream, b"hello"))[:12]:
                    raise Failure(f"{self._server.name} answered {path} with {head[:200]!r}")
                stream.setblocking(False)
                self._streams[stream.fileno()] = stream
                self._poller.register(stream, select.EPOLLIN)

    def require_open(self) -> None:
        self._drain(self._poller.poll(0, len(self._streams)))

    def publish_for(self, seconds: float, path: str) -> tuple[float, float]:
        """Each message reaches every client before the next is sent. Returns deliveries and seconds."""
        head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(MESSAGE)}\r\n\r\n"
        publisher = self._send(b"")
        began, delivered = time.monotonic(), 0
        while time.monotonic() < began + seconds:
            publisher.sendall(head.encode() + MESSAGE)
            expected = delivered + len(self._streams)
            while delivered < expected:
                if not (ready := self._poller.poll(PATIENCE_SECONDS)):
                    raise Failure(f"{self._server.name} left {expected - delivered} clients waiting")
                delivered += self._drain(ready)
            self._read_until(publisher, b"published")
        return delivered, time.monotonic() - began

    def _send(self, request: bytes) -> socket.socket:
        address = ("127.0.0.1", self._server.port)
        stream = self.enter_context(socket.create_connection(address, PATIENCE_SECONDS))
        stream.sendall(request)
        return stream

    def _read(self, stream: socket.socket) -> bytes:
        if not (piece := stream.recv(4096)):
            raise Failure(f"{self._server.name} closed a stream")
        return piece

    def _read_until(self, stream: socket.socket, end: bytes) -> bytes:
        received = b""
        while end not in received:
            received += self._read(stream)
        return received

    def _drain(self, ready: list[tuple[int, int]]) -> int:
        return sum(self._read(self._streams[descriptor]).count(MESSAGE[-1:]) for descriptor, _ in ready)
