from contextlib import suppress

from flask import Flask, request

held: list[str] = []
metrics: list[float] = []
app = Flask(__name__)
app.add_url_rule("/<int:count>", "index", lambda count: "done")
app.before_request(lambda: held.append("connection"))
app.teardown_request(lambda error: held.remove("connection"))
app.teardown_request(lambda error: metrics.append(1 / int(request.path[1:])))  # It has a bug.

for path in "/1", "/0":
    with suppress(ZeroDivisionError):
        app.test_client().get(path)
    print(f"held after {path}: {held}")
