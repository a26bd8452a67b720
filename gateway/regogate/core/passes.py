"""What happens to a call inside the transaction that records its verdict.

Whatever must be true when a write starts is checked here, atomically with the record of its start:
that it repeats no earlier call, that nothing is frozen, that it fits its limits, and that enough
people have approved exactly it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from regogate.core import freezes, holds, lifecycle, limits, resources, retries
from regogate.core.call import Call
from regogate.core.deliveries import Deliveries
from regogate.core.disclosure import SafeVerdict
from regogate.core.holds import Hold
from regogate.core.lifecycle import Event
from regogate.core.records import Records, Stored, as_text
from regogate.core.resources import Resources
from regogate.identity.directory import Directory
from regogate.ledger import payloads
from regogate.ledger.store import Transaction
from regogate.policy.client import FAILURES
from regogate.policy.decision import Requirement, also_held
from regogate.privacy.vault import values
from regogate.protocol.calls import Answer, Reason
from regogate.protocol.wire import JsonObject
from regogate.sessions.provenance.lessons import Lesson

TALLY_SECONDS = 300
OUTAGES = FAILURES | {"facts_unavailable", "internal_error", "resource_busy"}

STALE = Reason(code="approval_stale", message="Things changed while this call waited, so it did not run. Look again.")
EXPIRED = Reason(code="approval_expired", message="Nobody decided in time. Tell the user before you ask again.")
QUEUE_FULL = Reason(
    code="too_many_pending", message="Too many of your calls already wait for approval. Wait until people decide them."
)
_OVER_LIMIT = {
    "deny": "This would pass a limit on what may be done in a period. Do not split it up; tell the user.",
    "hold": "With the calls before it, this passes what may be done without a person's approval.",
}


@dataclass
class Passes:
    """A call passes the gate once, or, if it is held, twice."""

    records: Records
    directory: Directory
    resources: Resources
    deliveries: Deliveries
    max_pending: int

    def expire(self, transaction: Transaction, now: float) -> None:
        """Expire the holds whose time is up."""
        for (call_id,) in list(transaction.rows("SELECT call_id FROM holds WHERE expires <= ?", now)):
            stored = self.records.load(transaction, call_id)
            self.records.advance(transaction, stored, "expire", [EXPIRED], now, {"event": "expired"})

    def join(self, transaction: Transaction, call: Call, now: float) -> Answer | None:
        """Answer a retry from its earlier call, if it has one."""
        if not (found := retries.earlier_call(transaction, self.records.keyring, self.deliveries, call, now)):
            return None
        earlier = found.id
        retries.link(transaction, self.records.keyring, call, earlier, joinable=True)
        stored = self.records.load(transaction, earlier)
        if not retries.has_own_key(call):  # As it was sent, so that a repeat on purpose is judged like any new call.
            payloads.put(transaction, self.records.keyring, stored.tenant, earlier, "repeat", call.request)
        if stored.session != call.session.id:  # It will read a result from which only the other session learns.
            self.records.learn(
                transaction, call.session.id, Lesson({("tool", stored.tool), ("untrusted", stored.tool)})
            )
        # An agent that polls by retrying would otherwise bury the call's story.
        last = transaction.one("SELECT event, session FROM audit WHERE subject = ? ORDER BY id DESC LIMIT 1", earlier)
        if last != ("replayed", call.session.id):
            self.records.note(transaction, stored, now, {"event": "replayed", "session": call.session.id})
        transaction.on_commit(self.records.metrics.replays.labels(stored.tool).inc)
        return self.records.answer(transaction, earlier).model_copy(update={"replayed": True})

    def first(self, transaction: Transaction, call: Call, verdict: SafeVerdict, now: float) -> Answer:
        """A call's first pass."""
        if joined := self.join(transaction, call, now):
            return joined
        keyring, principal, writes = self.records.keyring, call.principal, bool(call.tool and call.tool.writes)
        used = limits.usage(transaction, verdict.claims, now)
        verdict = self._as_things_stand(transaction, call, verdict, used)
        status = lifecycle.advance(None, verdict.effect)
        ids, digest = call.identities(keyring), call.digest(keyring)
        who = (principal.tenant, principal.id, call.session.id)
        stored = Stored(call.id, *who, verdict.tool, writes, ids.loose if ids else None, call.resource(keyring), status)
        checksum = ids.judged if ids and ids.judged != ids.loose else None
        self.records.insert(transaction, stored, checksum, verdict.reasons, now)
        retries.link(
            transaction, keyring, call, call.id, joinable=status == "pending" or (status == "running" and writes)
        )
        self._keep(transaction, call, verdict, "input")
        record = {"event": "decision", "arguments": verdict.arguments, "digest": digest, **_grounds(verdict)}
        # With these two, a replay can tell what another policy would have done at this moment.
        record |= {name: value for name, value in {"used": used, "needs": needs_of(verdict)}.items() if value}
        self.records.note(transaction, stored, now, record | {"status": status, "reasons": verdict.reasons})
        self._tally(transaction, call, verdict, now)

        if status == "running":
            limits.reserve(transaction, call.id, verdict.claims, now)
        elif status == "pending" and call.tool and digest:
            asker = (principal.tenant, principal.id, call.session.opened_by)
            hold = _on_terms(
                Hold(call.id, *asker, digest, call.tool.definition.digest, {}, [], now, float("inf")), verdict
            )
            holds.save(transaction, hold)
            told = stored.about() | {"arguments": verdict.arguments, "reasons": verdict.reasons}
            self.records.webhook.queue(transaction, "call.held", told, now, expires=hold.expires)
        return Answer(id=call.id, status=status, reasons=verdict.reasons)

    def second(self, transaction: Transaction, call: Call, verdict: SafeVerdict, now: float) -> Answer:
        """A held call's second pass, with a fresh verdict on fresh facts."""
        stored = self.records.load(transaction, call.id)
        hold = holds.load(transaction, stored)  # Of many approvals at once, one gets past here.

        def waits(*reasons: Reason) -> Answer:
            self._keep(transaction, call, verdict, None)
            record = {"event": "approval_deferred", "status": "pending", "reasons": reasons, "detail": verdict.detail}
            self.records.note(transaction, stored, now, record)
            return Answer(id=call.id, status="pending", reasons=list(reasons))

        def moves(event: Event, reasons: list[Reason]) -> Answer:
            self._keep(transaction, call, verdict, "second_input")
            names = {name for names in holds.approvers(transaction, self.directory, hold).values() for name in names}
            record = {"event": "released", "approvers": sorted(names), "digest": hold.digest, **_grounds(verdict)}
            status = self.records.advance(transaction, stored, event, reasons, now, record)
            return Answer(id=call.id, status=status, reasons=reasons)

        if verdict.effect == "deny":
            if OUTAGES.issuperset(reason.code for reason in verdict.reasons):
                return waits(*verdict.reasons)
            return moves("go_stale", list(dict.fromkeys([STALE, *verdict.reasons])))
        if call.digest(self.records.keyring) != hold.digest:
            verdict = replace(verdict, effect="deny", detail="a material fact is not what the approvers saw")
            return moves("go_stale", [STALE])
        over = limits.exceeded(verdict.claims, limits.usage(transaction, verdict.claims, now))
        if (verdict := _past_limits(verdict, over, "hold")).effect == "hold" or verdict.approvals:
            holds.save(transaction, hold := _on_terms(hold, verdict))
        if hold.expires <= now:
            self.expire(transaction, now)
            return self.records.answer(transaction, call.id)
        if missing := holds.shortfall(hold, holds.approvers(transaction, self.directory, hold)):
            return waits(Reason(code="more_approvals_needed", message=f"Policy now needs {missing}."))
        if stored.writes and freezes.stops(transaction, stored.tenant, stored.principal, stored.tool):
            return waits(freezes.FROZEN)
        if self.resources.in_doubt(transaction, call):
            return waits(resources.BUSY)
        # Approval waives a `hold` limit, which still counts the amount, but never a `deny` limit.
        verdict = _past_limits(replace(verdict, effect="allow"), over, "deny")
        if verdict.effect == "deny":
            return moves("go_stale", [STALE, *verdict.reasons])
        limits.reserve(transaction, call.id, verdict.claims, now)
        self.records.decided(transaction, stored, call.action.values if call.action else [], approved=True)
        call.released = hold, self.records.answer(transaction, call.id).reasons
        return moves("release", [])

    def put_back(
        self, transaction: Transaction, hold: Hold, held_for: list[Reason], outage: list[Reason], now: float
    ) -> Answer:
        """Let an approved call that never reached its back end wait again, with its approvals."""
        stored = self.records.load(transaction, hold.call)
        self.records.advance(transaction, stored, "put_back", outage, now, {"event": "approval_deferred"})
        statement = "UPDATE calls SET reasons = ?, dispatched = NULL, finished = NULL WHERE id = ?"
        transaction.run(statement, as_text(held_for), hold.call)
        holds.save(transaction, hold)
        return Answer(id=hold.call, status="pending", reasons=outage)

    def _as_things_stand(
        self, transaction: Transaction, call: Call, verdict: SafeVerdict, used: Mapping[str, int]
    ) -> SafeVerdict:
        """Tighten a verdict by what only the store knows: freezes, unknown writes, limits, and the queue."""
        if verdict.effect == "deny" or not call.tool:
            return verdict
        if call.tool.writes and freezes.stops(transaction, call.principal.tenant, call.principal.id, verdict.tool):
            return replace(verdict, effect="deny", reasons=[freezes.FROZEN])
        if self.resources.in_doubt(transaction, call):
            return replace(verdict, effect="deny", reasons=[resources.BUSY])
        verdict = within_limits(verdict, used)
        if verdict.effect == "hold" and holds.count(transaction, call.principal.id) >= self.max_pending:
            return replace(verdict, effect="deny", reasons=[QUEUE_FULL])
        return verdict

    def _keep(self, transaction: Transaction, call: Call, verdict: SafeVerdict, part: payloads.Part | None) -> None:
        if verdict.deposit:
            values.put(transaction, self.records.keyring, verdict.deposit)
        if part and call.policy_input:
            payloads.put(transaction, self.records.keyring, call.principal.tenant, call.id, part, call.policy_input)

    def _tally(self, transaction: Transaction, call: Call, verdict: SafeVerdict, now: float) -> None:
        labels = (
            verdict.tool if call.tool else "unknown",
            verdict.effect,
            verdict.reasons[0].code if verdict.reasons else "none",
        )
        statement = """INSERT INTO tallies VALUES (?, ?, ?, ?, ?, 1)
                       ON CONFLICT (start, tenant, tool, effect, reason) DO UPDATE SET count = tallies.count + 1"""
        transaction.run(statement, int(now - now % TALLY_SECONDS), call.principal.tenant, *labels)
        transaction.on_commit(partial(self.records.metrics.decided, *labels))


def within_limits(verdict: SafeVerdict, used: Mapping[str, int]) -> SafeVerdict:
    """Return a first verdict as it stands when so much of each counter is in use."""
    if verdict.effect == "deny":
        return verdict
    over = limits.exceeded(verdict.claims, used)
    # A call that policy holds reserves nothing yet, so a `deny` limit is judged when it is approved.
    if verdict.effect == "allow" and (verdict := _past_limits(verdict, over, "deny")).effect == "deny":
        return verdict
    return _past_limits(verdict, over, "hold")


def needs_of(verdict: SafeVerdict) -> dict[str, int]:
    """Return how many people of each role a verdict waits for."""
    return holds.quorums_of(verdict.approvals or [Requirement()]) if verdict.effect == "hold" else {}


def _past_limits(verdict: SafeVerdict, over: list[limits.Claim], effect: Literal["deny", "hold"]) -> SafeVerdict:
    """Apply those of the exceeded limits that have this effect."""
    if not (passed := [claim for claim in over if claim.limit.on_exceed == effect]):
        return verdict
    detail = "; ".join(f"{claim.label} allows {claim.limit.max} in {claim.limit.window_seconds} s" for claim in passed)
    reason = Reason(code="limit_exceeded", message=_OVER_LIMIT[effect])
    if effect == "deny":
        return replace(verdict, effect=effect, reasons=[reason], detail=detail)
    reasons, approvals = also_held(verdict.effect, verdict.reasons, verdict.approvals, reason)
    return replace(verdict, effect=effect, reasons=reasons, approvals=approvals, detail=detail)


def _on_terms(hold: Hold, verdict: SafeVerdict) -> Hold:
    """Return the hold with what policy asks for. Its time can shrink, but never grows."""
    asked = verdict.approvals or [Requirement()]
    watched = [
        {"counter": claim.counter, "key": claim.label} | claim.limit.model_dump(exclude={"key", "is_global"})
        for claim in verdict.claims
    ]
    expires = min(hold.expires, hold.created + min(each.ttl_seconds for each in asked))
    return replace(hold, quorums=holds.quorums_of(asked), limits=watched, expires=expires)


def _grounds(verdict: SafeVerdict) -> JsonObject:
    return {"verdict": verdict.effect, "detail": verdict.detail, "policy_revision": verdict.revision}
