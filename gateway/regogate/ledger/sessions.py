"""The table of sessions."""

from typing import NamedTuple

from regogate.ledger.store import Transaction


class StoredSession(NamedTuple):
    """A row of `sessions`. One that was closed expires at 0."""

    id: str
    tenant: str
    principal: str
    opened_by: str | None
    opened: float
    expires: float


_SELECT = f"SELECT {', '.join(StoredSession._fields)} FROM sessions"


def get(transaction: Transaction, session: str) -> StoredSession | None:
    """Return a session, unless retention has removed it."""
    row = transaction.one(f"{_SELECT} WHERE id = ?", session)
    return StoredSession(*row) if row else None


def open_at(transaction: Transaction, now: float) -> list[StoredSession]:
    """Return the sessions that have not ended, newest first."""
    return [StoredSession(*row) for row in transaction.rows(f"{_SELECT} WHERE expires > ? ORDER BY id DESC", now)]


def close(transaction: Transaction, session: str, now: float) -> bool:
    """End a session, and return whether it was open."""
    return bool(transaction.run("UPDATE sessions SET expires = ? WHERE id = ? AND expires > ?", 0, session, now))
