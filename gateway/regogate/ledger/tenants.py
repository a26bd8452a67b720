"""Keeps a query to an operator's tenants."""

from regogate.protocol import wire

OF_TENANTS = "(CAST(?1 AS TEXT) IS NULL OR tenant IN (SELECT value FROM json_each(?1)))"
"""A condition whose first parameter is from `listed`."""


def listed(tenants: frozenset[str] | None) -> str | None:
    """Return the parameter for these tenants, or for all."""
    return None if tenants is None else wire.dumps([*tenants]).decode()
