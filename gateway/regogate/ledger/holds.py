"""The tables of calls that wait for people, and of who has seen or approved them."""

from dataclasses import dataclass

import orjson

from regogate.ledger.store import Later, Transaction
from regogate.protocol import wire
from regogate.protocol.wire import JsonObject


@dataclass(frozen=True, slots=True)
class Hold:
    """What a pending call waits for."""

    call: str
    tenant: str
    principal: str
    opened_by: str | None
    digest: str
    definition: str
    quorums: dict[str, int]
    """How many people of each role must approve."""
    limits: list[JsonObject]
    created: float
    expires: float


def save(transaction: Transaction, hold: Hold) -> None:
    """Store a hold, or its new terms."""
    statement = """INSERT INTO holds VALUES (?, ?, ?, ?)
                   ON CONFLICT (call_id) DO UPDATE SET expires = excluded.expires, terms = excluded.terms"""
    transaction.send(statement, hold.call, hold.principal, hold.expires, wire.dumps(hold))


def remove(transaction: Transaction, call_id: str) -> None:
    """Delete a call's hold."""
    transaction.send("DELETE FROM holds WHERE call_id = ?", call_id)


def ask_for(transaction: Transaction, call_id: str) -> Later[Hold]:
    """Ask for a call's hold. Only a pending call has one."""
    rows = transaction.ask("SELECT terms FROM holds WHERE call_id = ?", call_id)
    return lambda: Hold(**orjson.loads(rows()[0][0]))


def every(transaction: Transaction) -> list[Hold]:
    """Return all holds, oldest first."""
    return [Hold(**orjson.loads(terms)) for (terms,) in transaction.rows("SELECT terms FROM holds ORDER BY call_id")]


def expired(transaction: Transaction, now: float) -> list[str]:
    """Return the calls whose time to wait is up."""
    return [call_id for (call_id,) in transaction.rows("SELECT call_id FROM holds WHERE expires <= ?", now)]


def count(transaction: Transaction, principal: str) -> Later[int]:
    """Ask how many calls a principal has waiting."""
    rows = transaction.ask("SELECT count(*) FROM holds WHERE principal = ?", principal)
    return lambda: int(rows()[0][0])


def approved_by(transaction: Transaction, call_id: str) -> Later[list[str]]:
    """Ask who has approved a call."""
    rows = transaction.ask("SELECT operator FROM reviews WHERE call_id = ? AND approved ORDER BY 1", call_id)
    return lambda: [name for (name,) in rows()]


def add_approval(transaction: Transaction, call_id: str, operator: str) -> bool:
    """Store an approval, and return whether it is new."""
    statement = """INSERT INTO reviews VALUES (?, ?, TRUE)
                   ON CONFLICT (call_id, operator) DO UPDATE SET approved = TRUE WHERE NOT reviews.approved"""
    return bool(transaction.run(statement, call_id, operator))


def has_seen(transaction: Transaction, call_id: str, operator: str) -> Later[bool]:
    """Ask whether an operator has been shown a call's real values."""
    rows = transaction.ask("SELECT 1 FROM reviews WHERE call_id = ? AND operator = ?", call_id, operator)
    return lambda: bool(rows())


def add_viewer(transaction: Transaction, call_id: str, operator: str) -> bool:
    """Store that an operator has seen a call, and return whether that is new."""
    return bool(transaction.run("INSERT INTO reviews VALUES (?, ?, FALSE) ON CONFLICT DO NOTHING", call_id, operator))
