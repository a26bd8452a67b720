"""Numbered migrations. SQLite's `user_version` holds the number of the last one applied."""

import sqlite3
from pathlib import Path

from regogate.protocol.errors import SetupError

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("[0-9]*.sql"))


def version(connection: sqlite3.Connection, path: Path) -> int:
    """Return the store's version, or raise if a later Regogate wrote it."""
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if found > len(MIGRATIONS):
        raise SetupError(f"{path} was written by a newer Regogate (store version {found}); upgrade this one")
    return found


def migrate(connection: sqlite3.Connection, path: Path) -> None:
    """Apply each missing migration, whole or not at all."""
    current = version(connection, path)
    for number, script in enumerate(MIGRATIONS[current:], start=current + 1):
        try:
            connection.executescript(f"BEGIN IMMEDIATE; {script.read_text()}; PRAGMA user_version = {number}; COMMIT")
        finally:
            connection.rollback()
