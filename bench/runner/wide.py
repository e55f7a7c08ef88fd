"""Other kinds of work beside Go, each at its usual size and at ten times that."""

import contextlib
import json
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .lab import OURS, Lab, Server
from .load import Request, Trial, fetch, in_turn, medians_of, metered, ratio_of, wrk
from .streams import Crowd
from .table import Table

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

Measure = Callable[[Lab, Server, int], Trial]


@dataclass
class Work:
    name: str
    unit: str
    measure: Measure
    routes: int = 500
    cores: int = 1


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


def fan_out(path: str, clients: int) -> Measure:
    def measure(lab: Lab, server: Server, seconds: int) -> Trial:
        with Crowd(server) as crowd:
            crowd.join(path, clients)
            trial = metered(lab, server, lambda: crowd.publish_for(seconds))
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
                   requests(Request("/health", "ok", {"Connection": "close"}, connections=count)))
    for depth in (5, 50):
        yield Work(f"Exception through {depth} frames", "requests",
                   requests(Request(f"/throw?depth={depth}", "caught")))
    for count in (3, 30):
        yield Work(f"Transaction of {count} updates", "requests",
                   requests(Request(f"/transaction?statements={count}", "committed")))
    for rows in (10**6, 10**7):
        yield Work(f"Cursor over {rows:,} rows", "rows", cursor(rows))
    for name, path in (("SSE", "/sse"), ("WebSocket", "/websocket")):
        for count in (1000, 10_000):
            yield Work(f"{name} fan-out to {count:,}", "messages", fan_out(path, count))


def measure(lab: Lab) -> list[Table]:
    table = Table("Other work", ["Work", "Unit", "eleventh /s", "Go /s", "Times Go", "eleventh CPU µs each",
                                 "Go CPU µs each", "Load core busy %"])
    for work in works():
        if lab.only.lower() not in work.name.lower():
            continue
        cores = lab.both_cores[-work.cores:]
        with contextlib.ExitStack() as stack:
            servers = [stack.enter_context(lab.serve(name, "--routes", work.routes, wide=True, cores=cores))
                       for name in lab.contenders("Go")]
            trials = in_turn(lab.rounds, work.name, servers, lambda server: work.measure(lab, server, 1),
                             table.samples)
        ours, go = medians_of(trials[OURS]), medians_of(trials["Go"]) if "Go" in trials else None
        table.add(work.name, work.unit, ours.per_second, go.per_second if go else None,
                  ratio_of(trials[OURS], trials["Go"]) if go else None, ours.cpu_us,
                  go.cpu_us if go else None, round(100 * ours.load_busy))
    return [table]
