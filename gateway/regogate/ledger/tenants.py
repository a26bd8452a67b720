"""Keeps a query to an operator's tenants."""

from regogate.ledger.store import Transaction
from regogate.protocol import wire


def of_tenants(transaction: Transaction) -> str:
    """Return the condition on the column `tenant`. The statement's first parameter must be from `listed`."""
    return f"(CAST(?1 AS TEXT) IS NULL OR {transaction.among('tenant', '?1')})"


def listed(tenants: frozenset[str] | None) -> str | None:
    """Return the parameter for these tenants, or for all."""
    return None if tenants is None else wire.dumps([*tenants]).decode()
