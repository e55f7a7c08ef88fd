"""The part of an adapter that knows no framework: control messages, trace, gates and step interpreter.

Subclass App for your framework, and pass it to serve(). The manual's page is adapter-kits.md.
"""

import asyncio
import inspect
import json
import os
import sys
import threading
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import ThreadingMixIn
from typing import Any, Generic, NoReturn, TypeVar
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

Json = dict[str, Any]
Context = TypeVar("Context")


class Trace:
    """The events and gates of one app. Any thread may call any method."""

    def __init__(self) -> None:
        self.events: list[Json] = []
        self.gates: dict[tuple[str, str], Future[None]] = defaultdict(Future)
        self.retired = False
        self.changed = threading.Condition()

    def record(self, request: str, event: str, name: str = "", **fields: Any) -> None:
        with self.changed:
            self.events.append({"request": request, "event": event, "name": name, **fields})
            self.changed.notify_all()

    def read(self, message: Json) -> Json:
        with self.changed:
            start: int = message["from"]
            self.changed.wait_for(lambda: len(self.events) > start, message["wait_ms"] / 1000)
            return {"events": self.events[start:]}

    def arrive(self, request: str, gate: str) -> "Future[None]":
        """Records `waiting`. The result is done once the gate is open."""
        with self.changed:
            self.record(request, "waiting", gate)
            if self.retired:
                self.open({"request": request, "gate": gate})
            return self.gates[request, gate]

    def open(self, message: Json) -> Json:
        with self.changed:
            gate = self.gates[message["request"], message["gate"]]
            if not gate.done():
                gate.set_result(None)
        return {}

    def retire(self) -> None:
        """Opens every gate for good, so that the requests of a replaced app can end."""
        with self.changed:
            self.retired = True
            for request, gate in self.gates:
                self.open({"request": request, "gate": gate})


@dataclass
class Progress:
    done: int = 0


class App(Generic[Context]):
    """One app of the suite. A Context is whatever the framework hands to a hook or route.

    The action `x` is the method `do_x(action, context)`. One that returns anything but None ends its step,
    and run() returns that: it is for frameworks in which a step answers by returning a response.
    """

    def __init__(self, spec: Json) -> None:
        self.spec = spec
        self.trace = Trace()
        self.bodies: dict[str, str] = {}

    def start(self) -> int:
        """Builds the app of `self.spec["items"]`, serves it on 127.0.0.1, and returns the port."""
        raise NotImplementedError

    def close(self) -> None:
        """Frees what start() took, once the app has been replaced. It may block."""

    def stop(self) -> list[str]:
        """For `shutdown`: calls the framework's, and returns the parts that it names as failed."""
        raise NotImplementedError

    def id_of(self, context: Context) -> str:
        """The request's X-Request header."""
        raise NotImplementedError

    def surroundings(self, context: Context) -> Json:
        """`context`, `state` and perhaps `thread`, as the framework has them now."""
        raise NotImplementedError

    def run(self, step: Json, context: Context) -> Any:
        with self.running(step, context) as progress:
            for action in step["actions"]:
                answer = self.perform(action, context)
                progress.done += 1
                if answer is not None:
                    return answer
        return None

    async def run_async(self, step: Json, context: Context) -> Any:
        """As run(), on an event loop. An action may then be `async def`."""
        with self.running(step, context) as progress:
            for action in step["actions"]:
                answer = await self.perform_async(action, context)
                progress.done += 1
                if answer is not None:
                    return answer
        return None

    def end(self, request: str) -> None:
        """Call it when the framework has wholly finished with the request."""
        self.trace.record(request, "end")

    def built(self, context: Context) -> str:
        """Takes what `build` has set, for a framework whose responses have no body until they are sent."""
        return self.bodies.pop(self.request_of(context), "")

    def report(self, action: Json, context: Context, value: object) -> None:
        self.trace.record(self.request_of(context), "value", action["name"], value=value)

    @contextmanager
    def running(self, step: Json, context: Context) -> Iterator[Progress]:
        """Records `enter` and `leave` around a step."""
        request, progress, threw = self.request_of(context), Progress(), True

        def record(event: str, **fields: Any) -> None:
            with adapter_code():
                found = {} if context is None else self.surroundings(context)
            self.trace.record(request, event, step["id"], **fields, **found)

        record("enter")
        try:
            yield progress
            threw = False
        finally:
            record("leave", done=progress.done, threw=threw)

    def perform(self, action: Json, context: Context) -> Any:
        method = getattr(self, "do_" + action["do"], None)
        if not method:
            give_up(f"write do_{action['do']}(), or list \"{action['do']}\" in `absent`")
        if "pad" in action:
            action = {**action, "body": action["body"] + "." * action["pad"]}
        return method(action, context)

    async def perform_async(self, action: Json, context: Context) -> Any:
        if action["do"] == "wait":
            gate = self.trace.arrive(self.request_of(context), action["gate"])
            return await asyncio.shield(asyncio.wrap_future(gate))
        if action["do"] == "try":
            with suppress(Exception):
                await self.run_async(action["step"], context)
            return None
        answer = self.perform(action, context)
        return await answer if inspect.isawaitable(answer) else answer

    def request_of(self, context: Context) -> str:
        """A step that no request started has the context None."""
        with adapter_code():
            return "" if context is None else self.id_of(context)

    def do_wait(self, action: Json, context: Context) -> None:
        self.trace.arrive(self.request_of(context), action["gate"]).result()

    def do_try(self, action: Json, context: Context) -> None:
        with suppress(Exception):
            self.run(action["step"], context)

    def do_build(self, action: Json, context: Context) -> None:
        self.bodies[self.request_of(context)] = action["body"]

    def do_throw(self, action: Json, context: Context) -> None:
        if "status" in action:
            raise self.http_error(action["status"], action["message"])
        raise RuntimeError(action["message"])

    def http_error(self, status: int, message: str) -> Exception:
        """The framework's kind of exception that carries a status."""
        give_up('write http_error(), or list "throw.status" in `absent`')


def give_up(problem: str) -> NoReturn:
    """Ends the process: the framework would catch an exception, and be blamed for what follows."""
    print(f"The adapter has a fault: {problem}", file=sys.stderr, flush=True)
    os._exit(1)


@contextmanager
def adapter_code() -> Iterator[None]:
    """Around code of the adapter's that has no reason to raise."""
    try:
        yield
    except Exception:
        give_up(traceback.format_exc())


class Control:
    """Answers the suite. The control message `x` is the method `on_x`."""

    def __init__(self, make_app: Callable[[Json], App[Any]], hello: Json) -> None:
        self.make_app = make_app
        self.hello = {"protocol": 1, **hello}
        self.app: App[Any] = App({})

    def answer(self, path: str, body: bytes) -> str:
        with adapter_code():
            return json.dumps(getattr(self, "on_" + path.removeprefix("/_suite/"))(json.loads(body)))

    def announce(self, port: int) -> None:
        self.hello["port"] = port
        print(json.dumps(self.hello), flush=True)

    def on_hello(self, message: Json) -> Json:
        return self.hello

    def on_app(self, message: Json) -> Json:
        self.app.trace.retire()
        in_background(self.app.close)
        self.app = self.make_app(message)
        return {"port": self.app.start()}

    def on_events(self, message: Json) -> Json:
        return self.app.trace.read(message)

    def on_open(self, message: Json) -> Json:
        return self.app.trace.open(message)

    def on_stop(self, message: Json) -> Json:
        app = self.app
        in_background(lambda: app.trace.record("", "stopped", failed=app.stop()))
        return {}


def in_background(work: Callable[[], object]) -> None:
    threading.Thread(target=work, daemon=True).start()


def serve(make_app: Callable[[Json], App[Any]], name: str, profiles: Iterable[str] = ("core",),
          absent: Iterable[str] = (), port: int = 0) -> None:
    """Announces the adapter, and answers the suite until the process ends."""
    control = Control(make_app, {"name": name, "profiles": list(profiles), "absent": list(absent)})

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            reply = control.answer(self.path, self.rfile.read(int(self.headers["Content-Length"]))).encode()
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(reply), reply))

    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    control.announce(server.server_port)
    server.serve_forever()


class WsgiServer(ThreadingMixIn, WSGIServer):
    """Serves a WSGI application at `server_port`, on a thread for each request, and records each `end`."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, app: App[Any], application: Callable[[Json, Any], Iterable[bytes]]) -> None:
        class Handler(WSGIRequestHandler):
            disable_nagle_algorithm = True
            headers: Any = {}

            def handle(self) -> None:
                try:
                    super().handle()
                finally:
                    if "X-Request" in self.headers:
                        app.end(self.headers["X-Request"])

            def log_message(self, format: str, *args: Any) -> None:
                pass

        # Unlike a production server, wsgiref would send a body for HEAD, with its error page too, and a
        # second response if close() raises.
        def respond(environ: Json, start_response: Any) -> Iterator[bytes]:
            try:
                body = application(environ, start_response)
            except Exception:
                start_response("500 Internal Server Error", [], sys.exc_info())
                body = []
            try:
                for chunk in body:
                    yield b"" if environ["REQUEST_METHOD"] == "HEAD" else chunk
                yield b""  # Sends the headers of an empty response.
            finally:
                with suppress(Exception):
                    getattr(body, "close", list)()

        super().__init__(("127.0.0.1", 0), Handler)
        self.set_app(respond)
        in_background(self.serve_forever)

    def close(self) -> None:
        self.shutdown()
        self.server_close()
