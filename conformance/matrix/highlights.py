"""The differences that can hurt in production, each with a program that shows it without an adapter."""

from dataclasses import dataclass
from pathlib import Path

from judge import DIFFERING, Report
from subjects import Subject
from toolchains import Failure, Toolchains

PROGRAMS = Path(__file__).with_name("programs")
RUNNERS = {"python": ["python"], "javascript": ["node"], "go": ["go", "run"], "java": ["java"]}


@dataclass(frozen=True)
class Demonstration:
    title: str
    text: str
    subject: str
    rule: str
    language: str
    program: str
    output: str


@dataclass(frozen=True)
class Highlight:
    title: str
    text: str
    subject: str  # Its key.
    rule: str
    program: str
    proof: str  # What the program prints for as long as the text is true.

    def demonstrate(self, tools: Toolchains, reports: dict[Subject, Report]) -> Demonstration:
        """Fails unless both the suite and the program still show the difference."""
        subject = next(each for each in reports if each.key == self.subject)
        program = (PROGRAMS / self.program).read_text()
        (tools.folder / self.program).write_text(program)  # Node looks for packages beside the program.
        output = tools.run(*RUNNERS[subject.language], self.program, timeout=600).strip()
        if self.proof not in output or self.rule not in reports[subject].with_verdict(*DIFFERING):
            raise Failure(f"{reports[subject].name} no longer differs on {self.rule} as {__file__} says; "
                          f"{self.program} prints: {output}")
        return Demonstration(self.title, self.text, reports[subject].name, self.rule, subject.language,
                             program.strip(), output)


HIGHLIGHTS = [
    Highlight(
        "Fastify skips `onResponse` when the client hangs up",
        "Whatever an earlier hook took, and `onResponse` gives back, is lost with each client that leaves "
        "before its answer. Give it back on the `close` event of `reply.raw`.",
        "fastify", "FIN-3", "hang_up.mjs", "after /slow: 1"),
    Highlight(
        "In Flask, a teardown function that raises stops the rest",
        "A bug in the metrics then keeps a connection from going back. Catch everything in each teardown "
        "function.",
        "flask", "FIN-4", "failing_teardown.py", "after /0: ['connection']"),
    Highlight(
        "A guard in Gin covers only what is made after it",
        "A group copies its parent's middleware when it is made, so even routes that are added after the "
        "guard go unguarded. Call `Use` before any `Group` or route. Express has the same for routes.",
        "gin", "HOOK-6", "late_guard.go", '/admin/users: 200 "secret"'),
    Highlight(
        "A sandboxed guard in hapi does not cover the plugins inside its own",
        "They inherit the prefix, so their routes look guarded. Use an authentication strategy, or add the "
        "extension in each plugin.",
        "hapi", "HOOK-2", "nested_plugin.mjs", "/admin/logs: 200 secret"),
    Highlight(
        "A transaction that is left open keeps its slot for good",
        "A pool knows nothing of requests, so as many such slips as it has slots stop the service. In pgx, "
        "cancelling the context of `Begin` frees nothing: defer `Rollback` on the very next line.",
        "pgx", "POOL-7", "lost_slot.go", "<nil>\nnext request's error: context deadline exceeded"),
    Highlight(
        "node-postgres lends out a connection that is still in a transaction",
        "The next borrower's writes succeed, and vanish with a transaction that nobody commits. End the "
        "transaction on every path, or discard the client with `release(true)`.",
        "node-postgres", "POOL-8", "open_transaction.mjs", "inserted: 1, stored: 0"),
    Highlight(
        "A commit returns normally, though nothing was stored",
        "After a failed statement, even a caught one, PostgreSQL answers `COMMIT` by rolling back, and not "
        "every driver says so. Put a statement that may fail in a savepoint.",
        "sqlalchemy", "TX-2", "silent_rollback.py", "committed; stored: 0"),
    Highlight(
        "One borrower's `SET` reaches the next",
        "With row-level security, a request can run as the last request's tenant. Use `SET LOCAL` in a "
        "transaction.",
        "hikaricp", "POOL-9", "InheritedSetting.java", "tenant: acme"),
]
