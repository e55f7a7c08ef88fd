"""Builds the peers under build/peers. Each builder raises Failure with the reason if it cannot."""

import os
import pathlib
import re
import shutil
import subprocess
from dataclasses import dataclass

from .process import Failure, progress

SOURCES = pathlib.Path(__file__).resolve().parents[1] / "peers"
JARS = ["tomcat10-embed-core", "jakarta-annotation-api", "HikariCP", "postgresql", "slf4j-api", "slf4j-nop"]


@dataclass
class Peer:
    version: str
    serve: list[str]
    threads: list[str]  # Takes "threads SECONDS" or "park COUNT"; empty if it has no threads to measure.


def _run(*command: str | pathlib.Path, folder: pathlib.Path | None = None, **variables: str) -> str:
    try:
        return subprocess.run(command, cwd=folder, env=os.environ | variables, check=True, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout.strip()
    except subprocess.CalledProcessError as error:
        raise Failure(f"{command[0]} failed: {error.stdout.strip()[-600:]}") from error
    except FileNotFoundError as error:
        raise Failure(f"{command[0]} is not installed") from error


def package_version(name: str) -> str:
    return re.split(r"[-+]", _run("dpkg-query", "-W", "-f", "${Version}", name))[0].rpartition(":")[2]


def _toolchain(prefix: pathlib.Path, package: str, program: str) -> pathlib.Path:
    """The folder of `program`, from conda-forge: Debian's Go and JDK are too old to be fair peers."""
    if not (prefix / "bin" / program).exists():
        if not shutil.which("micromamba"):
            raise Failure(f"micromamba, which installs {package}, is not on the PATH")
        progress(f"installing {package} into {prefix}")
        _run("micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", package)
    return prefix / "bin"


def build_go(folder: pathlib.Path) -> Peer:
    go = _toolchain(folder / "go", "go-nocgo>=1.25", "go") / "go"
    program = str(folder / "go-peer")
    _run(go, "build", "-o", program, ".", folder=SOURCES / "go", GO111MODULE="off", CGO_ENABLED="0",
         GOPATH="/usr/share/gocode", GOCACHE=str(folder / "go-cache"))
    version = (f"{_run(go, 'env', 'GOVERSION')}, pgx {package_version('golang-github-jackc-pgx-v4-dev')}, "
               f"gorilla/websocket {package_version('golang-github-gorilla-websocket-dev')}")
    return Peer(version, [program, "serve"], [program])


def build_java(folder: pathlib.Path) -> Peer:
    tools = _toolchain(folder / "jdk", "openjdk=25", "javac")
    classes = folder / "classes"
    path = ":".join([str(classes), *(f"/usr/share/java/{jar}.jar" for jar in JARS)])
    _run(tools / "javac", "-d", classes, "-cp", path, *sorted((SOURCES / "java").glob("*.java")))
    java = [str(tools / "java"), "-cp", path, f"-Djava.io.tmpdir={folder}"]
    jdk = _run(tools / "javac", "--version").split()[1].partition("-")[0]
    version = (f"JDK {jdk}, Tomcat {package_version('libtomcat10-embed-java')}, "
               f"HikariCP {package_version('libhikaricp-java')}, "
               f"pgJDBC {package_version('libpostgresql-jdbc-java')}")
    return Peer(version, [*java, "Serve"], [*java, "Threads"])


def build_nginx(folder: pathlib.Path) -> Peer:
    program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin") or "nginx"
    version = f"{_run(program, '-v').rpartition('/')[2]}, echo {package_version('libnginx-mod-http-echo')}"
    (folder / "nginx").mkdir(exist_ok=True)
    serve = [program, "-p", str(folder / "nginx"), "-c", "nginx.conf", "-e", "stderr"]
    return Peer(version, serve, [])


def configure_nginx(folder: pathlib.Path, port: int) -> None:
    template = (SOURCES / "nginx/nginx.conf").read_text()
    (folder / "nginx/nginx.conf").write_text(template.replace("@PORT@", str(port)))


BUILDERS = {"Go": build_go, "Java": build_java, "nginx": build_nginx}
