"""Durable state. Other packages own their tables' SQL and run it in the store's transactions."""

from regogate.store.sqlite import MAX_ROWS, Row, Store, Transaction, Unavailable, snapshot

__all__ = ["MAX_ROWS", "Row", "Store", "Transaction", "Unavailable", "snapshot"]
