"""A call's first commit: read the state, `decide`, reserve the limits, and record the verdict.

Whatever must be true when a write starts is read here, atomically with the record of its start: that it repeats no
earlier call, that nothing is frozen, that it fits its limits, that the allowlist is as policy was told, and that
enough people have approved exactly it.
A query returns a function that gives its answer, so that all are sent to the store together before any is needed.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from regogate.core import approvals, lifecycle
from regogate.core.allowlist import Allowlist
from regogate.core.call import Permit, Prepared, Release
from regogate.core.decision import State, Verdict, decide, to_reserve
from regogate.core.disclosure import SafeCase
from regogate.core.following import CANCELLED
from regogate.core.resources import Resources
from regogate.core.retries.joining import Joiner
from regogate.core.retries.rules import Earlier
from regogate.core.transitions import Transitions
from regogate.core.uncollected import uncollected
from regogate.identity.directory import Directory
from regogate.ledger import attempts, calls, counters, freezes, holds, locks, payloads
from regogate.ledger.calls import StoredCall
from regogate.ledger.counters import Claim
from regogate.ledger.holds import Hold
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Later, Store, Transaction, Unavailable, ready
from regogate.privacy.vault import values
from regogate.protocol.calls import Answer
from regogate.protocol.errors import Conflict, SetupError
from regogate.protocol.wire import JsonObject
from regogate.runtime.metrics import Metrics
from regogate.sessions.allowlist import Aim


@dataclass
class VerdictRecorder:
    """The only maker of permits."""

    store: Store
    keyring: Keyring
    transitions: Transitions
    joiner: Joiner
    resources: Resources
    directory: Directory
    allowlist: Allowlist
    metrics: Metrics
    max_pending: int

    async def record(self, prepared: Prepared, safe: SafeCase) -> Permit | Answer | None:
        """Put the verdict on disk. Returns a permit if the call is to run now, or else its answer.

        Returns None, with no verdict, if the allowlist is not as policy was told. The call must be judged again.
        """
        work = partial(self._after_approval if prepared.call.approved else self._first, prepared, safe)
        work = partial(work, self.allowlist.aims_of(prepared))
        write = partial(self.store.write, work, locks=self._locks(prepared, safe), brief=safe.is_small)
        try:
            while isinstance(done := await write(), Earlier):
                if answer := await self.joiner.join(prepared):
                    return answer
            return done
        except SetupError as error:  # The key was rotated under this gateway. The agent can try another.
            raise Unavailable(str(error)) from None

    async def withdraw(self, held: Answer) -> Answer:
        """End the hold of a call that was cancelled while its verdict was being recorded, if that is still possible."""

        def write(transaction: Transaction) -> Answer:
            stored, now = calls.get(transaction, held.id), self.transitions.clock()
            status = self.transitions.advance(transaction, stored, "expire", [CANCELLED], now, {"event": "expired"})
            attempts.set_news(transaction, held.id, unread=False, late=False)  # A retry is a new call.
            return Answer(id=held.id, status=status, reasons=[CANCELLED])

        try:
            return await self.store.write(write)
        except (Conflict, Unavailable):
            return held

    def _first(
        self, prepared: Prepared, safe: SafeCase, aims: list[Aim], transaction: Transaction
    ) -> Permit | Answer | Earlier | None:
        call, now = prepared.call, self.transitions.clock()
        confirm_tokens = values.issue(transaction, self.keyring, safe.deposit)
        earlier = self.joiner.earlier(transaction, prepared, now)
        asked = self._state(transaction, prepared, safe, now)
        is_up_to_date = self.allowlist.confirm(transaction, prepared, aims, now)
        confirm_tokens()
        if found := earlier():
            return found
        if not is_up_to_date():
            return None

        verdict = decide(safe.case, state := asked())
        now = self.transitions.clock()  # The answers may have waited for a lock, and no reservation may lapse early.

        stored = self._insert(transaction, prepared, safe, verdict, now)
        self._keep(transaction, prepared, safe, "input")
        record = {"event": "decision", "arguments": safe.arguments, "digest": safe.case.digest} | _grounds(
            safe, verdict
        )
        # With these two, a replay can tell what another policy would have done at this moment.
        record |= _given({"used": state.used, "needs": verdict.needs})
        self.transitions.note(transaction, stored, now, record | {"status": stored.status, "reasons": verdict.reasons})
        transaction.on_commit(partial(self._count, safe.tool if prepared.tool else "unknown", verdict))

        if verdict.effect == "allow":
            return self._permit(transaction, prepared, to_reserve(safe.case, verdict), stored, now)
        if verdict.effect == "hold" and prepared.tool and safe.case.digest:
            asker = (stored.tenant, stored.principal, call.session.opened_by)
            hold = Hold(call.id, *asker, safe.case.digest, prepared.tool.definition.digest, {}, [], now, math.inf)
            hold = approvals.on_terms(hold, verdict.requirements, safe.case.claims)
            self.transitions.hold(transaction, stored, hold, {"arguments": safe.arguments, "reasons": verdict.reasons})
        return Answer(id=call.id, status=stored.status, reasons=verdict.reasons)

    def _after_approval(
        self, prepared: Prepared, safe: SafeCase, aims: list[Aim], transaction: Transaction
    ) -> Permit | Answer | None:
        call_id = prepared.call.id
        lifecycle.advance((stored := calls.get(transaction, call_id)).status, "release")  # Of many, one gets past here.
        now = self.transitions.clock()
        confirm_tokens = values.issue(transaction, self.keyring, safe.deposit)
        is_up_to_date = self.allowlist.confirm(transaction, prepared, aims, now)
        state = self._state(transaction, prepared, safe, now)()
        confirm_tokens()
        if not is_up_to_date():
            return None

        verdict = decide(safe.case, state)

        assert verdict.hold  # noqa: S101
        self._keep(transaction, prepared, safe, "second_input" if verdict.effect in ("allow", "deny") else None)
        if verdict.effect == "hold":
            holds.save(transaction, verdict.hold)
            record: JsonObject = {
                "event": "approval_deferred",
                "status": "pending",
                "reasons": verdict.reasons,
                "detail": verdict.detail,
            }
            self.transitions.note(transaction, stored, now, record)
            return Answer(id=call_id, status="pending", reasons=verdict.reasons)

        if verdict.effect == "expire":
            self.transitions.advance(transaction, stored, "expire", verdict.reasons, now, {"event": "expired"})
            return Answer(id=call_id, status="expired", reasons=verdict.reasons)

        names = sorted(each.id for each in approvals.counted(verdict.hold, state.approvers))
        record = {"event": "released", "approvers": names, "digest": verdict.hold.digest} | _grounds(safe, verdict)
        if verdict.effect == "deny":
            self.transitions.advance(transaction, stored, "go_stale", verdict.reasons, now, record)
            return Answer(id=call_id, status="denied", reasons=verdict.reasons)

        release = Release(verdict.hold, calls.answer(transaction, self.keyring, call_id).reasons, now)
        self.transitions.advance(transaction, stored, "release", [], now, record)
        self.transitions.decided(transaction, stored, safe.case.values, approved=True)
        self.allowlist.keep(transaction, prepared, stored, verdict.hold, safe.arguments, now)
        return self._permit(transaction, prepared, to_reserve(safe.case, verdict), stored, now, release)

    def _state(self, transaction: Transaction, prepared: Prepared, safe: SafeCase, now: float) -> Later[State]:
        """Ask for all that `decide` needs, and no more."""
        call, tool, may_go_on = prepared.call, prepared.tool, safe.case.may_go_on
        principal, resource = call.session.principal, prepared.hashes.resource if prepared.hashes else None
        used = counters.usage(transaction, (claim.counter for claim in safe.case.all_claims), now)
        is_frozen = is_busy = ready(False)
        if may_go_on and tool and tool.writes:
            is_frozen = freezes.stops(transaction, principal.tenant, principal.id, tool.name)
        if may_go_on and tool and resource:
            is_busy = self.resources.in_doubt(transaction, tool, resource)
        if not call.approved:
            waiting = holds.count(transaction, principal.id) if safe.case.may_be_held else ready(0)
            return lambda: State(
                used(),
                is_frozen=is_frozen(),
                is_busy=is_busy(),
                is_queue_full=self._is_full(transaction, principal.id, waiting()),
            )
        hold, names = holds.ask_for(transaction, call.id), holds.approved_by(transaction, call.id)
        people = self.directory.active_operators
        return lambda: State(
            used(), is_frozen=is_frozen(), is_busy=is_busy(), hold=hold(), approvers=people(names()), now=now
        )

    def _is_full(self, transaction: Transaction, principal: str, held: int) -> bool:
        if held >= self.max_pending:
            held -= sum(each.principal == principal for each in uncollected(transaction, self.directory))
        return held >= self.max_pending

    def _locks(self, prepared: Prepared, safe: SafeCase) -> list[str]:
        """Return the locks under which what `_state` reads stays true. A freeze runs alone, and so needs none."""
        call, session = prepared.call, prepared.call.session
        named = [*self.joiner.locks(prepared), *(locks.counter(claim.counter) for claim in safe.case.all_claims)]
        if prepared.hashes and prepared.hashes.resource:
            named.append(locks.resource(prepared.hashes.resource))
        if safe.case.may_be_held:
            named.append(locks.queue(session.principal.id))
        if call.approved or safe.deposit.changes_the_session:
            named.append(locks.session(session.id))
        if call.approved:
            named += [locks.call(call.id), locks.action(call.approved.identity), locks.allowlist(session.principal.id)]
        return named

    def _insert(
        self, transaction: Transaction, prepared: Prepared, safe: SafeCase, verdict: Verdict, now: float
    ) -> StoredCall:
        call, hashes, session = prepared.call, prepared.hashes, prepared.call.session
        status, writes = lifecycle.advance(None, verdict.effect), bool(prepared.tool and prepared.tool.writes)
        identity, resource = (hashes.loose, hashes.resource) if hashes else (None, None)
        asker = (session.tenant, session.principal.id, session.id)
        stored = StoredCall(call.id, *asker, safe.tool, writes, identity, resource, status)
        checksum = hashes.judged if hashes and hashes.judged != identity else None
        calls.insert(transaction, stored, checksum, verdict.reasons, self.transitions.replica, now)
        if hashes and (hashes.key or status == "pending" or (status == "running" and writes)):
            attempts.add(transaction, session.id, call.id, hashes.strict, hashes.alias, hashes.key)
        else:  # No retry joins it.
            attempts.add(transaction, session.id, call.id, None, None)
        return stored

    def _keep(self, transaction: Transaction, prepared: Prepared, safe: SafeCase, part: payloads.Part | None) -> None:
        values.mention(transaction, self.keyring, safe.deposit)
        if part and prepared.policy_input:
            call = prepared.call
            payloads.put(transaction, self.keyring, call.session.tenant, call.id, part, prepared.policy_input)

    def _count(self, tool: str, verdict: Verdict) -> None:
        self.metrics.decided(tool, verdict.effect, _first_code(verdict))
        if verdict.would and verdict.would.effect != verdict.effect:
            self.metrics.would_have_decided(tool, verdict.would.effect, _first_code(verdict.would))

    def _permit(
        self,
        transaction: Transaction,
        prepared: Prepared,
        claims: Sequence[Claim],
        stored: StoredCall,
        now: float,
        released: Release | None = None,
    ) -> Permit:
        assert prepared.action  # noqa: S101
        counters.reserve(transaction, stored.id, claims, now)
        if not stored.is_local:  # A local tool's outcome may reach any gateway.
            self.transitions.permit(transaction, stored.id)
        elif tokens := prepared.action.revealed:
            record = {"event": "revealed", "count": len(tokens), "tokens": tokens[:100]}
            self.transitions.note(transaction, stored, now, record)
        reserved = [claim.counter for claim in claims]
        return Permit(prepared, prepared.action, stored, reserved, time.time(), released)


def _first_code(verdict: Verdict) -> str:
    return verdict.reasons[0].code if verdict.reasons else "none"


def _grounds(safe: SafeCase, verdict: Verdict) -> JsonObject:
    case = safe.case
    grounds = {"verdict": verdict.effect, "detail": verdict.detail, "policy_revision": safe.revision}
    if_any: JsonObject = {"rules": case.decision.rules, "observed": case.decision.observed}
    if (would := verdict.would) and case.unobserved:
        more = {"detail": would.detail, "needs": would.needs, "rules": case.unobserved.decision.rules}
        if_any["would"] = {"verdict": would.effect, "reasons": would.reasons} | _given(more)
    return grounds | _given(if_any)


def _given(fields: JsonObject) -> JsonObject:
    return {name: value for name, value in fields.items() if value}
