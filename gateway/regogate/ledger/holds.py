"""The tables of calls that wait for people, and of who has seen or approved them."""

from dataclasses import dataclass

import orjson

from regogate.ledger.store import Later, Transaction
from regogate.protocol import wire
from regogate.protocol.wire import JsonObject

OVERTAKEN = 0
"""In place of the seconds for which an approver wanted a call's values kept, once one of them has been revoked."""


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


def decision_record(transaction: Transaction, call_id: str) -> JsonObject:
    """Return the record of the verdict that held a call. A search might not show it yet."""
    found = transaction.one("SELECT line FROM audit WHERE subject = ? AND event = 'decision'", call_id)
    return wire.read_back(found[0]) if found else {}


def every(transaction: Transaction) -> list[Hold]:
    """Return all holds, oldest first."""
    return [Hold(**orjson.loads(terms)) for (terms,) in transaction.rows("SELECT terms FROM holds ORDER BY call_id")]


def of_calls(transaction: Transaction, call_ids: list[str]) -> list[Hold]:
    """Return the holds that these calls still have, in their order."""
    asked = [transaction.ask("SELECT terms FROM holds WHERE call_id = ?", call_id) for call_id in call_ids]
    return [Hold(**orjson.loads(terms)) for rows in asked for (terms,) in rows()]


def local_with_votes(transaction: Transaction) -> list[tuple[Hold, list[str]]]:
    """Return the holds of local calls that someone has approved, each with who has."""
    # No executor's tool has a dot in its name.
    query = """SELECT terms, operator FROM holds CROSS JOIN calls CROSS JOIN reviews
               WHERE id = holds.call_id AND reviews.call_id = id AND approved AND tool LIKE '%.%'"""
    votes: dict[bytes, list[str]] = {}
    for terms, operator in transaction.rows(query):
        votes.setdefault(terms, []).append(operator)
    return [(Hold(**orjson.loads(terms)), names) for terms, names in votes.items()]


def expired(transaction: Transaction, now: float) -> list[str]:
    """Return the calls whose time to wait is up."""
    return [call_id for (call_id,) in transaction.rows("SELECT call_id FROM holds WHERE expires <= ?", now)]


def count(transaction: Transaction, principal: str) -> Later[int]:
    """Ask how many calls a principal has waiting."""
    rows = transaction.ask("SELECT count(*) FROM holds WHERE principal = ?", principal)
    return lambda: int(rows()[0][0])


def approved_by(transaction: Transaction, call_id: str) -> Later[dict[str, int | None]]:
    """Ask who has approved a call, and for how many seconds each wants its values kept."""
    query = "SELECT operator, from_now_on FROM reviews WHERE call_id = ? AND approved ORDER BY 1"
    rows = transaction.ask(query, call_id)
    return lambda: dict(rows())


def add_approval(transaction: Transaction, call_id: str, operator: str, from_now_on: int | None) -> bool:
    """Store an approval in place of the operator's earlier one, and return whether that changes anything."""
    statement = """INSERT INTO reviews VALUES (?, ?, TRUE, ?)
                   ON CONFLICT (call_id, operator) DO UPDATE SET approved = TRUE, from_now_on = excluded.from_now_on
                   WHERE NOT reviews.approved
                       OR coalesce(reviews.from_now_on, -1) != coalesce(excluded.from_now_on, -1)"""
    return bool(transaction.run(statement, call_id, operator, from_now_on))


def to_be_kept(transaction: Transaction, principal: str) -> list[str]:
    """Return the pending calls of a principal that someone has approved from now on."""
    query = "SELECT DISTINCT call_id FROM holds JOIN reviews USING (call_id) WHERE principal = ? AND from_now_on > 0"
    return [call_id for (call_id,) in transaction.rows(query, principal)]


def overtake(transaction: Transaction, call_id: str) -> None:
    """Let the approvals that a call has so far count for it alone."""
    transaction.send("UPDATE reviews SET from_now_on = ? WHERE call_id = ? AND from_now_on > 0", OVERTAKEN, call_id)


def has_seen(transaction: Transaction, call_id: str, operator: str) -> Later[bool]:
    """Ask whether an operator has been shown a call's real values."""
    rows = transaction.ask("SELECT 1 FROM reviews WHERE call_id = ? AND operator = ?", call_id, operator)
    return lambda: bool(rows())


def add_viewer(transaction: Transaction, call_id: str, operator: str) -> bool:
    """Store that an operator has seen a call, and return whether that is new."""
    statement = "INSERT INTO reviews VALUES (?, ?, FALSE, NULL) ON CONFLICT DO NOTHING"
    return bool(transaction.run(statement, call_id, operator))
