"""loadgen itself: its speed beside wrk, h2load, hey and k6, its memory, and its time to a cap."""

import contextlib
import json
import pathlib
import re
import shutil
import socket
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .lab import Lab
from .process import Command, Failure, output_of, progress, started
from .table import Table

FAULTY_SERVICE = pathlib.Path(__file__).resolve().parents[2] / "fixtures/services/faulty/serve.py"
CONNECTIONS = 128
STREAMS = 15_000
STREAMS_PER_CONNECTION = 32
HELD = [("http1", "-d 5s"), ("http2", "-d 5s --http2 --streams 100"), ("tls", "-d 45s --insecure")]
CAPS = [(10, "stall /hold"), (1000, "stall /hold"), (1000, "stall /poll --probe /query"),
        (37, "sweep /query?ms=50")]

NGINX = """
load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;
daemon off; master_process off; pid nginx.pid;
events {{ worker_connections 16384; multi_accept on; }}
http {{
  access_log off; keepalive_requests 1000000000;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{0} backlog=4096; listen 127.0.0.1:{1} http2; listen 127.0.0.1:{2} ssl backlog=4096;
    ssl_certificate certificate.pem; ssl_certificate_key key.pem;
    location /plaintext {{ return 200 "Hello, World!"; }}
    location /idle {{ default_type text/event-stream; echo "data: hello\\n"; echo_flush; echo_sleep 300; }}
  }}
}}
"""

# Each one's command, and where its output has the requests a second.
Generators = dict[str, tuple[Command, str]]
OUR_RATE = r'"ok_per_s": ([\d.]+)'


class Origins(NamedTuple):
    http1: str
    http2: str
    tls: str


class Usage(NamedTuple):
    output: str
    cpu_seconds: float
    peak_mb: float


def _usage_of(lab: Lab, command: Command) -> Usage:
    """GNU time starts it, since a child of this interpreter would inherit its peak memory."""
    record = lab.build / "bench/usage.txt"
    output = output_of(["time", "-f", "%U %S %M", "-o", record, *command], [lab.load_core])
    user, system, peak_kib = map(float, record.read_text().split())
    return Usage(output, user + system, peak_kib * 1024 / 1e6)


@contextlib.contextmanager
def _faulty_service(lab: Lab, pool_size: int) -> Iterator[str]:
    command: Command = [sys.executable, "-B", FAULTY_SERVICE, "--pool-size", pool_size]
    with started(command, [lab.server_core]) as child:
        yield child.read_line().split()[-1]


@contextlib.contextmanager
def _nginx(lab: Lab) -> Iterator[Origins]:
    with contextlib.ExitStack() as listeners:
        ports = [listeners.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                 for _ in Origins._fields]
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        (folder / "nginx.conf").write_text(NGINX.format(*ports))
        output_of(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=bench", "-out",
                   folder / "certificate.pem", "-keyout", folder / "key.pem"], [lab.server_core])
        command: Command = ["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "/dev/null"]
        with started(command, [lab.server_core]) as child:
            while not (folder / "nginx.pid").exists():  # It is written once the ports are open.
                if child.process.poll() is not None:
                    raise Failure("nginx did not start")
                time.sleep(0.02)
            schemes = ("http", "http", "https")
            yield Origins(*(f"{scheme}://127.0.0.1:{port}" for scheme, port in zip(schemes, ports)))


def _http2_generators(lab: Lab, url: str, seconds: int) -> Generators:
    streams = STREAMS_PER_CONNECTION
    return {
        "loadgen": ([lab.program("eleventh-loadgen"), "run", url, "--http2", "-c", CONNECTIONS,
                     "--streams", streams, "-d", seconds, "--json", "-"], OUR_RATE),
        "h2load": (["h2load", "-t1", "-c", CONNECTIONS // streams, "-m", streams, "-D", seconds, url],
                   r"([\d.]+) req/s"),
    }


def _http1_generators(lab: Lab, url: str, seconds: int) -> Generators:
    script = lab.build / "bench/k6.js"
    script.write_text(f"import http from 'k6/http'; export default () => {{ http.get('{url}'); }};")
    loadgen, users, duration = lab.program("eleventh-loadgen"), CONNECTIONS, f"{seconds}s"
    return {
        "loadgen": ([loadgen, "run", url, "-c", users, "-d", duration, "--json", "-"], OUR_RATE),
        "wrk": (["wrk", "-t1", "-c", users, "-d", duration, url], r"Requests/sec:\s*([\d.]+)"),
        "hey": (["hey", "-cpus", 1, "-c", users, "-z", duration, url], r"Requests/sec:\s*([\d.]+)"),
        "k6": (["k6", "run", "--quiet", "--no-usage-report", "-u", users, "-d", duration, script],
               r"http_reqs.*?([\d.]+)/s"),
    }


def _speed(lab: Lab, load: str, url: str, generators_for: Callable[[Lab, str, int], Generators]) -> Table:
    table = Table(f"Generators against nginx, {load}",
                  ["Generator", "Requests/s", "loadgen is", "CPU µs each", "Peak MB"])
    progress(table.title)
    seconds, rounds = (1, 1) if lab.quick else (2, 5)
    generators = generators_for(lab, url, seconds)
    samples: dict[str, list[tuple[float, float, float]]] = {}
    for _ in range(rounds):
        for name, (command, pattern) in generators.items():
            if shutil.which(str(command[0])):
                usage = _usage_of(lab, command)
                rate = float(re.findall(pattern, usage.output)[0])
                cpu_us = 1e6 * usage.cpu_seconds / (rate * seconds)
                samples.setdefault(name, []).append((rate, cpu_us, usage.peak_mb))
    table.samples = {name: [row[0] for row in rows] for name, rows in samples.items()}
    for name in generators:
        if name in samples:
            rate, cpu_us, peak_mb = (statistics.median(column) for column in zip(*samples[name]))
            table.add(name, rate, statistics.median(table.samples["loadgen"]) / rate, cpu_us, peak_mb)
        else:
            table.add(name, "skipped: not on the PATH", None, None, None)
    return table


def _memory(lab: Lab, plaintext: str) -> Table:
    table = Table("loadgen's memory", ["Work", "Peak MB"])
    progress(table.title)
    loadgen = lab.program("eleventh-loadgen")
    for seconds in (2, 3 if lab.quick else 30):
        usage = _usage_of(lab, [loadgen, "run", plaintext, "-c", CONNECTIONS, "-d", seconds])
        table.add(f"run for {seconds} s", usage.peak_mb)
    for protocol, options in HELD[:1] if lab.quick else HELD:
        with _nginx(lab) as fresh:  # A sleeping stream stays in nginx after its client has gone.
            url = getattr(fresh, protocol) + "/idle"
            usage = _usage_of(lab, [loadgen, "run", url, *options.split(), "-c", STREAMS, "--json", "-"])
        held = json.loads(usage.output)["streams"]["lasting"]
        table.add(f"run, {held:,} streams, {protocol}", usage.peak_mb)
    with _faulty_service(lab, 10) as service:
        usage = _usage_of(lab, [loadgen, "stall", service + "/hold-safe", "--max", STREAMS, "--json", "-"])
    table.add(f"stall, {json.loads(usage.output)['reached']:,} held streams", usage.peak_mb)
    return table


def _time_to_cap(lab: Lab) -> Table:
    table = Table("loadgen's time to a cap", ["Command", "Pool", "Cap", "Seconds"])
    progress(table.title)
    for pool_size, case in CAPS[:1] if lab.quick else CAPS:
        command, path, *options = case.split()
        with _faulty_service(lab, pool_size) as service:
            began = time.monotonic()
            report = lab.loadgen(command, service + path, *options)
            table.add(case, pool_size, report["cap"], time.monotonic() - began)
    return table


def measure(lab: Lab) -> list[Table]:
    if not lab.peers("nginx"):
        raise Failure("the generators are aimed at nginx, which was skipped")
    with _nginx(lab) as origins:
        tables = [_speed(lab, f"{CONNECTIONS} connections", origins.http1 + "/plaintext", _http1_generators),
                  _speed(lab, f"{CONNECTIONS} HTTP/2 streams", origins.http2 + "/plaintext",
                         _http2_generators),
                  _memory(lab, origins.http1 + "/plaintext")]
    return [*tables, _time_to_cap(lab)]
