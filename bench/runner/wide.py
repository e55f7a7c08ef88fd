"""Other kinds of work beside Go, each at its usual size and at ten times that."""

import contextlib
import json
import pathlib
import random
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .lab import OURS, Lab, Server
from .load import Request, Trial, fetch, in_turn, medians_of, metered, ratio_of, wrk
from .streams import Crowd
from .table import Table, Target, targets_table

BROWSER_HEADERS = {
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 "
                  "Safari/537.36",
    "Accept": "application/json, text/plain, */*",
    "Accept-Encoding": "gzip, deflate, br, zstd",
    "Accept-Language": "en-GB,en;q=0.9",
    "Content-Type": "application/json",
    "Cookie": "theme=dark; consent=analytics%3Dno; session=" + "0123456789abcdef" * 4,
    "Origin": "https://shop.example",
    "Referer": "https://shop.example/basket?step=2",
    "Sec-Ch-Ua": '"Chromium";v="140", "Not=A?Brand";v="24"',
    "Sec-Ch-Ua-Mobile": "?0",
    "Sec-Ch-Ua-Platform": '"Linux"',
    "Sec-Fetch-Dest": "empty",
    "Sec-Fetch-Mode": "cors",
    "Sec-Fetch-Site": "same-origin",
    "X-Request-Id": "6f1c2a9e-3b7d-4c55-9e10-8a2b4d6f0c31",
}

BOOK = (r'\{"id":\d+,"title":"The \\"\d+\\" Steps","cents":999,"in_print":true,"isbn":"[-0-9a-f]{36}",'
        r'"added":"[-0-9]{10}T[^"]+"\}')
FILE_SIZES = (10**6, 10**7)
ROUNDS_FOR_A_TARGET = 7

Measure = Callable[[Lab, Server, int], Trial]


@dataclass
class Work:
    name: str
    unit: str
    measure: Measure
    routes: int = 500
    cores: int = 1
    target: Target | None = None  # As a multiple of Go's rate.
    options: tuple[str, ...] = ()


def requests(request: Request) -> Measure:
    return lambda lab, server, seconds: wrk(lab, server, request, seconds)


def order(items: int) -> Measure:
    lines = [{"sku": f"sku-{i:05}", "quantity": 2, "cents": 1250} for i in range(items)]
    receipt = {"id": "42", "customer": "ada", "total": 2500 * items,
               "lines": [{"sku": line["sku"], "cents": 2500} for line in lines]}
    answer = re.escape(json.dumps(receipt, separators=(",", ":"))) + r"\n?"
    return requests(Request("/api/v1/tenants/acme/shop/orders250/42", answer, BROWSER_HEADERS,
                            json.dumps({"customer": "ada", "items": lines}).encode()))


def cursor(rows: int) -> Measure:
    digits = sum(rows - 10**place + 1 for place in range(len(str(rows))))
    request = Request(f"/cursor?rows={rows}", str(rows * (rows + 1) // 2 + rows * len("item ") + digits))

    def measure(lab: Lab, server: Server, _seconds: int) -> Trial:
        def read_all() -> tuple[float, float]:
            began = time.monotonic()
            fetch(server, request)
            return rows, time.monotonic() - began
        return metered(lab, server, read_all)
    return measure


def form(fields: int) -> Measure:
    body = "&".join(["tag=caf%C3%A9+au+lait"] * fields).encode()
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    return requests(Request("/form", str(fields), headers, body))


def multipart(size: int) -> Measure:
    head = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a.bin"\r\n\r\n'
    body = head + random.Random(0).randbytes(size) + b"\r\n--edge--\r\n"
    headers = {"Content-Type": "multipart/form-data; boundary=edge"}
    return requests(Request("/multipart", str(size), headers, body, connections=16))


def fan_out(path: str, clients: int, publish: str = "/publish") -> Measure:
    def measure(lab: Lab, server: Server, seconds: int) -> Trial:
        with Crowd(server) as crowd:
            crowd.join(path, clients)
            trial = metered(lab, server, lambda: crowd.publish_for(seconds, publish))
        server.child.settle()
        return trial
    return measure


def works() -> Iterator[Work]:
    yield Work("Realistic request", "requests", order(10))
    yield Work("Realistic request, 5,000 routes", "requests", order(10), routes=5000)
    yield Work("Realistic request, 100 items", "requests", order(100))
    yield Work("Realistic request, 100 items, two cores", "requests", order(100), cores=2)
    for size in (10**6, 10**7):
        yield Work(f"Upload of {size // 10**6} MB", "requests",
                   requests(Request("/upload", str(size), body=b"x" * size, connections=16)))
    for size in (10**6, 10**7):
        yield Work(f"Download of {size // 10**6} MB", "requests",
                   requests(Request(f"/download?bytes={size}", f"x{{{size}}}", connections=16)))
    for count in (128, 1280):
        yield Work(f"New connection each, {count:,} at once", "requests",
                   requests(Request("/health", "ok", {"Connection": "close"}, connections=count)),
                   target=Target(1, 1.2) if count == 128 else None)
    for depth in (5, 50):
        yield Work(f"Exception through {depth} frames", "requests",
                   requests(Request(f"/throw?depth={depth}", "caught")))
    for count, must in ((3, 1.2), (30, 1)):
        yield Work(f"Transaction of {count} updates", "requests",
                   requests(Request(f"/transaction?statements={count}", "committed")),
                   target=Target(must, 1.5))
    for rows in (10**6, 10**7):
        yield Work(f"Cursor over {rows:,} rows", "rows", cursor(rows),
                   target=Target(1, 1.3) if rows == 10**6 else None)
    for count in (20, 200):
        yield Work(f"{count} queries in one request", "requests",
                   requests(Request(f"/queries?count={count}", str(999 * count))),
                   target=Target(1.3, 2) if count == 20 else None)
    for count in (100, 1000):
        yield Work(f"{count:,} rows as JSON", "requests",
                   requests(Request(f"/rows?count={count}", rf"\[({BOOK},?){{{count}}}\]\n?")),
                   target=Target(1.3, 2) if count == 100 else None)
    for size in (10**5, 10**6):
        yield Work(f"bytea of {size // 1000:,} KB, there and back", "requests",
                   requests(Request("/bytea", str(size), body=random.Random(0).randbytes(size),
                                    connections=16)))
    for count in (1000, 10_000):
        yield Work(f"LISTEN fan-out to {count:,}, on a pool of 10", "messages",
                   fan_out("/listen", count, "/notify"))
    for count in (10, 100):
        yield Work(f"Form of {count} fields", "requests", form(count))
    for size in FILE_SIZES:
        yield Work(f"Multipart upload of {size // 10**6} MB", "requests", multipart(size))
    for size in FILE_SIZES:
        yield Work(f"File of {size // 10**6} MB", "requests",
                   requests(Request(f"/files/{size}", f"x{{{size}}}", connections=16)))
    for count in (1, 10):
        yield Work(f"CORS, and cookies set: {count}", "requests",
                   requests(Request(f"/cookies?count={count}", "set", BROWSER_HEADERS)))
    yield Work("Access log", "requests", requests(Request("/health", "ok")), options=("--access-log",))
    for size in (10**4, 10**5):
        yield Work(f"HttpClient relays {size // 1000} KB", "requests",
                   requests(Request(f"/relay?bytes={size}", f"x{{{size}}}", connections=16)))
    for name, path in (("SSE", "/sse"), ("WebSocket", "/websocket")):
        for count in (1000, 10_000):
            yield Work(f"{name} fan-out to {count:,}", "messages", fan_out(path, count))


def measure_calls(lab: Lab) -> Table:
    table = Table("Single calls, on two cores", ["Call", "Calls/s"])
    for run in lab.google_benchmark("calls_benchmark", lab.both_cores):
        table.add(run["name"].removesuffix("/real_time"), run["items_per_second"])
    return table


def measure(lab: Lab) -> list[Table]:
    table = Table("Other work", ["Work", "Unit", "eleventh /s", "Go /s", "Times Go", "eleventh CPU µs each",
                                 "Go CPU µs each", "Load core busy %"])
    verdicts = targets_table()
    folder = pathlib.Path(lab.enter_context(tempfile.TemporaryDirectory()))
    for size in FILE_SIZES:
        (folder / str(size)).write_bytes(b"x" * size)
    for work in works():
        if not re.search(lab.only, work.name, re.IGNORECASE):
            continue
        arguments = ["--routes", str(work.routes), "--folder", str(folder), *work.options]
        with contextlib.ExitStack() as stack:
            servers = [stack.enter_context(lab.serve(name, *arguments, wide=True,
                                                     cores=lab.both_cores[-work.cores:]))
                       for name in lab.contenders("Go")]
            rounds = lab.rounds if lab.quick or not work.target else ROUNDS_FOR_A_TARGET
            trials = in_turn(rounds, work.name, servers, lambda server: work.measure(lab, server, 1),
                             table.samples)
        ours, go = medians_of(trials[OURS]), medians_of(trials["Go"]) if "Go" in trials else None
        ratio = ratio_of(trials[OURS], trials["Go"]) if go else None
        table.add(work.name, work.unit, ours.per_second, go.per_second if go else None, ratio, ours.cpu_us,
                  go.cpu_us if go else None, round(100 * ours.load_busy))
        if work.target:
            verdicts.add(work.name, "times Go", *work.target.cells(ratio))
    return [verdicts, table] if lab.only else [verdicts, table, measure_calls(lab)]
