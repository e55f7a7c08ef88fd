"""Drives the routes of websocket_test.cpp with the websockets package. Usage: SCENARIO PORT."""
import asyncio
import sys

import websockets


async def close_code(socket):
    try:
        while True:
            await socket.recv()
    except websockets.ConnectionClosed:
        return socket.close_code


async def refusal(url, **options):
    try:
        async with websockets.connect(url, **options):
            return 101
    except websockets.InvalidStatusCode as error:
        return error.status_code


async def echo(url):
    async with websockets.connect(url + "/echo", max_size=None) as socket:
        assert socket.response_headers["X-Hook"] == "ran"
        for message in ["é", "", b"\x00\xff", "x" * (1 << 20)]:
            await socket.send(message)
            assert await socket.recv() == message
        await socket.send(["frag", "ments"])
        assert await socket.recv() == "fragments"
        await (await socket.ping())
    assert socket.close_code == 1000


async def closes(url):
    for message, code in [("x" * ((1 << 20) + 1), 1009), ("throw", 1011), ("close", 4000)]:
        async with websockets.connect(url + "/echo") as socket:
            await socket.send(message)
            assert await close_code(socket) == code, (code, socket.close_code)


async def origins(url):
    assert await refusal(url + "/echo", origin="http://foreign.example") == 403
    assert await refusal(url + "/echo", origin="null") == 403
    assert await refusal(url + "/echo", origin=url.replace("ws:", "http:")) == 101
    assert await refusal(url + "/echo", origin="https://friend.example") == 101
    assert await refusal(url + "/echo", extra_headers={"X-Deny": "1"}) == 401


async def pushed(url):
    async with websockets.connect(url + "/push") as socket:
        for _ in range(100):
            await socket.send("ping")
        seen = [await socket.recv() for _ in range(500)]
        assert seen.count("ping") == 100 and seen.count("p" * 5000) == 400


async def stopped(url):
    async with websockets.connect(url + "/echo") as socket:
        await socket.send("ready")
        assert await close_code(socket) == 1001


asyncio.run(globals()[sys.argv[1]]("ws://127.0.0.1:" + sys.argv[2]))
