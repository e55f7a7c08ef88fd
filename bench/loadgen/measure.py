"""Measures eleventh-loadgen: its speed beside wrk, hey and k6, its memory, and its time to a cap.

The generators run in turn on one core against nginx on another. It needs nginx, GNU time and a built tree,
and says which peers it had to skip.
"""

import argparse
import contextlib
import json
import os
import pathlib
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass

ROOT = pathlib.Path(__file__).resolve().parents[2]
CONNECTIONS = 128
STREAMS = 15_000
GENERATOR_CORE, SERVER_CORE = sorted(os.sched_getaffinity(0))[:2]

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log /dev/null;
events {}
http {
  access_log off; keepalive_requests 1000000000;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server { listen 127.0.0.1:%d; return 200 "Hello, World!"; }
}
"""


@dataclass
class Usage:
    output: str
    cpu_seconds: float
    peak_mb: float


def measure(command: list[str]) -> Usage:
    """GNU time starts it, since a child of this interpreter would inherit its peak memory."""
    finished = subprocess.run(["taskset", "-c", str(GENERATOR_CORE), "time", "-f", "%U %S %M", *command],
                              capture_output=True, text=True, check=True)
    user, system, peak_kib = map(float, finished.stderr.split()[-3:])
    return Usage(finished.stdout, user + system, peak_kib * 1024 / 1e6)


@contextlib.contextmanager
def server(command: list[str], port: int) -> Iterator[str]:
    pinned = ["taskset", "-c", str(SERVER_CORE), *command]
    with subprocess.Popen(pinned, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}/"
        finally:
            process.kill()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def faulty_service(pool_size: int) -> contextlib.AbstractContextManager[str]:
    port = free_port()
    return server([sys.executable, "-B", str(ROOT / "fixtures/faulty/serve.py"), "--port", str(port),
                   "--pool-size", str(pool_size)], port)


def compare_speed(loadgen: str, url: str, folder: pathlib.Path, seconds: int, rounds: int) -> None:
    script = folder / "k6.js"
    script.write_text(f"import http from 'k6/http'; export default () => {{ http.get('{url}'); }};")
    users, duration = str(CONNECTIONS), f"{seconds}s"
    # Each generator's command, and where its output has the requests a second.
    generators = {
        "loadgen": ([loadgen, "run", url, "-c", users, "-d", duration, "--json", "-"],
                    r'"ok_per_s": ([\d.]+)'),
        "wrk": (["wrk", "-t1", "-c", users, "-d", duration, url], r"Requests/sec:\s*([\d.]+)"),
        "hey": (["hey", "-cpus", "1", "-c", users, "-z", duration, url], r"Requests/sec:\s*([\d.]+)"),
        "k6": (["k6", "run", "--quiet", "--no-usage-report", "-u", users, "-d", duration, str(script)],
               r"http_reqs.*?([\d.]+)/s"),
    }
    samples: dict[str, list[tuple[float, float, float]]] = {}
    for _ in range(rounds):
        for name, (command, pattern) in generators.items():
            if shutil.which(command[0]):
                usage = measure(command)
                rate = float(re.findall(pattern, usage.output)[0])
                cpu_us = 1e6 * usage.cpu_seconds / (rate * seconds)
                samples.setdefault(name, []).append((rate, cpu_us, usage.peak_mb))
    medians = {name: [statistics.median(column) for column in zip(*rows)] for name, rows in samples.items()}
    print(f"{'':8}{'requests/s':>12}{'loadgen is':>12}{'CPU us each':>13}{'peak MB':>9}")
    for name in generators:
        if name not in medians:
            print(f"{name:8}skipped: not on the PATH")
            continue
        rate, cpu_us, peak_mb = medians[name]
        print(f"{name:8}{rate:12.0f}{medians['loadgen'][0] / rate:11.2f}x{cpu_us:13.1f}{peak_mb:9.1f}")


def measure_memory(loadgen: str, url: str, long_seconds: int) -> None:
    for seconds in (2, long_seconds):
        usage = measure([loadgen, "run", url, "-c", str(CONNECTIONS), "-d", f"{seconds}s"])
        print(f"run for {seconds} s: {usage.peak_mb:.1f} MB")
    with faulty_service(10) as service:
        usage = measure([loadgen, "stall", service + "hold-safe", "--max", str(STREAMS), "--json", "-"])
    print(f"{json.loads(usage.output)['reached']} held streams: {usage.peak_mb:.1f} MB")


def time_caps(loadgen: str) -> None:
    cases = [(10, "stall hold"), (1000, "stall hold"), (1000, "stall poll --probe /query"),
             (37, "sweep query?ms=50")]
    for pool_size, case in cases:
        command, path, *options = case.split()
        with faulty_service(pool_size) as service:
            start = time.monotonic()
            usage = measure([loadgen, command, service + path, *options, "--min-cap", "1", "--json", "-"])
            took = time.monotonic() - start
        cap = json.loads(usage.output)["cap"]
        print(f"{command} /{path}, pool of {pool_size}: cap {cap} in {took:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loadgen", default=str(ROOT / "build/bin/eleventh-loadgen"))
    parser.add_argument("--seconds", type=int, default=2, help="for each generator in each round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--long-run", type=int, default=30, help="seconds, to show that memory is flat")
    options = parser.parse_args()
    os.environ["PATH"] += ":/usr/sbin"
    port = free_port()
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        (folder / "nginx.conf").write_text(NGINX % port)
        with server(["nginx", "-p", name, "-c", "nginx.conf", "-e", "/dev/null"], port) as url:
            compare_speed(options.loadgen, url, folder, options.seconds, options.rounds)
            measure_memory(options.loadgen, url, options.long_run)
    time_caps(options.loadgen)


if __name__ == "__main__":
    main()
