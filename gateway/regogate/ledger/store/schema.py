"""Numbered migrations. They are written for SQLite, and `dialect` respells them for PostgreSQL."""

from pathlib import Path

from regogate.protocol.errors import SetupError

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("[0-9]*.sql"))
# These stand in a store's version, so that earlier releases refuse it too.
RESERVED = 1_000_000
"""The version of a database that a store is being moved into."""
RETIRED = 2_000_000
"""Added to the version of a file that was moved."""


class NoStore(SetupError):
    """No gateway has made the store yet."""


def missing(version: int, name: object) -> list[tuple[int, str]]:
    """Return the number and script of each migration that a store lacks. Raises if it must not be used."""
    if version >= RETIRED:
        advice = "set store.url to that database. If `regogate move` was interrupted, run it again first"
        raise SetupError(f"{name} was moved into PostgreSQL; {advice}")
    if version == RESERVED:
        raise SetupError(f"the move of a store into {name} is unfinished; run `regogate move` again")
    if version > len(MIGRATIONS):
        raise SetupError(f"{name} was written by a newer Regogate (store version {version}); upgrade this one")
    return [(number, path.read_text()) for number, path in enumerate(MIGRATIONS[version:], start=version + 1)]


def require_current(version: int, name: object) -> None:
    """Raise unless a command can read a store of this version."""
    if not version:
        raise NoStore(f"there is no store in {name} yet; the gateway makes it when it first starts")
    if missing(version, name):
        raise SetupError(f"{name} is from an older Regogate; start the gateway once to migrate it")
