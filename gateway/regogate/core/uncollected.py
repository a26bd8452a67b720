"""The local calls that are approved and still `pending`: they wait for their callers, and no longer for people."""

from regogate.core import approvals
from regogate.identity.directory import Directory
from regogate.ledger import holds
from regogate.ledger.holds import Hold
from regogate.ledger.store import Transaction


def uncollected(view: Transaction, directory: Directory) -> list[Hold]:
    """Return their holds. One whose approver no longer counts waits for people again."""
    found = holds.local_with_votes(view)
    return [hold for hold, names in found if not approvals.shortfall(hold, directory.active_operators(names))]
