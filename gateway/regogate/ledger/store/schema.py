"""Numbered migrations. Each is written once for SQLite and once for PostgreSQL, under the same name."""

from pathlib import Path

from regogate.protocol.errors import SetupError

_FOLDER = Path(__file__).with_name("migrations")
MIGRATIONS = {kind: sorted((_FOLDER / kind).glob("[0-9]*.sql")) for kind in ("sqlite", "postgres")}
# These stand in a store's version, so that earlier releases refuse it too.
RESERVED = 1_000_000
"""The version of a database that a store is being moved into."""
RETIRED = 2_000_000
"""Added to the version of a file that was moved."""


class NoStore(SetupError):
    """No gateway has made the store yet."""


def latest() -> int:
    """Return the version that this release writes."""
    return len(MIGRATIONS["sqlite"])


def script(kind: str, number: int) -> str:
    """Return a migration, for `sqlite` or `postgres`."""
    return MIGRATIONS[kind][number - 1].read_text()


def missing(version: int, name: object) -> range:
    """Return the number of each migration that a store lacks. Raises if it must not be used."""
    if version >= RETIRED:
        advice = "set store.url to that database. If `regogate move` was interrupted, run it again first"
        raise SetupError(f"{name} was moved into PostgreSQL; {advice}")
    if version == RESERVED:
        raise SetupError(f"the move of a store into {name} is unfinished; run `regogate move` again")
    if version > latest():
        raise SetupError(f"{name} was written by a newer Regogate (store version {version}); upgrade this one")
    return range(version + 1, latest() + 1)


def require_current(version: int, name: object) -> None:
    """Raise unless a command can read a store of this version."""
    if not version:
        raise NoStore(f"there is no store in {name} yet; the gateway makes it when it first starts")
    if missing(version, name):
        raise SetupError(f"{name} is from an older Regogate; start the gateway once to migrate it")
