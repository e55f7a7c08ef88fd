"""The real frameworks and pools. Each is built as a user would build it: its files over those of `--init`."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from toolchains import Toolchains

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Subject:
    path: str  # From the root of the repository.
    language: str
    main: str
    package: str = ""  # Debian's, if the subject cannot tell its own version: it gets that as an argument.

    @property
    def key(self) -> str:
        return self.source.name

    @property
    def source(self) -> Path:
        return ROOT / self.path

    @property
    def mapping(self) -> str:
        """How the rules' words map to the subject's API: its adapter's opening comment, less a sentence."""
        text = (self.source / self.main).read_text()
        comment = text.split('"""')[1] if self.language == "python" else text.partition("\n\n")[0]
        return re.sub(r"^.*? as a subject\. ", "", " ".join(comment.replace("//", "").split()))

    def build(self, tools: Toolchains, suite: Path) -> tuple[Path, list[str]]:
        """Returns the adapter's folder, and the command that starts it there."""
        folder = tools.folder / "adapters" / self.key
        shutil.rmtree(folder, ignore_errors=True)
        tools.run(suite, "--init", self.language, folder)
        shutil.copy(self.source / self.main, folder)
        if self.language == "go":
            tools.run("go", "build", "-o", "adapter", ".", folder=folder)
        elif self.language == "java":
            (folder / "work").mkdir()
            tools.run("javac", "-d", "classes", *folder.rglob("*.java"), folder=folder)
        command = {"python": ["python", self.main], "javascript": ["node", self.main], "go": ["./adapter"],
                   "java": ["java", "-XX:TieredStopAtLevel=1", "-Djava.io.tmpdir=work", Path(self.main).stem]
                   }[self.language]
        return folder, command + ([tools.debian_version(self.package)] if self.package else [])


# Their toys keep the rules, so a difference in one of these is a fault of its kit or of the suite.
STARTERS = [
    Subject("conformance/kits/python", "python", "starter.py"),
    Subject("conformance/kits/javascript", "javascript", "main.mjs"),
    Subject("conformance/kits/java", "java", "Starter.java"),
    Subject("conformance/kits/go", "go", "main.go"),
]

SUBJECTS = [
    Subject("fixtures/subjects/frameworks/express", "javascript", "main.mjs"),
    Subject("fixtures/subjects/frameworks/fastify", "javascript", "main.mjs"),
    Subject("fixtures/subjects/frameworks/hapi", "javascript", "main.mjs"),
    Subject("fixtures/subjects/frameworks/flask", "python", "flask_adapter.py"),
    Subject("fixtures/subjects/frameworks/django", "python", "django_adapter.py"),
    Subject("fixtures/subjects/frameworks/fastapi", "python", "fastapi_adapter.py"),
    Subject("fixtures/subjects/frameworks/gin", "go", "main.go"),
    Subject("fixtures/subjects/frameworks/tomcat", "java", "Main.java"),
    Subject("fixtures/subjects/pools/hikaricp", "java", "Main.java", "libhikaricp-java"),
    Subject("fixtures/subjects/pools/node-postgres", "javascript", "main.mjs"),
    Subject("fixtures/subjects/pools/sqlalchemy", "python", "sqlalchemy_adapter.py"),
    Subject("fixtures/subjects/pools/pgx", "go", "main.go", "golang-github-jackc-pgx-v5-dev"),
]
