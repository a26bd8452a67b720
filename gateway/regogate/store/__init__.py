"""Durable state. Other packages own their tables' SQL and run it in the store's transactions."""

from regogate.store.sqlite import Store, Transaction, Unavailable, snapshot

__all__ = ["Store", "Transaction", "Unavailable", "snapshot"]
