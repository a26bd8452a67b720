"""Rebuilds a stored call, for its second pass, for reconciling it, or for a person to look at."""

from collections.abc import Sequence
from dataclasses import dataclass

from regogate.core import hashes
from regogate.core.call import Approved, Asked, Call, Local
from regogate.identity.callers import Principal, Session
from regogate.identity.directory import Directory
from regogate.ledger import calls, payloads, sessions
from regogate.ledger.calls import StoredCall
from regogate.ledger.holds import Hold
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Transaction
from regogate.protocol.calls import CallRequest, Reason
from regogate.protocol.paths import FoundPath
from regogate.protocol.permits import Context
from regogate.protocol.wire import JsonObject
from regogate.sessions import bounds


@dataclass(frozen=True)
class Recalled:
    """A call that reached policy, with its real values."""

    stored: StoredCall
    session: Session
    """With the principal as the config, or its latest token, has it now."""
    asked: Asked
    facts: JsonObject
    intact: bool
    """False once a value in its arguments was erased."""
    objection: str | None
    """Why its asker no longer stands behind it."""
    paths: list[FoundPath]
    """Where its paths led when policy was asked."""
    reasons: list[Reason]
    """Why it waits."""
    context: Context | None
    """Where it runs, if it is local."""

    @property
    def obstacle(self) -> str | None:
        """Why it can't run, whoever approves."""
        return self.objection or (None if self.intact else "a value in its arguments was erased")

    def again(self, hold: Hold | None = None, tokens: Sequence[str] = ()) -> Call:
        """Return the call as it would arrive now: for its second pass, if it has a hold. `tokens` are its report's."""
        approved = Approved(hold.definition, self.stored.identity, self.asked, self.obstacle) if hold else None
        request = CallRequest(tool=self.stored.tool, arguments=self.asked.arguments)
        local = Local(self.context, self.paths, tokens) if self.context else None
        return Call(self.session, request, approved=approved, id=self.stored.id, local=local)


def recall(transaction: Transaction, keyring: Keyring, directory: Directory, call_id: str) -> Recalled:
    """Return a call that was held or dispatched."""
    stored = calls.get(transaction, call_id)
    question = payloads.get(transaction, keyring, call_id, "input")
    ((asked,),) = (service.values() for service in question["call"].values())
    row = sessions.get(transaction, stored.session)
    opened_by, expires = (row.opened_by, row.expires) if row else (None, 0)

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
    session = bounds.restored(Session(stored.session, principal, opened_by, expires), row.bounds if row else None)
    values = [*question["values"], *question.get("implied", ())]
    parts = Asked(asked["arguments"], values, question.get("defaults", []), question.get("as_sent", []))
    intact = calls.checksum(transaction, call_id) == hashes.identity(keyring, principal, stored.tool, parts.arguments)
    paths = [*map(FoundPath.model_validate, question.get("paths", ()))]
    reasons = calls.answer(transaction, keyring, call_id).reasons
    context = Context.model_construct(**question["local"]) if stored.is_local else None  # A part may be erased.
    return Recalled(stored, session, parts, asked["facts"], intact, objection, paths, reasons, context)
