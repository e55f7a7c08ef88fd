"""An adapter for the toy framework beside it. Replace each use of `toy` with your framework's own API.

Repair nothing and invent nothing: what your framework lacks goes in `absent`, at the bottom.
"""

from functools import partial

import toy
from eleventh_kit import App, Json, serve


class Starter(App[toy.Exchange]):
    def start(self) -> int:
        """Builds one app and serves it on a free port. For WSGI, eleventh_kit.WsgiServer does the serving."""
        self.root = toy.Block()
        self.register(self.root, self.spec["items"])
        self.server = toy.Server(self.handle)
        return self.server.server_port

    def close(self) -> None:
        self.server.close()

    def register(self, block: toy.Block, items: list[Json]) -> None:
        for item in items:
            step = partial(self.run, item)  # On an event loop, use run_async.
            if item["kind"] == "block":
                self.register(block.block(item["path"]), item["items"])
            elif item["kind"] == "route":
                block.route(item["path"], item["methods"], step)
            else:  # on_request, before, error, after or on_complete
                block.hook(item["kind"], step)

    def handle(self, exchange: toy.Exchange) -> None:
        """`end` is recorded around the framework, never in one of its hooks."""
        try:
            self.root.dispatch(exchange)
        finally:
            self.end(self.id_of(exchange))

    def id_of(self, exchange: toy.Exchange) -> str:
        return str(exchange.http.headers["X-Request"])

    def surroundings(self, exchange: toy.Exchange) -> Json:
        """If your framework has a current request, as flask.request is, read both from that."""
        return {"context": self.id_of(exchange), "state": exchange.state.get("remembered")}

    def http_error(self, status: int, message: str) -> Exception:
        return toy.HttpError(status, message)

    def do_send(self, action: Json, exchange: toy.Exchange) -> None:
        """If your steps answer by returning a response, return it here: run() passes it on."""
        exchange.send(action["status"], action["body"])

    def do_build(self, action: Json, exchange: toy.Exchange) -> None:
        """If your framework has no such thing, delete this, and answer with self.built(exchange)."""
        exchange.body = action["body"]

    def do_remember(self, action: Json, exchange: toy.Exchange) -> None:
        exchange.state["remembered"] = self.id_of(exchange)

    def do_on_close(self, action: Json, exchange: toy.Exchange) -> None:
        exchange.close_tasks.append(partial(self.run, action["step"]))


if __name__ == "__main__":
    # For example, absent=["on_complete", "on_close", "throw.status"].
    serve(Starter, name="toy", profiles=["core"], absent=[])
