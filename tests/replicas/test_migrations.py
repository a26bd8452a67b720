"""The migrations for SQLite and for PostgreSQL make the same schema."""

import re
from contextlib import closing

import psycopg
import pytest

from regogate.ledger.store import schema
from regogate.ledger.store.postgres import OWN_NAMES, Postgres
from regogate.ledger.store.sqlite import Sqlite

TYPES = {"text": "TEXT", "int8": "INTEGER", "float8": "REAL", "bytea": "BLOB", "bool": "BOOLEAN"}
COLUMNS = """SELECT table_name, column_name, udt_name, is_nullable = 'NO', column_default, collation_name
    FROM information_schema.columns WHERE table_schema = 'public'"""
INDEXES = """SELECT indrelid::regclass::text, indisunique, indpred IS NOT NULL, ARRAY(
        SELECT pg_get_indexdef(indexrelid, n, true) FROM generate_series(1, indnkeyatts) n)
    FROM pg_index JOIN pg_class ON oid = indrelid WHERE relnamespace = 'public'::regnamespace"""


def in_sqlite(link):
    columns, indexes = [], []
    for (table,) in link.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"):
        described = link.execute(f"PRAGMA table_xinfo({table})").fetchall()
        for _, name, kind, is_required, default, is_key, _ in described:
            columns.append((table, name, kind, bool(is_required or is_key), default and default.lower()))
        listed = link.execute(f"PRAGMA index_list({table})").fetchall()
        for _, name, is_unique, _, is_partial in listed:
            keys = [row[2] for row in link.execute(f"PRAGMA index_info({name})")]
            indexes.append((table, bool(is_unique), bool(is_partial), keys))
        if not any(row[3] == "pk" for row in listed):  # The rowid needs no index.
            indexes += [(table, True, False, [row[1]]) for row in described if row[5]]
    return sorted(columns), sorted(indexes)


def test_both_have_the_same_files_and_name_the_same_indexes():
    sqlite, postgres = (
        {path.name: re.findall(r"(?m)^\w+ (?:UNIQUE )?INDEX \w+", path.read_text()) for path in paths}
        for paths in schema.MIGRATIONS.values()
    )
    assert sqlite == postgres


@pytest.mark.full
def test_both_make_the_same_tables_columns_and_indexes(postgres_server, tmp_path):
    with Sqlite(tmp_path / "s.db").writer() as link:
        expected_columns, expected_indexes = in_sqlite(link)
    with Postgres(url := postgres_server.new_database(), None).writer(), closing(psycopg.connect(url)) as link:
        columns, indexes = (
            [row for row in link.execute(each) if row[0] not in OWN_NAMES] for each in (COLUMNS, INDEXES)
        )

    assert expected_columns == sorted(
        (table, name, TYPES[kind], is_required, default and default.removesuffix("::text"))
        for table, name, kind, is_required, default, _ in columns
    )
    assert expected_indexes == sorted((*rest, [key.strip('"') for key in keys]) for *rest, keys in indexes)
    assert {row[5] for row in columns if row[2] == "text"} == {"C"}, "text must sort by its bytes, as in SQLite"
