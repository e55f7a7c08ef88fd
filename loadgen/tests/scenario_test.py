"""What a scenario's users send, and how their steps are counted."""

import asyncio
import contextlib
import itertools
import queue
import re
import threading
import time

import websockets

from harness import OK, expect, loadgen, main, report, scratch, scripted
from servers import refusal, succeeds

LOGIN = """
[[step]]
url = "/login"
body = '{"name": "user{{user}}"}'
capture = { token = { json = "/data/token" } }

[[step]]
url = ""
headers = { X-Token = "{{token}}" }
"""

MISTAKES = [
    ('url = "SECRET', "not TOML"),
    ('body = SECRET', "not TOML"),
    ('urll = ""', "no key 'urll'"),
    ('method = 1', "must be a string"),
    ('method = "A B"', "one word"),
    ('expect = "("', "regular expression"),
    ('body = "{{late}}"', "{{late}} is no variable"),
    ('send = "a"', "needs a WebSocket"),
    ('headers = "a"', "must be a table"),
    ('headers = { A = "SECRET\\n" }', "one line"),
    ('status = 20', "from 100 to 599"),
    ('capture = { a = "b" }', "one of json"),
    ('capture.a.json = "b"', "JSON pointer"),
    ('capture.a.regex = "b"', "one group"),
    ('capture.a.xpath = "b"', "no key 'xpath'"),
    ('websocket = "yes"', "true or false"),
    ('body_file = "none"', "cannot read"),
    ('until = "a"', "only the last"),
]


def reply(status=200, body="", *headers):
    lines = [f"HTTP/1.1 {status} X", f"Content-Length: {len(body.encode())}", *headers, "", body]
    return "\r\n".join(lines).encode()


@contextlib.contextmanager
def scenario(text):
    with scratch() as folder:
        (folder / "steps.toml").write_bytes(text.encode())
        yield "--scenario", folder / "steps.toml"


@contextlib.contextmanager
def routed(routes):
    """Gives the URL and the requests so far. Each path has a reply, or a function of the request."""
    def answer(request, peer):
        seen.append(request.decode())
        route = routes[re.split(r"[ ?]", request.decode())[1]]
        peer.sendall(route(request.decode()) if callable(route) else route)

    seen = []
    with scripted(answer) as url:
        yield url, seen


def test_users_keep_their_own_cookies_through_a_logins_redirects():
    steps = '[[step]]\nurl = "/a/login"\nform = { name = "u {{user}}" }\n[[step]]\nurl = "/me?u={{user}}"'
    routes = {"/a/login": reply(307, "", "Location: again", "Set-Cookie: old=1; Path=/"),
              "/a/again": lambda request: reply(
                  302, "", "Location: ../home", f"Set-Cookie: id={request.split('name=u%20')[1]}; Path=/",
                  "Set-Cookie: narrow=1", "Set-Cookie: foreign=1; Domain=example.org; Path=/"),
              "/home": reply(200, "", "Set-Cookie: old=; Expires=Thu, 01-Jan-1970 00:00:01 GMT"), "/me": OK}
    with routed(routes) as (url, seen), scenario(steps) as option:
        succeeds(url, *option, "-b", "typed=1", "-b", "id=0")
    sent = {(request.split(" HTTP")[0], re.search("Cookie: (.*)\r", request)[1]) for request in seen}
    assert {pair for pair in sent if "/me" in pair[0]} == {
        ("GET /me?u=1", "typed=1; id=1"), ("GET /me?u=2", "typed=1; id=2")}
    assert {line for line, _ in sent if "/me" not in line} == {"POST /a/login", "POST /a/again", "GET /home"}
    assert sum("/a/login" in request for request in seen) <= 9  # Once for each user, and for the trial.


def test_a_redirect_to_another_server_carries_no_credential():
    with routed({"/": OK}) as (other, seen), scenario('[[step]]\nurl = "/go"\n[[step]]\nurl = ""') as option:
        with routed({"/go": reply(302, "", f"Location: {other}/?{{{{origin}}}}"), "/": OK}) as (url, _):
            succeeds(url.replace("//", "//me:SECRET@"), *option, "-H", "X-Key: SECRET", "-b", "a=SECRET")
        assert seen and not any("SECRET" in request or "Authorization" in request for request in seen)
        assert seen[0].startswith("GET /?%7B%7Borigin%7D%7D ")
        with routed({"/go": reply(302, "", "Location: /go")}) as (url, _):
            assert "step 1: too many redirects" in refusal(url, *option)


def test_captured_values_stay_text():
    steps = r"""
        [[step]]
        url = "/login"
        capture = { a = { json = "/a" }, n = { json = "/n" }, b = { header = "x-B" }, c = { cookie = "c" } }
        [[step]]
        url = "/use?a={{a}}"
        headers = { X-B = "{{b}}{{c}}" }
        body = '{"a": "{{a}}", "n": {{n}}}'
    """
    routes = {"/login": reply(200, r'{"a": "x\"&\n{{b}}", "n": [7]}', "X-b: 1", "Set-Cookie: c=%3D"),
              "/use": OK}
    with routed(routes) as (url, seen), scenario(steps) as option:
        succeeds(url, *option)
    used = next(request for request in seen if "/use" in request)
    assert used.startswith("POST /use?a=x%22%26%0A%7B%7Bb%7D%7D ") and "\r\nX-B: 1=\r\n" in used
    assert used.endswith(r'{"a": "x\"&\u000a{{b}}", "n": [7]}')
    two_lines = reply(200, r'{"data": {"token": "a\r\nB: c"}}')
    with routed({"/login": two_lines}) as (url, _), scenario(LOGIN) as option:
        assert "line break" in refusal(url, *option)


def test_setup_is_not_in_the_latency():
    def login(_):
        time.sleep(1.5)
        return reply(200, '{"data": {"token": "t"}}')

    with routed({"/login": login, "/": OK}) as (url, _), scenario(LOGIN) as option:
        for load in (("-c", 2), ("--rate", 5, "-c", 100)):
            found = report("run", url, *option, *load, "-d", "4s")
            assert found["ok"] > 0 and found["latency_ms_by_outcome"]["ok"]["max"] < 1500
        found = report("run", url, *option, "-d", "300ms")
        expect(found, ok=0, unfinished=10, in_setup=10, exit=1)


def test_a_failure_in_setup_names_the_step_and_the_reply_but_no_secret():
    def login(request):
        return reply(429, "slow down") if '"user2"' in request else reply(200, '{"data": {"token": "t"}}')

    with routed({"/login": login, "/": OK}) as (url, _), scenario(LOGIN) as option:
        found = report("run", url, *option, "-c", 2, "-d", "2s", "--max-errors", 0)
        expect(found, errors={"step 1: HTTP 429": found["failed"]}, replies={"step 1: HTTP 429": "slow down"},
               exit=1)
    body = '{"access_token": "SECRET", "id": "a1b2c3d4e5f6a7b8c9d0", "echo": "SECRET-typed", "ok": true}'
    with routed({"/login": reply(200, body)}) as (url, _), scenario(LOGIN) as option:
        cause = refusal(url, *option, "-H", "X-Key: SECRET-typed")
    assert "step 1: the reply has nothing to capture as token" in cause and '"ok": true' in cause
    assert "SECRET" not in cause and "a1b2" not in cause


def test_expect_decides_what_counts_as_served():
    bodies = itertools.cycle(["price: 1", "try later"])
    with routed({"/": lambda _: reply(200, next(bodies))}) as (url, _):
        found = report("run", url, "-c", 1, "-d", "1s", "--expect", r"^price: \d$")
    assert found["ok"] > 0 and abs(found["ok"] - found["failed"]) <= 1


def test_websocket_steps_with_heartbeats_and_round_trips():
    steps = """
        [[step]]
        url = "/socket"
        websocket = true
        reply = { '^ping$' = "pong" }
        capture = { room = { regex = '^hello (.+)' } }
        [[step]]
        send = '{"room": "{{room}}"}'
        expect = '^joined'
        until = '^joined'
    """
    ports, connections = queue.Queue(), []

    async def handle(peer):
        connections.append(peer)
        with contextlib.suppress(websockets.ConnectionClosed):
            await peer.send('hello "a"')
            while await peer.recv() == r'{"room": "\"a\""}':
                await peer.send("ping")
                await peer.send("joined" if await peer.recv() == "pong" else "lost")

    async def serve():
        async with websockets.serve(handle, "127.0.0.1", 0) as server:
            ports.put(server.sockets[0].getsockname()[1])
            await asyncio.Future()

    threading.Thread(target=lambda: asyncio.run(serve()), daemon=True).start()
    with scenario(steps) as option:
        found = succeeds(f"127.0.0.1:{ports.get(timeout=60)}", *option)
    assert found["streams"]["events"] == found["ok"] and len(connections) <= 9


def test_a_step_posts_while_an_earlier_stream_stays_open():
    steps = """
        [[step]]
        url = "/stream"
        capture = { inbox = { regex = '^(/inbox.*)' } }
        [[step]]
        url = "{{inbox}}"
        method = "POST"
        [[step]]
        expect = '^answer'
    """
    streams = []

    def answer(request, peer):
        if request.startswith(b"GET /stream"):
            streams.append(peer)
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
                         b"data: /inbox?id=%d\n\n" % streams.index(peer))
        else:
            stream = streams[int(request.split()[1].split(b"=")[1])]
            stream.sendall(b"data: other\n\n" + b"data: answer\n\n" * 9)
            peer.sendall(reply(202))

    with scripted(answer) as url, scenario(steps) as option:
        expect(succeeds(url, *option)["streams"], events=18)


def test_a_mistake_names_its_line_and_nothing_is_sent():
    with routed({}) as (url, seen):
        for line, cause in MISTAKES:
            with scenario(f'\ufeff\r\n[[step]]\r\nurl = "/"\r\n{line}\r\n[[step]]\r\nurl = ""') as option:
                finished = loadgen("run", url, *option)
            assert finished.returncode == 2 and "SECRET" not in finished.stderr, line
            assert "steps.toml, line 4: " in finished.stderr and cause in finished.stderr, finished.stderr
        for text, cause in [("", "no [[step]]"), ('[step]\nurl = ""', "double brackets"),
                            ('[[step]]\nexpect = "a"', "line 1: the first step needs a url"),
                            ("a = " + "[" * 100_000, "line 1")]:
            with scenario(text) as option:
                assert cause in loadgen("run", url, *option).stderr
        assert "socket-io" in loadgen("run", url, "--scenario", "socketio").stderr
        assert "no such entry" in loadgen("run", url, "--scenario", "mcp", "--set", "tol=a").stderr
    assert not seen


main()
