"""What --database makes of the connections that grow in a real PostgreSQL."""

import contextlib
import json
import threading

import psycopg2
from psycopg2.extensions import make_dsn

from harness import POSTGRES, expect, loadgen, main, report, scratch, scripted, serving

GREETING = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: welcome\n\n"


@contextlib.contextmanager
def postgres():
    """Gives its URL, and a function that runs SQL on a new connection and leaves that open."""
    with serving(POSTGRES) as database, contextlib.ExitStack() as stack:
        def execute(sql, **settings):
            connection = stack.enter_context(contextlib.closing(psycopg2.connect(database, **settings)))
            connection.autocommit = True
            connection.cursor().execute(sql)

        yield database, execute


def evidence(database, handle):
    """As JSON and as one line of text, from a single request to a service that calls handle()."""
    calls = [handle]

    def answer(_, peer):
        while calls:
            calls.pop()()
        peer.sendall(GREETING)

    with scripted(answer) as url, scratch() as folder:
        finished = loadgen("stall", url, "--max", 1, "--timeout", "3s", "--database", database, "--json",
                           folder / "report")
        return json.loads((folder / "report").read_text())["database"], " ".join(finished.stdout.split())


def test_rows_name_their_application_only_if_several_grew():
    with postgres() as (database, execute):
        def hold(*applications):
            for name in applications:
                execute("BEGIN", application_name=name)

        hold("blog", "idler")
        both, both_text = evidence(database, lambda: hold("shop", "shop", "shop", "blog"))
        _, one_text = evidence(database, lambda: hold("shop"))
    rows = [(group["application"], group["before"], group["loaded"]) for group in both["groups"]]
    assert rows == [("shop", 0, 3), ("blog", 1, 2)], both
    assert ("database 3 connections of shop idle in transaction (0 before, 3 after): BEGIN "
            "2 connections of blog idle in transaction (1 before, 2 after): BEGIN") in both_text, both_text
    assert "database 4 connections idle in transaction (3 before, 4 after): BEGIN" in one_text, one_text


def test_literals_are_masked():
    sql = r"BEGIN; SELECT 'SECRET''s', E'\'SECRET', 123456, 0.05, $x$SECRET$x$"
    with postgres() as (database, execute):
        found, text = evidence(database, lambda: execute(sql))
    assert [group["query"] for group in found["groups"]] == ["BEGIN; SELECT ?, E?, ?, ?, ?"], found
    assert "SECRET" not in text


def test_other_databases_on_the_server_are_no_evidence():
    with postgres() as (database, execute):
        for name in ("shop", "blog", "unused"):
            execute(f"CREATE DATABASE {name}")

        def handle():
            for name in ("shop", "blog", "blog"):
                execute(f"BEGIN; SELECT 1 AS {name}", dbname=name)

        shop, unused = (evidence(make_dsn(database, dbname=name), handle)[0] for name in ("shop", "unused"))
    assert [(group["query"], group["loaded"]) for group in shop["groups"]] == [("BEGIN; SELECT 1 AS shop", 1)]
    assert shop["loaded"] == 1 and "grew_elsewhere" not in shop
    expect(unused, groups=[], loaded=0, grew_elsewhere="blog")


def test_quiet_streams_that_share_a_few_lasting_transactions_are_not_called_healthy():
    def judge(slots, sql):
        free = threading.Semaphore(slots)

        def stream(_, peer):
            if free.acquire(blocking=False):
                execute(sql)
            peer.sendall(GREETING)

        with scripted(stream) as url:
            return report("stall", url, "--max", 8, "--timeout", "3s", "--database", database)

    with postgres() as (database, execute):
        capped = judge(3, "BEGIN")
        expect(capped, verdict="inconclusive")
        assert "only 3 transactions" in capped["reason"] and "--probe" in capped["reason"], capped
        expect(judge(3, "BEGIN; COMMIT"), verdict="no_limit")  # Those three are still open, and not ours.
        expect(judge(8, "BEGIN"), verdict="no_limit")


main(at_once=4)
