"""The emergency stop. It is read inside the transaction that would let a write run, so it holds at once."""

from regogate.ledger.store import BACKUP, Transaction
from regogate.protocol.calls import Reason

ANY = ""
FROZEN = Reason(
    code="frozen", message="An operator has frozen this action, so nothing ran. Do not retry; tell the user."
)


def stops(transaction: Transaction, tenant: str, principal: str, tool: str) -> bool:
    """Whether a freeze covers this write, or the store was restored and will be frozen at the next start."""
    query = """SELECT 1 FROM freezes WHERE (tenant = '' OR tenant = ?) AND (principal = '' OR principal = ?)
               AND (tool = '' OR tool = ?) UNION ALL SELECT 1 FROM meta WHERE name = ?"""
    return transaction.one(query, tenant, principal, tool, BACKUP) is not None
