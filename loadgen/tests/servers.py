"""Real servers and certificates for the tests of protocols."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time

from harness import ROOT, expect, report, reserved_port, scratch, serving, started

PROTOCOLS = ROOT / "fixtures/services/protocols"
DJANGO_LOGIN = ("--scenario", "form-login", "--set", "username=ada", "--set", "password=p&ss wörd")

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log /dev/null;
events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{ root .; {server} }}
}}
"""


def python_server(name, *arguments):
    return serving(sys.executable, "-B", PROTOCOLS / f"{name}.py", *arguments)


@contextlib.contextmanager
def django(cap):
    with scratch() as folder, python_server("django_login", cap, folder) as url:
        yield url


@contextlib.contextmanager
def grpc(workers, message=b"\n\x05hello"):
    """Gives the service's URL, and the options for a call."""
    with scratch() as folder, python_server("grpc_server", workers) as url:
        (folder / "message").write_bytes(message)
        yield url + "/test.Service/", ("--grpc", folder / "message")


@contextlib.contextmanager
def certificate():
    """Gives the files of a certificate for localhost, and of its key."""
    with scratch() as folder:
        files = folder / "certificate.pem", folder / "key.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                        "-addext", "subjectAltName=DNS:localhost", "-out", files[0], "-keyout", files[1]],
                       check=True, capture_output=True)
        yield files


@contextlib.contextmanager
def nginx(listen, directives, files=()):
    """Gives host:port. `listen` follows the address, and `files` are pairs of a name and its bytes."""
    with reserved_port() as port, scratch() as folder:
        for name, content in files:
            (folder / name).write_bytes(content)
        server = f"listen 127.0.0.1:{port} {listen}; {directives}"
        (folder / "nginx.conf").write_text(NGINX.format(server=server))
        program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
        with started(program, "-p", folder, "-c", "nginx.conf", "-e", "/dev/null") as process:
            while process.poll() is None:
                with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            yield f"127.0.0.1:{port}"


def succeeds(url, *arguments, users=2):
    """The report of a short run in which nothing fails. On a busy machine, it takes a longer one."""
    for seconds in (1, 4, 16):
        found = report("run", url, "-c", users, "-d", seconds, *arguments)
        assert "error" not in found, found["error"]
        expect(found, failed=0)
        if found["ok"] > 2 * users or (found["streams"] or {"events": 0})["events"] > 8 * users:
            expect(found, exit=0)
            return found
    raise AssertionError(found["headline"])


def refusal(url, *arguments, **options):
    """Why the trial stopped a run."""
    found = report("run", url, "-d", "1s", *arguments, **options)
    expect(found, exit=3)
    return found["error"]
