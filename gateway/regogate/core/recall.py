"""Rebuilds a stored call, for its second pass, for reconciling it, or for a person to look at."""

from dataclasses import dataclass

from regogate.core.call import Asked, identity_of
from regogate.core.records import Records, Stored
from regogate.identity.directory import Directory, Principal, Session
from regogate.ledger import payloads
from regogate.ledger.store import Transaction
from regogate.protocol.wire import JsonObject


@dataclass(frozen=True)
class Recalled:
    """A call that reached policy, with its real values."""

    stored: Stored
    session: Session
    """With the principal as the config, or its latest token, has it now."""
    asked: Asked
    facts: JsonObject
    intact: bool
    """False once a value in its arguments was erased."""
    objection: str | None
    """Why its asker no longer stands behind it."""


def recall(transaction: Transaction, records: Records, directory: Directory, call_id: str) -> Recalled:
    """Return a call that was held or dispatched."""
    stored = records.load(transaction, call_id)
    question = payloads.get(transaction, records.keyring, call_id, "input")
    ((asked,),) = (service.values() for service in question["call"].values())
    query = "SELECT opened_by, expires FROM sessions WHERE id = ?"
    opened_by, expires = transaction.one(query, stored.session) or (None, 0)

    principal, objection = directory.principals.get(stored.principal), None
    if not principal or principal.tenant != stored.tenant:
        principal, objection = (
            Principal(stored.principal, stored.tenant, frozenset()),
            "its principal was removed or moved",
        )
    elif not opened_by and not directory.has_key(principal.id):
        objection = "its principal's keys were revoked"
    elif not expires:
        objection = "its session was closed"
    elif opened_by and not directory.stands_behind(opened_by, stored.tenant):
        objection = "its session's opener has lost access"
    session = Session(stored.session, principal, opened_by, expires)
    parts = Asked(asked["arguments"], question["values"], question.get("defaults", []), question.get("as_sent", []))
    judged = transaction.one("SELECT coalesce(checksum, identity) FROM calls WHERE id = ?", call_id)
    intact = judged == (identity_of(records.keyring, principal, stored.tool, parts.arguments),)
    return Recalled(stored, session, parts, asked["facts"], intact, objection)
