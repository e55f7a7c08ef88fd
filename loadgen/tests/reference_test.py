"""stall on the reference runtime and a real PostgreSQL."""

import contextlib

import psycopg2

from harness import BUILD, POSTGRES, expect, main, report, serving, stall

REFERENCE = BUILD / "bin/eleventh-reference"


@contextlib.contextmanager
def reference(*options):
    with serving(POSTGRES) as database:
        with serving(REFERENCE, "serve", "--port", 0, "--database", database, *options) as url:
            yield url, database


def check_pool_of(size):
    with reference("--pool-size", size, "--acquire-timeout", 0) as (url, database):
        found = stall(url + "/events", "--probe", "/db", "--control", "/health", "--database", database,
                      "--patience", "1s")
    expect(found, verdict="stall", cap=size, recovers=True, scope="resource", exit=1)
    expect(found["database"]["groups"][0], state="idle in transaction", before=0, loaded=size)
    assert "keeps a database connection" in found["cause"]


def test_a_pool_of_1():
    check_pool_of(1)


def test_a_pool_of_3():
    check_pool_of(3)


def test_a_pool_of_37():
    check_pool_of(37)


def test_the_fix_and_the_other_modes_find_nothing():
    with reference("--pool-size", 3) as (url, _):
        for path, mode in (("/events-safe", "hold"), ("/idle", "slow-read"), ("/events", "abort"),
                           ("/db", "repeat"), ("/work?ms=5", "burst")):
            found = report("stall", url + path, "--mode", mode, "--max", 20, "--timeout", "3s")
            expect(found, verdict="no_limit", exit=0)


def test_an_acquire_timeout_is_a_503():
    with reference("--pool-size", 2, "--acquire-timeout", "1s") as (url, _):
        found = report("stall", url + "/events")
    expect(found, verdict="rejects", cap=2, recovers=True)
    expect(found["blocked"], status=503)


def test_a_role_that_cannot_see_is_told_so():
    with reference("--pool-size", 2) as (url, database):
        with contextlib.closing(psycopg2.connect(database)) as connection:
            connection.autocommit = True
            connection.cursor().execute("CREATE ROLE guest LOGIN PASSWORD 'guest'")
            guest = "postgresql://guest:guest@" + database.split("@")[1]
            found = stall(url + "/events", "--database", guest)
            expect(found, cap=2)
            assert found["database"]["hidden"] >= 2
            assert all(group["state"] is None for group in found["database"]["groups"])


main(at_once=3)
