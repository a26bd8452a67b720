"""The table of what callers say their local tools are. Each is a payload, and so is encrypted, erased and rotated."""

from typing import NamedTuple

from regogate.ledger import payloads
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Transaction
from regogate.protocol.wire import JsonObject

MAX_PER_PRINCIPAL, MAX_IN_ALL = 200, 2000


class Sent(NamedTuple):
    """The definition that a principal last sent for a tool."""

    tool: str
    principal: str
    seen: float
    definition: JsonObject
    """Or only a `problem`, which says why it was not kept."""


def put(transaction: Transaction, keyring: Keyring, tenant: str, sent: Sent) -> None:
    """Store a definition in place of its principal's earlier one. Past a bound, those seen longest ago go."""
    key = f"definition/{sent.tool}/{sent.principal}"
    statement = "INSERT INTO definitions VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET seen = excluded.seen"
    transaction.send(statement, key, sent.principal, sent.tool, sent.seen)
    transaction.send("DELETE FROM payloads WHERE subject = ?", key)  # Its principal may have another tenant now.
    payloads.put(transaction, keyring, tenant, key, "definition", sent.definition)
    for principal, most in ((sent.principal, MAX_PER_PRINCIPAL), (None, MAX_IN_ALL)):
        query = """SELECT id FROM definitions WHERE principal = coalesce(?, principal)
                   ORDER BY seen DESC LIMIT ? OFFSET ?"""
        for (old,) in [*transaction.rows(query, principal, MAX_IN_ALL, most)]:
            transaction.send("DELETE FROM definitions WHERE id = ?", old)
            payloads.remove(transaction, old, "definition")


def every(view: Transaction, keyring: Keyring) -> list[Sent]:
    """Return them all, by tool and principal."""
    rows = [*view.rows("SELECT id, tool, principal, seen FROM definitions ORDER BY tool, principal")]
    asked = [payloads.ask_for(view, keyring, row[0], "definition") for row in rows]
    return [Sent(row[1], row[2], row[3], later()) for row, later in zip(rows, asked, strict=True)]
