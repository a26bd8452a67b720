"""Calls that wait for people, and who has approved them."""

from collections.abc import Iterable
from dataclasses import dataclass

import orjson

from regogate.core import lifecycle
from regogate.core.records import Stored
from regogate.identity.directory import Directory, Operator
from regogate.ledger.store import Transaction
from regogate.policy.decision import Requirement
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

    def concerns(self, operator: Operator) -> bool:
        """Whether the operator has the tenant, and one of the roles asked for."""
        return operator.covers(self.tenant) and not operator.roles.isdisjoint(self.quorums)

    def is_requester(self, operator: Operator) -> bool:
        """Whether the operator asked for this, and so can't be the one to approve it."""
        return not {operator.id, *operator.aliases}.isdisjoint((self.principal, self.opened_by))


def quorums_of(requirements: Iterable[Requirement]) -> dict[str, int]:
    """Return the largest quorum asked of each role."""
    return {each.role: each.quorum for each in sorted(requirements, key=lambda each: each.quorum)}


def save(transaction: Transaction, hold: Hold) -> None:
    """Store a hold, or its new terms."""
    statement = """INSERT INTO holds VALUES (?, ?, ?, ?)
                   ON CONFLICT (call_id) DO UPDATE SET expires = excluded.expires, terms = excluded.terms"""
    transaction.run(statement, hold.call, hold.principal, hold.expires, wire.dumps(hold))


def load(transaction: Transaction, call: Stored) -> Hold:
    """Return a call's hold, or raise `Conflict` with what became of the call instead."""
    lifecycle.advance(call.status, "release")
    ((terms,),) = transaction.rows("SELECT terms FROM holds WHERE call_id = ?", call.id)
    return Hold(**orjson.loads(terms))


def every(transaction: Transaction) -> list[Hold]:
    """Return all holds, oldest first."""
    return [Hold(**orjson.loads(terms)) for (terms,) in transaction.rows("SELECT terms FROM holds ORDER BY call_id")]


def count(transaction: Transaction, principal: str) -> int:
    """Return how many calls a principal has waiting."""
    return int((transaction.one("SELECT count(*) FROM holds WHERE principal = ?", principal) or (0,))[0])


def approvers(transaction: Transaction, directory: Directory, hold: Hold) -> dict[str, list[str]]:
    """Return who has approved, by role. Only those count who could still approve now."""
    names = transaction.rows("SELECT operator FROM reviews WHERE call_id = ? AND approved ORDER BY 1", hold.call)
    people = [each for (name,) in names if (each := directory.active_operator(name))]
    fit = [each for each in people if hold.concerns(each) and not hold.is_requester(each)]
    return {role: [each.id for each in fit if role in each.roles] for role in hold.quorums}


def shortfall(hold: Hold, approved: dict[str, list[str]]) -> str | None:
    """Return who must still approve, in words, or None if nobody must."""
    missing = {role: quorum - len(approved[role]) for role, quorum in hold.quorums.items()}
    return (
        " and ".join(f"{number} more with the role `{role}`" for role, number in missing.items() if number > 0) or None
    )
