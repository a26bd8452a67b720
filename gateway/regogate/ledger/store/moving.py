"""Moves a SQLite store into PostgreSQL, so that at no moment can gateways use both.

1. The empty database is reserved under a new id. Gateways refuse a reserved database.
2. In one transaction, it is filled and checked.
3. The file is retired under that id. Gateways refuse a retired file.
4. The transaction commits, which ends the reservation.

After an interruption before step 3, the file is as it was. After a later one, only the database that has
the id can take the file, so a second run never makes a second live copy.
"""

import secrets
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from regogate.ledger.store import schema
from regogate.ledger.store.copying import Copied, Link, copy_tables, tables_in
from regogate.ledger.store.postgres import OWN_NAMES, OWN_TABLES, Postgres, migrate, version_of
from regogate.ledger.store.sqlite import Sqlite
from regogate.ledger.store.transaction import Transaction
from regogate.protocol.errors import RegogateError

_MOVE = "move"
"""The name in `meta` under which both stores keep the id."""
_SETTINGS = """SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0;
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"""


def move(
    file: Sqlite,
    database: Postgres,
    owner: str,
    check: Callable[[Transaction], None],
    on_table: Callable[[Copied], None],
) -> bool:
    """Move the store, unless `check` raises at the sight of it. Returns False if it was there already.

    `owner` tells this deployment from others, so that it takes over only a reservation of its own.
    """
    with file.exclusive() as source:
        view = Transaction(source)
        stated = source.execute("PRAGMA user_version").fetchone()[0]
        is_retired = stated >= schema.RETIRED
        version = stated - schema.RETIRED * is_retired
        if not version:
            raise schema.NoStore(f"there is no store in {file.path}")
        schema.missing(version, file.path)
        move_id = (is_retired and view.meta(_MOVE)) or f"{owner}:{secrets.token_hex(16)}"
        with _transaction(database) as link:
            if not is_retired:
                _reserve(link, owner, move_id)
            elif _has_arrived(link, move_id):
                return False
            elif _reservation(link) != move_id:
                raise RegogateError(f"{file.path} was moved to another database, and two must not hold the same calls")
        try:
            _check_integrity(source)
            check(view)
            with _transaction(database) as link:
                _fill(source, version, link, move_id, on_table)
                is_retired = True  # A commit that reports a failure may have landed all the same.
                view.set_meta(_MOVE, move_id)
                source.execute(f"PRAGMA user_version = {schema.RETIRED + version}")
                source.commit()
                source.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # So that the file says it without its log too.
        except BaseException as error:
            if not is_retired:
                _release(database, move_id)
            elif isinstance(error, RegogateError):
                raise RegogateError(f"{error}\nThe move is unfinished; run the same command again.") from None
            raise
    return True


@contextmanager
def _transaction(database: Postgres) -> Iterator[Link]:
    with database.changing_schema() as link:
        link.execute(_SETTINGS)
        yield link


def _reserve(link: Link, owner: str, move_id: str) -> None:
    if earlier := _reservation(link):
        if not earlier.startswith(f"{owner}:"):
            raise RegogateError("the database is not empty: a store with another keyring is being moved into it")
        link.execute("UPDATE reserved_for SET move = $1", [move_id])
    elif version_of(link):
        raise RegogateError("the database is not empty: it holds a store already. Make a new database")
    elif tables := sorted(tables_in(link)):
        raise RegogateError(f"the database is not empty: it has the table {tables[0]}. Make a new database")
    else:
        link.execute(OWN_TABLES)
        link.execute("UPDATE regogate SET version = $1", [schema.RESERVED])
        link.execute("CREATE TABLE reserved_for (move TEXT NOT NULL)")
        link.execute("INSERT INTO reserved_for VALUES ($1)", [move_id])


def _reservation(link: Link) -> str | None:
    row = link.execute("SELECT move FROM reserved_for").fetchone() if version_of(link) == schema.RESERVED else None
    return row[0] if row else None


def _release(database: Postgres, move_id: str) -> None:
    with suppress(RegogateError), _transaction(database) as link:  # Otherwise the next run takes it over.
        if _reservation(link) == move_id:
            link.execute(f"DROP TABLE reserved_for, {', '.join(OWN_NAMES)}".encode())


def _has_arrived(link: Link, move_id: str) -> bool:
    query = "SELECT 1 FROM meta WHERE name = $1 AND value = $2"
    return 0 < version_of(link) < schema.RESERVED and bool(link.execute(query, [_MOVE, move_id]).fetchone())


def _check_integrity(source: sqlite3.Connection) -> None:
    if (problem := source.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise RegogateError(f"the store is damaged: {problem.splitlines()[-1]}. Restore a backup, and move that")


def _fill(
    source: sqlite3.Connection, version: int, link: Link, move_id: str, on_table: Callable[[Copied], None]
) -> None:
    """An older store is migrated after it has arrived, so that a refusal leaves a file that its release can open."""
    if _reservation(link) != move_id:
        raise RegogateError("another move has taken this database")
    link.execute("DROP TABLE reserved_for")
    migrate(link, schema.missing(0, "the database")[:version])
    copy_tables(source, link, on_table)
    migrate(link, schema.missing(version, "the database"))
    link.execute("INSERT INTO meta VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2", [_MOVE, move_id])
