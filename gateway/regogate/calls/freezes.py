"""The emergency stop. It is read inside the transaction that would let a write run, so it holds at once."""

from regogate.protocol.calls import Reason
from regogate.store import Transaction

ANY = ""
FROZEN = Reason(
    code="frozen", message="An operator has frozen this action, so nothing ran. Do not retry; tell the user."
)


def stops(transaction: Transaction, tenant: str, principal: str, tool: str) -> bool:
    """Whether a freeze covers this write."""
    query = "SELECT 1 FROM freezes WHERE tenant IN ('', ?) AND principal IN ('', ?) AND tool IN ('', ?)"
    return transaction.one(query, tenant, principal, tool) is not None
