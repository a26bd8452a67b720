"""Durable state, in SQLite or PostgreSQL. Statements are shared, except where `Transaction.pick` gives each its own."""

from regogate.ledger.store.engine import Location, Store, snapshot
from regogate.ledger.store.schema import NoStore
from regogate.ledger.store.transaction import BACKUP, MAX_ROWS, UNDATED, Later, Row, Transaction, Unavailable, ready

__all__ = [
    "BACKUP",
    "MAX_ROWS",
    "UNDATED",
    "Later",
    "Location",
    "NoStore",
    "Row",
    "Store",
    "Transaction",
    "Unavailable",
    "ready",
    "snapshot",
]
