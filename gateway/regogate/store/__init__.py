"""Durable state, in SQLite or PostgreSQL. Other packages own their tables' SQL, in the subset that both take."""

from regogate.store.engine import Location, Store, snapshot
from regogate.store.schema import NoStore
from regogate.store.transaction import BACKUP, MAX_ROWS, UNDATED, Row, Transaction, Unavailable

__all__ = [
    "BACKUP",
    "MAX_ROWS",
    "UNDATED",
    "Location",
    "NoStore",
    "Row",
    "Store",
    "Transaction",
    "Unavailable",
    "snapshot",
]
