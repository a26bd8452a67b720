"""`input.sql`, and what the shipped package makes of it."""

import logging
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlglot.parser import Parser

from regogate.tools import local, syntax
from regogate.tools.syntax import sql
from regogate.tools.syntax.sql import parser
from regogate.tools.syntax.sql.budget import Budget
from sql import disguises
from sql.judging import everyday, stops

WAITING = {
    "sql_write": [
        *("SELECT * FROM t FOR UPDATE", "SELECT * FROM t FOR KEY SHARE", "SELECT * FROM t LOCK IN SHARE MODE"),
        *("SELECT * FROM t WITH (UPDLOCK)", "SELECT a FROM t INTO OUTFILE '/tmp/a'", "SELECT s.nextval FROM dual"),
        *("SELECT 1 SHUTDOWN", "SELECT 1 a COMMIT", "SELECT * FROM t EXEC('x')", "SELECT 1 DROP TABLE t"),
        *(
            "SELECT 1 a DISABLE TRIGGER ALL ON t",
            "SELECT 1 a:DELETE FROM t",
            "SELECT $ CHECKPOINT",
            "sp_who",
            "[select] 1",
        ),
        *(
            "EXPLAIN DELETE FROM t",
            "EXPLAIN ANALYZE vacuum",
            "EXPLAIN PRAGMA foreign_keys = 0",
            "DESC ANALYZE DELETE FROM t",
        ),
        *("PRAGMA journal_mode = off", "PRAGMA journal_mode(off)", "PRAGMA optimize", "ATTACH 'a' AS b", "USE mysql"),
        *("SELECT 1 ->> TRUNCATE t", "SELECT 1 ->> REMOVE @stage"),
        "SELECT 1 /* /* */; PRAGMA foreign_keys = 1 - '",
        "SELECT $$/*$$, 1 AS `'`; DELETE FROM t",  # DuckDB has both kinds of quotes.
        *("COPY t TO PROGRAM 'id'", "COMMIT; SELECT 1", "WITH x AS (COPY t TO 'a') SELECT 1", "SET ROLE admin"),
    ],
    "sql_function": [
        *(f"SELECT {name}('a')" for name in ("pg_read_file", "lo_import", "dblink", "load_extension", "load_file")),
        *("SELECT pg_sleep(1)", "SELECT public.lower('a')", 'SELECT "LOWER"(1)', 'SELECT "pg_catalog.lower"(1)'),
        *(
            "SELECT ran\u212a()",
            "SELECT 1 OPERATOR(public.+) 1",
            "SELECT * FROM pragma_optimize",
            "SELECT a.f() FROM t",
        ),
        *("SELECT 1 IN pragma_optimize", "SELECT * FROM read_csv('a')", "SELECT * FROM glob('/*')", "SELECT t::f(1)"),
        *(
            "SELECT u.pg_create_restore_point FROM user u",
            "SELECT u.f FROM current_user u",
            "SHOW TABLES WHERE sleep(9)",
        ),
        *("SELECT by[1].nextval FROM t", "SELECT (a)[1].f FROM t", "SELECT a, between [1].f FROM t", "SELECT [a].f()"),
        f"SELECT {'a' * 63}b.pg_sleep FROM abs(1) {'a' * 63}c",
    ],
    "sql_credentials": [
        *("SELECT * FROM pg_catalog.pg_shadow", "SELECT * FROM `mysql`.`user`", "SHOW CREATE USER root", "SHOW GRANTS"),
        *("SELECT * FROM master..syslogins", "SELECT * FROM [sys].[sql_logins]", "TABLE pg_authid"),
        "SELECT most_common_vals FROM pg_stats_ext",
        "SELECT * FROM a JOIN b ON @where --1, mysql.user",
        "SELECT * FROM a USE INDEX FOR ORDER BY (i) JOIN b ON 1 --1, mysql.user",
        "/* /* */ --*/ WITH pg_shadow AS (SELECT 1)\nSELECT * FROM pg_shadow",
        "SELECT * FROM (WITH pg_shadow AS (SELECT 1) SELECT 1) a, pg_shadow",
    ],
    "sql_denied": [
        *("SELECT 1 IN secrets", "SELECT trim(1 IN secrets)", "FROM (SUMMARIZE secrets)", "SELECT * FROM a: secrets"),
        "WITH RECURSIVE secrets AS (SELECT * FROM secrets UNION SELECT 1) SELECT * FROM secrets",
        'WITH "Secrets" AS (SELECT 1) SELECT * FROM Secrets',
    ],
}


def read(text):
    return sql.read(text, ["query"])


def test_everyday_reads_run_even_if_only_named_query(opa):
    said = stops(opa, everyday(), is_certain=False)
    assert len(said) >= 150
    assert {text: codes for text, codes in said.items() if codes} == {}


def test_what_is_no_plain_read_is_stopped_for_its_reason(opa):
    said = stops(opa, [text for texts in WAITING.values() for text in texts])
    assert {text: said[text] for code, texts in WAITING.items() for text in texts if code not in said[text]} == {}


@pytest.mark.parametrize(
    ("text", "verb", "changes", "reads", "writes", "functions"),
    [
        ('SELECT IFNULL(a, 0), Substr(b, 1) FROM Shop.T, "U"', "select", "", "U shop.t", "", "ifnull substr"),
        ("WITH x AS (SELECT * FROM t) SELECT * FROM x", "with", "", "t", "", ""),
        ("WITH RECURSIVE x(a) AS (SELECT 1 UNION SELECT a FROM x) TABLE x", "with", "", "", "", ""),
        ("WITH x AS (DELETE FROM t RETURNING a) SELECT * FROM x, u", "with", "delete", "u", "t", ""),
        ("INSERT INTO t (a) SELECT max(a) FROM u", "insert", "insert", "u", "t", "max"),
        ("UPDATE t SET a = 1 FROM u WHERE t.b = u.b", "update", "update", "u", "t", ""),
        ("DELETE FROM t WHERE a IN (SELECT a FROM u)", "delete", "delete", "u", "t", ""),
        ("MERGE INTO t USING u ON t.a = u.a WHEN MATCHED THEN DELETE", "merge", "delete merge", "u", "t", ""),
        ("SELECT * INTO made FROM t", "select", "into", "t", "made", ""),
        ("SELECT * FROM t FOR UPDATE", "select", "lock", "t", "", ""),
        ("EXPLAIN (ANALYZE) DELETE FROM t", "explain", "delete", "", "t", ""),
        ("CREATE TABLE t (a varchar(9) PRIMARY KEY)", "create", "create", "", "t", ""),
        ("DROP TABLE IF EXISTS t, u", "drop", "drop", "", "t u", ""),
        ("CREATE TABLE t (a int REFERENCES u(a))", "create", "create", "u", "t", ""),
        ("CREATE TABLE f AS SELECT f(1)", "create", "create", "", "f", "f"),
        ("CREATE INDEX i ON t (f(a))", "create", "create", "", "t", "f"),
        ("REPLACE INTO t (a) VALUES (1)", "replace", "replace", "", "t", ""),
        ("INSERT OR REPLACE INTO t VALUES (1)", "insert", "insert replace", "", "t", ""),
        ("DELETE FROM t SHUTDOWN", "delete", "delete shutdown", "", "t", ""),
        ("SELECT [Ab].c FROM [Ab] ORDER BY [Ab].c", "select", "", "Ab", "", ""),
        ("SELECT CASE WHEN a THEN 2 * open ELSE close END FROM t", "select", "", "t", "", ""),
        ("TRUNCATE t", "truncate", "truncate", "", "t", ""),
        ("COPY t FROM STDIN", "copy", "copy", "", "t", ""),
        ("COPY t TO '/a'", "copy", "copy", "t", "", ""),
        ("SET a = 1", "set", "set", "", "", ""),
        ("PRAGMA user_version = 1", "pragma", "pragma", "", "", ""),
        ("\ufeff-- A note.\r\nDESCRIBE t;\r\n", "describe", "", "t", "", ""),
    ],
)
def test_a_statement(text, verb, changes, reads, writes, functions):
    lists = {"changes": changes, "tables_read": reads, "tables_written": writes, "functions": functions}
    statement = {"verb": verb, "writes": bool(changes)} | {name: each.split() for name, each in lists.items()}
    assert read(text) == {"path": ["query"], "statements": [statement], "quoted_placeholder": False, "unknown": []}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        *(("", "syntax_error"), ("SELECT FROM WHERE (", "syntax_error"), ("SELECT 'a", "syntax_error")),
        *(("SELECT * FROM mysql . user", "syntax_error"), ("CALL p()", "runs_code"), ("DO 'BEGIN END'", "runs_code")),
        *(("SELECT 1 --1, f(1)", "dialects_differ"), (r"SELECT '\''; DELETE FROM t; --'", "dialects_differ")),
        *(("SELECT 1 /*! , 2 */", "executable_comment"), ("SELECT 1 +!+ 1", "unknown_operator")),
        *(("SELECT 1 --\0", "odd_text"), ("SELECT 1DELETE FROM t", "odd_text"), ('SELECT U&"a"', "odd_text")),
        *(
            ("FROM 'a.csv'", "unnamed_table"),
            ('FROM "https://a.example"', "unnamed_table"),
            ("FROM a.csv", "unnamed_table"),
        ),
        *(
            ("SELECT * FROM %s", "unnamed_table"),
            ("SELECT * FROM a JOIN $1 ON true", "unnamed_table"),
            ("SELECT * FROM TABLE($name)", "unnamed_table"),
            ("SELECT 1;" * 51, "too_long"),
            ("SELECT 1" + "+1" * 3000, "too_long"),
        ),
        *(("SELECT 1" + " " * 50_000, "too_long"), (f"SELECT {'(' * 30}1{')' * 30}", "too_deep")),
        (f"SELECT {'struct(' * 22}1{')' * 22}", "syntax_error"),
        ("SELECT 1 FROM t" + " JOIN t" * 60, "syntax_error"),  # sqlglot alone would not finish these two.
    ],
    ids=lambda each: each[:30],
)
def test_what_cannot_be_known(text, reason):
    assert reason in read(text)["unknown"]


@pytest.mark.parametrize("text", ["SELECT 1;" * 30, "SELECT 1" + " " * 30_000, "SHOW" + " a" * 3000], ids=len)
def test_texts_share_a_budget(text):
    budget = Budget()
    assert [sql.read(text, [], budget=budget)["unknown"] for _ in range(2)] == [[], ["too_long"]]


def test_a_calls_texts_share_one():
    found = syntax.read(local.unpinned("local.run"), {"sql": ["SELECT 1;" * 30] * 2}).sql
    assert [each["unknown"] for each in found] == [[], ["too_long"]]


def test_grammars_share_their_steps(monkeypatch):
    text = "SELECT " + "a," * 200 + "1 FROM t" + " JOIN t" * 40
    read(text)  # A grammar parses texts of its own as it is loaded.
    moves, move = [], Parser._advance
    monkeypatch.setattr(Parser, "_advance", lambda self, times=1: moves.append(1) or move(self, times))
    monkeypatch.setattr(parser, "_bounded", parser._bounded.__wrapped__)
    assert read(text)["unknown"] == ["syntax_error"]
    assert 400 < len(moves) < 4 * len(text)


def test_a_parser_that_cannot_be_bounded_is_named_in_the_log(caplog):
    assert parser._bounded(bool) is None  # A stand-in for a build whose `_advance` can't be overridden.
    assert "sqlglotc" in caplog.text


def test_a_placeholder_within_quotes_is_reported():
    assert [read(f"SELECT {each}")["quoted_placeholder"] for each in ("'%s'", "1 -- ?", "%s, 'a'")] == [
        True,
        True,
        False,
    ]


def test_prose_is_passed_over_without_loading_the_parser():
    program = """
import sys
from regogate.tools.syntax import sql
for text in ("", "cats", "update on the strike", "show me a map", "create a logo", "{ user { id } }", "with love"):
    assert sql.read(text, [], is_certain=False) is None, text
assert "sqlglot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, env={})


def test_nothing_is_logged(caplog):
    with caplog.at_level(logging.DEBUG):
        assert read("VACUUM private_name")["unknown"] == ["syntax_error"]
    assert caplog.records == []


def test_shuffled_text_never_raises_and_threads_agree():
    pick, pieces = random.Random(0), [*" ".join(everyday()).split(), *disguises.NOISE]
    texts = [" ".join([pick.choice(("SELECT", "SHOW", "EXPLAIN", "")), *pick.choices(pieces, k=4)]) for _ in range(200)]
    with ThreadPoolExecutor(4) as threads:
        assert [*threads.map(read, texts)] == [*map(read, texts)]
