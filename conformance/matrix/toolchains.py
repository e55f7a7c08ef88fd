"""Gets the languages and the current version of each subject into one folder, and nothing into the system."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

CONDA_FORGE = ["python=3.13", "flask", "django", "fastapi", "uvicorn", "sqlalchemy", "psycopg", "nodejs=26",
               "openjdk=25", "go-nocgo"]
NPM = ["express", "fastify", "@fastify/sse", "@hapi/hapi", "@hapi/boom", "pg", "pg-cursor"]
# Go sources and jars, which run on any Debian. They come from unstable, which has Debian's newest.
DEBIAN = ["golang-github-gin-gonic-gin-dev", "golang-github-jackc-pgx-v5-dev", "libtomcat11-embed-java",
          "libjakarta-annotation-api-java", "libhikaricp-java", "libpostgresql-jdbc-java"]
JARS = ["tomcat11-embed-core", "jakarta-annotation-api", "HikariCP", "postgresql", "slf4j-api", "slf4j-nop"]


class Failure(Exception):
    pass


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Toolchains:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.unpacked = folder / "debian/root"
        jars = [f"{self.unpacked}/usr/share/java/{jar}.jar" for jar in JARS]
        self.environment = os.environ | {
            "PATH": f"{folder / 'conda/bin'}:{os.environ['PATH']}",
            "CLASSPATH": ":".join(["classes", *jars]),
            "GO111MODULE": "off", "CGO_ENABLED": "0", "GOPATH": f"{self.unpacked}/usr/share/gocode",
            "GOCACHE": str(folder / "go-cache"), "PYTHONDONTWRITEBYTECODE": "1"}

    def run(self, *command: str | Path, folder: Path | None = None, timeout: float | None = None) -> str:
        """Returns the standard output."""
        try:
            return subprocess.run(command, cwd=folder or self.folder, env=self.environment, check=True,
                                  text=True, capture_output=True, timeout=timeout).stdout
        except subprocess.CalledProcessError as error:
            raise Failure(f"{command[0]} failed: {(error.stdout + error.stderr).strip()[-2000:]}") from error
        except (FileNotFoundError, subprocess.TimeoutExpired) as error:
            raise Failure(f"{command[0]} failed: {error}") from error

    @contextmanager
    def database(self, throwaway_postgres: Path) -> Iterator[None]:
        """Meanwhile, programs find an empty PostgreSQL at DATABASE_URL and JDBC_URL."""
        with subprocess.Popen([throwaway_postgres], stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                url = urlsplit(server.stdout.readline().strip())
                self.environment |= {
                    "DATABASE_URL": url.geturl(),
                    "JDBC_URL": f"jdbc:postgresql://{url.hostname}:{url.port}{url.path}"
                                f"?user={url.username}&password={url.password}"}
                yield
            finally:
                server.terminate()

    def install(self) -> None:
        """Skips what an earlier run has installed."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for source, install in [("conda", self.install_conda), ("node_modules", self.install_npm),
                                ("debian", self.install_debian)]:
            done = self.folder / source / ".complete"
            if not done.exists():
                progress(f"installing {self.folder / source}")
                shutil.rmtree(self.folder / source, ignore_errors=True)
                install()
                done.touch()

    def install_conda(self) -> None:
        self.run("micromamba", "create", "-q", "-y", "-p", self.folder / "conda", "-c", "conda-forge",
                 *CONDA_FORGE)

    def install_npm(self) -> None:
        self.run("npm", "install", "--prefix", self.folder, "--no-save", "--ignore-scripts", *NPM)

    def install_debian(self) -> None:
        """Uses the machine's own mirror, with lists of its own so that the system's stay as they are."""
        state = self.folder / "debian"
        (state / "lists/partial").mkdir(parents=True)
        mirrors = self.run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
        if not mirrors:
            raise Failure("apt knows no Debian mirror; run apt-get update")
        keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
        (state / "sources.list").write_text(f"deb [signed-by={keyring}] {mirrors[0]} unstable main\n")
        apt = ["apt-get", f"-oDir::Etc::sourcelist={state}/sources.list", "-oDir::Etc::sourceparts=-",
               f"-oDir::State::lists={state}/lists", f"-oDir::Cache={state}",
               "-oDir::State::status=/dev/null"]
        self.run(*apt, "update", "--error-on=any")
        plan = self.run(*apt, "install", "--simulate", "--no-install-recommends", *DEBIAN)
        self.run(*apt, "download", *re.findall(r"^Inst (golang-\S+-dev|\S+-java) ", plan, re.M), folder=state)
        for package in state.glob("*.deb"):
            self.run("dpkg-deb", "--extract", package, self.unpacked)

    def debian_version(self, name: str) -> str:
        package = next((self.folder / "debian").glob(f"{name}_*.deb"))
        return re.split(r"[-+]", self.run("dpkg-deb", "--field", package, "Version"))[0].rpartition(":")[2]

    @cached_property
    def versions(self) -> str:
        """Of what the subjects run on."""
        def number(*command: str) -> str:
            return str(re.findall(r"\d+(?:\.\d+)+", self.run(*command))[0])

        def python(package: str) -> str:
            return number("python", "-c", f"import {package}; print({package}.__version__)")

        def node(package: str) -> str:
            return number("node", "-p", f"require('./node_modules/{package}/package.json').version")

        return "; ".join([
            f"Node.js {number('node', '--version')} with @fastify/sse {node('@fastify/sse')} and "
            f"pg-cursor {node('pg-cursor')}",
            f"Python {number('python', '--version')} with uvicorn {python('uvicorn')}, "
            f"Starlette {python('starlette')} and psycopg {python('psycopg')}",
            f"Go {number('go', 'version')} with gin-contrib/sse "
            f"{self.debian_version('golang-github-gin-contrib-sse-dev')}",
            f"JDK {number('javac', '--version')} with pgJDBC {self.debian_version('libpostgresql-jdbc-java')}"
        ])
