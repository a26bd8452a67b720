"""The table of which gateway may write to each resource."""

from regogate.ledger.store import Later, Transaction


def take(transaction: Transaction, resource: str, replica: str) -> bool:
    """Take the turn unless a living gateway has it, and return whether this one has it now."""
    statement = """INSERT INTO turns VALUES (?, ?) ON CONFLICT (resource) DO UPDATE SET replica = excluded.replica
                   WHERE turns.replica = excluded.replica OR turns.replica NOT IN (SELECT id FROM replicas)"""
    return bool(transaction.run(statement, resource, replica))


def give_back(transaction: Transaction, resource: str, replica: str) -> None:
    """End a gateway's turn."""
    transaction.send("DELETE FROM turns WHERE resource = ? AND replica = ?", resource, replica)


def is_held_by(transaction: Transaction, resource: str, replica: str) -> Later[bool]:
    """Ask whether a gateway still has the turn."""
    rows = transaction.ask("SELECT 1 FROM turns WHERE resource = ? AND replica = ?", resource, replica)
    return lambda: bool(rows())


def every(transaction: Transaction) -> Later[list[tuple[str, str]]]:
    """Ask for each resource that is in use, with its gateway."""
    return transaction.ask("SELECT resource, replica FROM turns")
