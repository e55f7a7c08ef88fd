from contextlib import suppress

from flask import Flask, request

held: list[str] = []
app = Flask(__name__)
app.add_url_rule("/<int:count>", "index", lambda count: "done")
app.before_request(lambda: held.append("connection"))
app.teardown_request(lambda error: held.pop())
app.teardown_request(lambda error: 1 / int(request.path[1:]))  # Metrics with a bug.

for path in "/1", "/0":
    with suppress(ZeroDivisionError):
        app.test_client().get(path)
    print(f"held after {path}: {held}")
