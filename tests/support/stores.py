"""Lets the same tests run on either store. `pytest --store postgres` sets `server`."""

import sqlite3
import subprocess
from contextlib import closing, contextmanager

import psycopg

from regogate.ledger.store import schema
from regogate.ledger.store.pipeline import numbered

server = None


def section():
    """Return the config's `store`, for a new one."""
    return {"url": server.new_database()} if server else {}


def add_migration(monkeypatch, path, script, kinds=("sqlite", "postgres")):
    path.write_text(script)
    for kind in kinds:
        monkeypatch.setitem(schema.MIGRATIONS, kind, [*schema.MIGRATIONS[kind], path])


def contents(config):
    """Return all that is stored: SQLite's files, or the values of every row in PostgreSQL."""
    if not config.store.url:
        # Closing one of these files here would drop the locks that a gateway in this process has on it.
        return subprocess.check_output(["cat", config.store.path, *config.store.path.parent.glob("*.db?*")])
    with connected(config) as link:
        tables = link.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        values = [value for (name,) in tables for row in link.execute(f"SELECT * FROM {name}") for value in row]
    return b"".join(each if isinstance(each, bytes) else str(each).encode() for each in values)


class _Link:
    def __init__(self, link):
        self._link = link

    def execute(self, sql, parameters=()):
        if sql == "BEGIN IMMEDIATE":
            return self._link.execute("BEGIN; LOCK regogate IN EXCLUSIVE MODE")
        own = "table_name IN ('regogate', 'writers')"
        tables = f"information_schema.tables WHERE table_schema = 'public' AND NOT {own}"
        sql = sql.replace("name FROM sqlite_master WHERE type = 'table'", f"table_name FROM {tables}")
        return self._link.execute(numbered(sql)[0], parameters or None)

    executescript = execute


@contextmanager
def connected(config):
    """Yield a connection behind the gateway's back, which takes what one to SQLite does."""
    if not config.store.url:
        with closing(sqlite3.connect(config.store.path, isolation_level=None)) as link:
            yield link
    else:
        with psycopg.connect(config.store.url, autocommit=True, cursor_factory=psycopg.RawCursor) as link:
            yield _Link(link)
