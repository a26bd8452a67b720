"""A call's second commit: record the outcome, settle the limits, and remember the origins."""

import logging
from dataclasses import dataclass
from functools import partial

from regogate.core.call import Permit
from regogate.core.disclosure import SafeOutcome
from regogate.core.lifecycle import Event
from regogate.core.transitions import Transitions
from regogate.ledger import calls, holds, locks, payloads
from regogate.ledger.calls import StoredCall
from regogate.ledger.holds import Hold
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Store, Transaction
from regogate.privacy.vault import values
from regogate.protocol.calls import ACCEPTED, MAY_HAVE_CHANGED, Answer, Reason
from regogate.protocol.errors import Conflict, Missing
from regogate.protocol.permits import is_from_a_hook
from regogate.protocol.wire import JsonObject
from regogate.sessions.provenance.lessons import Lesson

log = logging.getLogger(__name__)

MAY_HAVE_RUN = Reason(
    code="outcome_unknown",
    message="The action may have been carried out. Do not repeat it; tell the user that it is being checked.",
)
RESTORED = Reason(code="store_restored", message="The gateway's records were restored from before this call ended.")
_FOUND_LATER: dict[Event, Event] = {"succeeded": "confirm", "failed": "refute"}
_ADVICE = {"unknown": [MAY_HAVE_RUN], "running": [ACCEPTED]}


@dataclass
class OutcomeRecorder:
    """Puts on disk how calls ended."""

    store: Store
    keyring: Keyring
    transitions: Transitions

    async def record(self, permit: Permit, safe: SafeOutcome) -> Answer:
        """Record what the executor reported. Raises `Conflict` if the call has ended already."""
        call, permitted = permit.stored, self.transitions.permitted
        named = [*_locks(call, safe), *map(locks.counter, permit.counters if safe.outcome.status == "failed" else ())]
        if permit.released and safe.outcome.is_an_outage:
            put_back = partial(self._put_back, *permit.released, safe)
            if answer := await self.store.write(put_back, locks=named):
                return answer
        answer, late = _answer(call.id, safe), permit.prepared.call.is_late
        write = partial(self._write, call, safe, answer, safe.outcome.status, {"event": "outcome"}, late)
        try:
            await self.store.write(write, locks=named, brief=safe.is_small)
            if permit.prepared.state and safe.lesson:
                permit.prepared.state.remember(safe.lesson)
        except Conflict:
            permitted.discard(call.id)
            raise
        except Missing:
            log.error("%s: %s, but the store was restored to before it began", call.id, answer.status)
            answer = Answer(id=call.id, status="unknown", reasons=[RESTORED, MAY_HAVE_RUN])
        permitted.discard(call.id)
        return answer

    async def settle(self, call: StoredCall, safe: SafeOutcome, event: Event, record: JsonObject) -> Answer:
        """Record what was found out later about an open write. Raises `Conflict` if it is no longer open."""
        answer = _answer(call.id, safe)
        await self.store.write(partial(self._write, call, safe, answer, event, record, False), locks=_locks(call, safe))
        return answer

    async def add_late_report(self, call: StoredCall, safe: SafeOutcome) -> Answer:
        """Record what a local caller says of a call that was closed without it, and return that. Its status stays."""
        answer = _answer(call.id, safe)

        def write(transaction: Transaction) -> None:
            values.put(transaction, self.keyring, safe.deposit)
            self.transitions.learn(transaction, call.session, _lesson(call, safe))()
            record = {"event": "reported_late", "reported": answer.status, "reasons": answer.reasons}
            self.transitions.note(transaction, call, self.transitions.clock(), record)

        await self.store.write(write, locks=_locks(call, safe))
        return answer

    def _write(
        self,
        call: StoredCall,
        safe: SafeOutcome,
        answer: Answer,
        event: Event,
        record: JsonObject,
        late: bool,
        transaction: Transaction,
    ) -> None:
        asked = calls.ask_for(transaction, call.id)
        confirm_tokens = values.issue(transaction, self.keyring, safe.deposit)
        remember = self.transitions.learn(transaction, call.session, _lesson(call, safe))
        if (call := asked()).status == "pending" and call.id in self.transitions.permitted:
            raise Missing("The store has no record of its release.")
        if call.state in ("unknown", "accepted"):
            # Other gateways may have taken this one for dead, while it still knows how the call ended.
            event = _FOUND_LATER.get(event, event)
        self.transitions.advance(transaction, call, event, answer.reasons, self.transitions.clock(), record, late=late)
        confirm_tokens()
        remember()
        values.mention(transaction, self.keyring, safe.deposit)
        for part, value in zip(calls.ANSWER_PARTS, (answer.result, answer.content, answer.hints or None), strict=True):
            if value is not None:
                payloads.put(transaction, self.keyring, call.tenant, call.id, part, value)
            elif call.is_accepted:
                payloads.remove(transaction, call.id, part)

    def _put_back(
        self, hold: Hold, held_for: list[Reason], released: float, outage: SafeOutcome, transaction: Transaction
    ) -> Answer | None:
        """Let an approved call that never reached its back end wait again, unless it was given up meanwhile."""
        transitions, reasons = self.transitions, outage.outcome.reasons
        is_ours = calls.is_in_flight_at(transaction, hold.call, transitions.replica)
        if calls.was_put_back_since(transaction, hold.call, released):
            # A commit that reported a failure had landed. The call may be running again, on another permit.
            if not is_ours:
                transitions.permitted.discard(hold.call)
            return calls.answer(transaction, self.keyring, hold.call)
        if not is_ours:
            return None
        values.put(transaction, self.keyring, outage.deposit)
        call = calls.get(transaction, hold.call)
        transitions.advance(transaction, call, "put_back", reasons, transitions.clock(), {"event": "approval_deferred"})
        calls.set_held_again(transaction, call.id, held_for)
        holds.save(transaction, hold)
        transitions.permitted.discard(call.id)
        transaction.on_rollback(partial(transitions.permitted.add, call.id))
        return Answer(id=call.id, status="pending", reasons=reasons)


def _answer(call_id: str, safe: SafeOutcome) -> Answer:
    outcome = safe.outcome
    reasons = [*outcome.reasons, *_ADVICE.get(outcome.status, [MAY_HAVE_CHANGED] * outcome.is_answer)]
    told: JsonObject = {"result": outcome.result, "content": outcome.content, "hints": safe.hints}
    return Answer(id=call_id, status=outcome.status, reasons=reasons, **told)


def _lesson(call: StoredCall, safe: SafeOutcome) -> Lesson:
    # Whatever was withheld or settled by hand teaches nothing, but its tool has run all the same.
    if safe.lesson or not safe.outcome.may_have_run:
        return safe.lesson or Lesson()
    if is_from_a_hook(call.tool):  # Nothing can be withheld from a coding agent's model.
        return Lesson({("tool", call.tool), ("untrusted", call.tool)})
    return Lesson({("tool", call.tool)})


def _locks(call: StoredCall, safe: SafeOutcome) -> list[str]:
    named = [locks.call(call.id), *[locks.action(call.identity)] * bool(call.identity)]
    changes_the_session = safe.deposit.changes_the_session or not _lesson(call, safe).is_empty
    return [*named, locks.session(call.session)] if changes_the_session else named
