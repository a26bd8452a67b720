"""Copies every table of a SQLite store into the same tables in PostgreSQL, and reads them back.

Tables, columns and sequences come from the two schemas, so a new migration needs no change here.
"""

import hashlib
import marshal
import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import psycopg

from regogate.ledger.store.pipeline import without_nul
from regogate.ledger.store.postgres import OWN_NAMES
from regogate.ledger.store.transaction import Row
from regogate.protocol.errors import RegogateError

Link = psycopg.Connection[Row]

_BATCH_BYTES = 4 * 2**20
"""Of one COPY. Within one, libpq would buffer without bound whatever the server has not taken yet."""
_IN_SQLITE = {"text": str, "bytea": bytes, "int8": int, "float8": float, "bool": int}
_TABLES = """SELECT relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE nspname = current_schema() AND relkind IN ('r', 'p') AND NOT EXISTS
    (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = pg_class.oid AND deptype = 'e')"""
_COLUMNS = """SELECT attname, typname, attidentity != '' FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
    WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""


class _Column(NamedTuple):
    """A column that is written. PostgreSQL works out for itself those that SQLite generates."""

    name: str
    type: str
    is_numbered: bool


@dataclass
class Copied:
    """What went into one table."""

    table: str
    rows: int = 0
    with_nul: int = 0
    """Texts in which NUL was replaced, as a gateway on PostgreSQL does."""
    checksum: int = 0
    """A sum, since the two databases need not return rows in the same order."""

    def add(self, row: Row) -> int:
        """Count a row, and return about how many bytes it is."""
        data = marshal.dumps(row, 2)  # Later versions depend on which objects are shared.
        self.rows += 1
        self.checksum += int.from_bytes(hashlib.sha256(data).digest())
        return len(data)


def tables_in(link: Link) -> set[str]:
    """Return the tables of the schema in which a gateway would make its own, but for those of extensions."""
    return {name for (name,) in link.execute(_TABLES)}


def copy_tables(source: sqlite3.Connection, link: Link, on_table: Callable[[Copied], None]) -> None:
    """Fill the tables, which the same migrations have made on both sides."""
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY rowid"
    tables = [name for (name,) in source.execute(query)]
    _require_same("tables", set(tables), tables_in(link) - OWN_NAMES)
    link.execute(f"TRUNCATE {', '.join(map(_quoted, tables))}".encode())  # A migration may have put rows in.
    for table in tables:
        columns = [_Column(*row) for row in link.execute(_COLUMNS, [_quoted(table)])]
        is_generated = dict(source.execute("SELECT name, hidden FROM pragma_table_xinfo(?)", [table]))
        _require_same(f"columns of {table}", set(is_generated), {column.name for column in columns})
        columns = [column for column in columns if not is_generated[column.name]]
        sent = _send(source, link, table, columns)
        found = _read_back(link, table, columns)
        if (found.rows, found.checksum) != (sent.rows, sent.checksum):
            raise RegogateError(f"the {found.rows:,} rows of {table} in PostgreSQL are not the {sent.rows:,} sent")
        for column in columns:
            if column.is_numbered:
                _continue_numbers(source, link, table, column.name)
        on_table(sent)


def _require_same(what: str, present: set[str], expected: set[str]) -> None:
    if missing := expected - present:
        raise RegogateError(f"the store is damaged: among the {what}, it lacks {', '.join(sorted(missing))}")
    if extra := present - expected:
        raise RegogateError(f"among the store's {what}, Regogate did not make {', '.join(sorted(extra))}; drop those")


def _send(source: sqlite3.Connection, link: Link, table: str, columns: list[_Column]) -> Copied:
    sent, names = Copied(table), _listed(columns)
    rows = _converted(source.execute(f"SELECT {names} FROM {_quoted(table)}"), columns, sent)
    for first in rows:
        with link.cursor().copy(f"COPY {_quoted(table)} ({names}) FROM STDIN (FORMAT BINARY)".encode()) as copy:
            copy.set_types([column.type for column in columns])
            size = 0
            for row in chain([first], rows):
                copy.write_row(row)
                if (size := size + sent.add(row)) >= _BATCH_BYTES:
                    break
    return sent


def _converted(rows: Iterator[Row], columns: list[_Column], sent: Copied) -> Iterator[Row]:
    """SQLite lets any column hold any value, and has numbers for booleans."""
    expected = [(column.name, _IN_SQLITE[column.type], column.type == "bool") for column in columns]
    for row in rows:
        values: list[Any] = []
        for value, (name, kind, is_boolean) in zip(row, expected, strict=True):
            if value is None:
                values.append(None)
            elif type(value) is not kind or (is_boolean and value not in (0, 1)):
                raise RegogateError(f"the store is damaged: {sent.table}.{name} holds a value of the wrong type")
            elif isinstance(value, str) and "\0" in value:
                values.append(without_nul(value))
                sent.with_nul += 1
            else:
                values.append(bool(value) if is_boolean else value)
        yield tuple(values)


def _read_back(link: Link, table: str, columns: list[_Column]) -> Copied:
    found = Copied(table)
    with link.cursor().copy(f"COPY {_quoted(table)} ({_listed(columns)}) TO STDOUT (FORMAT BINARY)".encode()) as copy:
        copy.set_types([column.type for column in columns])
        for row in copy.rows():
            found.add(row)
    return found


def _continue_numbers(source: sqlite3.Connection, link: Link, table: str, column: str) -> None:
    """The stream keeps its place by number, so those of rows that were pruned must not come again either."""
    query = f"""SELECT max(last) FROM (SELECT max({_quoted(column)}) AS last FROM {_quoted(table)}
        UNION ALL SELECT seq FROM sqlite_sequence WHERE name = ?)"""
    if (last := source.execute(query, [table]).fetchone()[0] or 0) > 0:
        link.execute("SELECT setval(pg_get_serial_sequence($1, $2), $3)", [_quoted(table), column, last])


def _listed(columns: list[_Column]) -> str:
    return ", ".join(_quoted(column.name) for column in columns)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
