"""The emergency stop. It is read inside the transaction that would let a write run, so it holds at once."""

from typing import NamedTuple

from regogate.ledger.store import BACKUP, Later, Transaction
from regogate.ledger.tenants import listed, of_tenants

ANY = ""


class Freeze(NamedTuple):
    """The writes that are stopped, by whom, why and since when. The first three may be `ANY`."""

    tenant: str
    principal: str
    tool: str
    operator: str
    note: str
    since: float


def stops(transaction: Transaction, tenant: str, principal: str, tool: str) -> Later[bool]:
    """Ask whether a freeze covers this write, or the store was restored and will be frozen at the next start."""
    query = """SELECT 1 FROM freezes WHERE (tenant = '' OR tenant = ?) AND (principal = '' OR principal = ?)
               AND (tool = '' OR tool = ?)"""
    rows = transaction.ask(query, tenant, principal, tool)
    return lambda: bool(rows() or transaction.meta(BACKUP))


def touching(transaction: Transaction, tenants: frozenset[str] | None) -> list[Freeze]:
    """Return the freezes that stop writes of these tenants, oldest first."""
    query = f"SELECT * FROM freezes WHERE tenant = '' OR {of_tenants(transaction)} ORDER BY since"
    return [Freeze(*row) for row in transaction.rows(query, listed(tenants))]


def add(transaction: Transaction, freeze: Freeze) -> bool:
    """Store a freeze, and return whether it is new. The transaction must run alone."""
    return bool(transaction.run("INSERT INTO freezes VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", *freeze))


def lift(
    transaction: Transaction, tenants: frozenset[str] | None, principal: str, tool: str, tenant: str | None
) -> list[Freeze]:
    """Delete and return exactly such freezes of `tenants`, or only that of `tenant` among them."""
    statement = f"""DELETE FROM freezes WHERE {of_tenants(transaction)} AND principal = ?2 AND tool = ?3
                    AND tenant = coalesce(?4, tenant) RETURNING *"""
    return sorted(Freeze(*row) for row in transaction.rows(statement, listed(tenants), principal, tool, tenant))
