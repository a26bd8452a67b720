"""Answers a retry from its earlier call. `rules` has the rules for what is one."""

import asyncio
import time
from dataclasses import dataclass
from functools import partial

from regogate.core.call import Prepared
from regogate.core.retries import rules
from regogate.core.retries.deliveries import STORED_WITHIN_SECONDS, Deliveries
from regogate.core.retries.rules import Earlier
from regogate.core.transitions import Transitions
from regogate.ledger import attempts, calls, locks, payloads
from regogate.ledger.audit import stored as audit_records
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Later, Store, Transaction, ready
from regogate.protocol.calls import Answer
from regogate.runtime.metrics import Metrics
from regogate.runtime.scheduling import Semaphores
from regogate.sessions.provenance.lessons import Lesson

_POLL_SECONDS = 0.05


@dataclass
class Joiner:
    """Makes an earlier call one of the retrying session's."""

    store: Store
    keyring: Keyring
    transitions: Transitions
    deliveries: Deliveries
    metrics: Metrics
    loading: Semaphores

    def locks(self, prepared: Prepared) -> list[str]:
        """Return the locks under which the answer of `earlier` stays true."""
        return request.locks() if (request := self._request(prepared)) else []

    def earlier(self, transaction: Transaction, prepared: Prepared, now: float) -> Later[Earlier | None]:
        """Ask for the call that a request repeats. The answer raises `Conflict` if its key was another action's."""
        return request.earlier(transaction, now) if (request := self._request(prepared)) else ready(None)

    async def join(self, prepared: Prepared) -> Answer | None:
        """Return the earlier call's answer, or None if the request is a new call."""
        clock, deadline = self.transitions.clock, time.monotonic() + STORED_WITHIN_SECONDS
        while found := await self.store.read(lambda view: self.earlier(view, prepared, clock())(), brief=True):
            # Another gateway may just have delivered the answer, and be about to say so.
            is_fresh = found.unread_since and clock() - found.unread_since < STORED_WITHIN_SECONDS
            if not (self.store.is_shared and is_fresh and time.monotonic() < deadline):
                named = [*self.locks(prepared), locks.session(prepared.call.session.id)]
                async with self.loading.of(prepared.call.session.principal.id):
                    return await self.store.write(partial(self._join, prepared), locks=named)
            await asyncio.sleep(_POLL_SECONDS)
        return None

    def _request(self, prepared: Prepared) -> rules.Request | None:
        if prepared.call.approved or not (prepared.tool and prepared.hashes):
            return None
        return rules.Request(prepared.call, prepared.tool, prepared.hashes, self.deliveries)

    def _join(self, prepared: Prepared, transaction: Transaction) -> Answer | None:
        call, hashes, now = prepared.call, prepared.hashes, self.transitions.clock()
        if not hashes or not (found := self.earlier(transaction, prepared, now)()):
            return None
        session, stored = call.session.id, calls.get(transaction, found.id)
        if hashes.key:
            attempts.add_joined_key(transaction, session, hashes.key, stored.id, hashes.strict)
        attempts.add(transaction, session, stored.id, hashes.strict, hashes.alias)
        if not (rules.has_own_key(call) or call.local):  # As it was sent, so that a repeat on purpose is judged anew.
            payloads.put(transaction, self.keyring, stored.tenant, stored.id, "repeat", call.request)
        if stored.session != session:  # It will read a result from which only the other session learns.
            self.transitions.learn(transaction, session, Lesson({("tool", stored.tool), ("untrusted", stored.tool)}))()
        # An agent that polls by retrying would otherwise bury the call's story.
        if audit_records.last_about(transaction, stored.id) != ("replayed", session):
            self.transitions.note(transaction, stored, now, {"event": "replayed", "session": session})
        transaction.on_commit(partial(self.metrics.replayed, stored.tool))
        return calls.answer(transaction, self.keyring, stored.id).model_copy(update={"replayed": True})
