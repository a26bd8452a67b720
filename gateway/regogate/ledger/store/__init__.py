"""Durable state, in SQLite or PostgreSQL. Other packages own their tables' SQL, in the subset that both take."""

from regogate.ledger.store.engine import Location, Store, snapshot
from regogate.ledger.store.schema import NoStore
from regogate.ledger.store.transaction import BACKUP, MAX_ROWS, UNDATED, Later, Row, Transaction, Unavailable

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
    "snapshot",
]
