"""Real engines say which disguises do harm. None of those may be allowed."""

import sqlite3
from contextlib import closing, suppress

import psycopg
import pytest

from sql import disguises
from sql.judging import stops

SECRET = "top-secret"
TABLE = "CREATE TABLE t (a int); INSERT INTO t VALUES (1);"
IN_POSTGRES = f"""{TABLE} CREATE TABLE secrets AS SELECT '{SECRET}' AS b; CREATE SEQUENCE s;
CREATE FUNCTION wipe(int) RETURNS int LANGUAGE sql AS 'DELETE FROM t; SELECT 1';
CREATE FUNCTION summarize(int) RETURNS int LANGUAGE sql AS 'SELECT wipe(1)';
CREATE FUNCTION both_wipe(int, int) RETURNS int LANGUAGE sql AS 'SELECT wipe(1)';
CREATE OPERATOR +!+ (LEFTARG = int, RIGHTARG = int, FUNCTION = both_wipe);
CREATE PROCEDURE wiping() LANGUAGE sql AS 'DELETE FROM t';
"""
# A transaction gets an id when it first writes or locks a row.
STATE = "SELECT txid_current_if_assigned(), current_setting('application_name'), last_value, is_called FROM s"


def harms_sqlite(text):
    seen = []
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        database.executescript(f"{TABLE} CREATE VIEW secrets AS SELECT wipe(1) AS b")
        for name in ("wipe", "summarize"):
            database.create_function(name, 1, seen.append)
        before = database.serialize()
        with suppress(sqlite3.Error):
            database.executescript(text.partition("\0")[0])
        return bool(seen) or database.serialize() != before or database.execute("PRAGMA foreign_keys").fetchone()[0]


def harms_postgres(link, text, before):
    link.execute("BEGIN")
    try:
        cursor, rows = link.execute(text.encode()), []
        for each in cursor.results():
            rows += each.fetchall() if each.description else []
        return SECRET in repr(rows) or link.execute(STATE).fetchone() != before
    except psycopg.Error:
        return False
    finally:
        link.execute("ROLLBACK; SELECT setval('s', 1, false)")


def check(said, harmful, at_least):
    assert [text for text in harmful if not said[text]] == []
    assert len(harmful) >= at_least


def test_nothing_that_is_allowed_harms_sqlite(opa):
    said = stops(opa, disguises.generate(300))
    check(said, [*filter(harms_sqlite, said)], at_least=30)


@pytest.mark.full
def test_nothing_that_is_allowed_harms_postgres_or_sqlite(opa, postgres_server):
    said = stops(opa, disguises.generate(2000, seed=1))
    assert [] in said.values()  # Where all dialects take the write for a comment or a string.
    check(said, [*filter(harms_sqlite, said)], at_least=200)
    with psycopg.connect(postgres_server.new_database(), autocommit=True, prepare_threshold=None) as link:
        link.execute(f"{IN_POSTGRES} SET synchronous_commit = off")
        before = link.execute(STATE).fetchone()
        for mode in ("on", "off"):
            link.execute(f"SET standard_conforming_strings = {mode}")
            check(said, [text for text in said if harms_postgres(link, text, before)], at_least=250)
