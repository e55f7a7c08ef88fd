"""stall on servers whose limits it knows nothing about."""

import contextlib
import os
import shutil
import socket
import sys
import time

from harness import (BUILD, POSTGRES, ROOT, expect, faulty, main, reserved_port, scratch, serving, stall,
                     started)

HTTPLIB = BUILD / "tests/httplib_server"

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log /dev/null;
events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  limit_conn_zone $binary_remote_addr zone=clients:1m;
  server {{
    listen 127.0.0.1:{port};
    root .;
    location /health {{ return 200; }}
    location /limited {{ limit_conn clients 7; proxy_buffering off; proxy_pass {upstream}/hold-safe; }}
    location /open {{ proxy_buffering off; proxy_pass {upstream}/hold-safe; }}
    location /large {{ limit_conn clients 4; }}
  }}
}}
"""


@contextlib.contextmanager
def nginx():
    with reserved_port() as port, faulty() as upstream, scratch() as folder:
        (folder / "nginx.conf").write_text(NGINX.format(port=port, upstream=upstream))
        (folder / "large").write_bytes(b"x" * 20_000_000)
        program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
        with started(program, "-p", folder, "-c", "nginx.conf", "-e", "/dev/null") as process:
            while process.poll() is None:
                with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}"


def test_the_thread_pool_of_cpp_httplib():
    with serving(HTTPLIB, 12) as url:
        found = stall(url + "/events", "--control", "/health")
    expect(found, verdict="stall", cap=12, recovers=True, scope="server")


def test_idle_connections_hold_the_threads_of_cpp_httplib():
    with serving(HTTPLIB, 5) as url:
        expect(stall(url + "/health"), verdict="stall", cap=5, recovers=True)


def test_cpp_httplib_neither_leaks_nor_deadlocks():
    with serving(HTTPLIB, 4) as url:
        for path, mode in (("/events", "abort"), ("/health", "repeat"), ("/health", "burst")):
            expect(stall(url + path, "--mode", mode, "--max", 30, "--patience", "3s"), verdict="no_limit")


def test_limit_conn_of_nginx():
    with nginx() as url:
        found = stall(url + "/limited", "--control", "/health")
        expect(found, verdict="rejects", cap=7, recovers=True, scope="resource")
        expect(found["blocked"], status=503)
        expect(stall(url + "/open", "--max", 100), verdict="no_limit")


def test_slow_readers_of_a_file_from_nginx():
    with nginx() as url:
        expect(stall(url + "/large", "--mode", "slow-read"), verdict="rejects", cap=4, recovers=True)


def test_the_python_implementation():
    with serving(POSTGRES) as database:
        with serving(sys.executable, "-B", ROOT / "fixtures/subjects/python/main.py", "serve", "--port", 0,
                     "--database", database, "--pool-size", 6) as url:
            found = stall(url + "/events", "--control", "/health", "--database", database, "--patience", "1s")
            expect(found, verdict="stall", cap=6, recovers=True, scope="resource")
            expect(found["database"]["groups"][0], state="idle in transaction", loaded=6)
            for path, mode in (("/events-safe", "hold"), ("/events", "abort"), ("/db", "repeat"),
                               ("/db", "burst")):
                expect(stall(url + path, "--mode", mode, "--max", 15, "--patience", "2s"), verdict="no_limit")


main(at_once=6)
