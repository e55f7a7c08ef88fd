"""A toy framework that keeps the rules of `core`. It stands in for yours, so that the starter runs."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Hook = Callable[["Exchange"], object]


class HttpError(Exception):
    def __init__(self, status: int, message: str = "") -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Exchange:
    http: BaseHTTPRequestHandler
    state: dict[str, Any] = field(default_factory=dict)
    close_tasks: list[Hook] = field(default_factory=list)
    allow: str = ""
    body: str = ""
    sent: bool = False

    def send(self, status: int, body: str) -> None:
        if self.sent:
            return
        self.sent = True
        head = f"HTTP/1.0 {status} \r\nAllow: {self.allow}\r\nContent-Length: {len(body.encode())}\r\n\r\n"
        with suppress(OSError):
            self.http.wfile.write((head if self.http.command == "HEAD" else head + body).encode())


class Block:
    def __init__(self, parent: "Block | None" = None, prefix: str = "") -> None:
        self.chain: list[Block] = [*(parent.chain if parent else []), self]
        self.prefix: str = (parent.prefix if parent else "") + prefix
        self.routes: dict[str, dict[str, tuple[Block, Hook]]] = parent.routes if parent else {}
        self.hooks: dict[str, list[Hook]] = defaultdict(list)

    def block(self, prefix: str) -> "Block":
        return Block(self, prefix)

    def route(self, path: str, methods: list[str], work: Hook) -> None:
        self.routes.setdefault(self.prefix + path, {}).update(dict.fromkeys(methods, (self, work)))

    def hook(self, kind: str, hook: Hook) -> None:
        self.hooks[kind].append(hook)

    def inward(self, kind: str) -> list[Hook]:
        return [hook for block in self.chain for hook in block.hooks[kind]]

    def outward(self, kind: str) -> list[Hook]:
        return [hook for block in reversed(self.chain) for hook in block.hooks[kind]]

    def dispatch(self, exchange: Exchange) -> None:
        def miss(exchange: Exchange) -> None:
            raise HttpError(405 if methods else 404)

        methods = self.routes.get(exchange.http.path.partition("?")[0], {})
        exchange.allow = ", ".join(methods)
        hit = exchange.http.command in methods
        block, work = methods.get(exchange.http.command, (self, miss))
        status = 200
        try:
            for stage in self.hooks["on_request"] + (block.inward("before") if hit else []) + [work]:
                if not exchange.sent:
                    stage(exchange)
        except Exception as error:
            status, exchange.body = error.status if isinstance(error, HttpError) else 500, ""
            for hook in block.outward("error"):
                if not exchange.sent:
                    attempt(hook, exchange)
        exchange.send(status, exchange.body)
        for hook in block.outward("after") + self.hooks["on_complete"]:
            attempt(hook, exchange)
        while exchange.close_tasks:
            attempt(exchange.close_tasks.pop(), exchange)


def attempt(hook: Hook, exchange: Exchange) -> None:
    with suppress(Exception):
        hook(exchange)


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, handle: Hook) -> None:
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                handle(Exchange(self))

            do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_GET

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
