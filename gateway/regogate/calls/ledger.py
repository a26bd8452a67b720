"""The transactions of the path. Each is atomic and durable, together with its audit record."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from regogate.calls import limits, retries
from regogate.calls.call import Call, Permit
from regogate.calls.disclosure import SafeOutcome, SafeVerdict
from regogate.calls.lifecycle import Event
from regogate.calls.passes import Passes
from regogate.calls.records import Records
from regogate.identity.directory import Directory, Session
from regogate.protocol.calls import UNFINISHED, Answer, Reason
from regogate.protocol.wire import JsonObject
from regogate.provenance.lessons import Lesson
from regogate.store import Store, Transaction
from regogate.vault import payloads, values

CRASHED = Reason(code="gateway_restarted", message="The gateway stopped while this call was running.")
MAY_HAVE_RUN = Reason(
    code="outcome_unknown",
    message="The action may have been carried out. Do not repeat it; tell the user that it is being checked.",
)


@dataclass
class Ledger:
    """Records verdicts and outcomes, and is the only maker of permits."""

    store: Store
    records: Records
    directory: Directory
    max_pending: int
    clock: Callable[[], float] = time.time

    def __post_init__(self) -> None:
        self.passes = Passes(self.records, self.directory, self.max_pending)

    async def replay(self, call: Call) -> Answer | None:
        """Answer a retry from its earlier call, with no need of the back end or OPA. `record` looks again."""
        keyring = self.records.keyring
        if call.approved or not await self.store.read(
            lambda view: retries.earlier_call(view, keyring, call, self.clock())
        ):
            return None
        return await self.store.write(lambda transaction: self.passes.join(transaction, call, self.clock()))

    async def record(self, call: Call, verdict: SafeVerdict) -> Permit | Answer:
        """Put the verdict on disk. Returns a permit if the call is to run now, or else its answer."""
        decide = self.passes.second if call.approved else self.passes.first
        answer = await self.store.write(lambda transaction: decide(transaction, call, verdict, self.clock()))
        if answer.status == "running" and not answer.replayed and call.action:
            return Permit(call.session, call.grant, call.action, call.facts, call.history)
        return answer

    async def finish(self, call_id: str, safe: SafeOutcome, event: Event, record: JsonObject) -> Answer:
        """Put an outcome on disk, settle the call's limits, and return its answer."""
        outcome, keyring = safe.outcome, self.records.keyring
        reasons = [*outcome.reasons, MAY_HAVE_RUN] if outcome.status == "unknown" else outcome.reasons

        def write(transaction: Transaction) -> None:
            stored = self.records.load(transaction, call_id)
            self.records.advance(transaction, stored, event, reasons, self.clock(), record)
            if safe.deposit:
                values.put(transaction, keyring, safe.deposit)
            # Whatever was withheld or settled by hand teaches nothing, but its tool has run all the same.
            ran = Lesson({("tool", stored.tool)} if outcome.status != "failed" else set())
            self.records.learn(transaction, stored.session, safe.lesson or ran)
            if outcome.result is not None:
                payloads.put(transaction, keyring, stored.tenant, call_id, "result", outcome.result)
            if safe.hints:
                payloads.put(transaction, keyring, stored.tenant, call_id, "hints", safe.hints)

        await self.store.write(write)
        return Answer(id=call_id, status=outcome.status, reasons=reasons, result=outcome.result, hints=safe.hints)

    async def collect(self, session: Session, call_id: str) -> Answer | None:
        """Return where one of the session's calls stands, and note when the agent has read its end."""

        def read(view: Transaction) -> tuple[Answer | None, bool]:
            row = view.one("SELECT unread FROM attempts WHERE session = ? AND call_id = ?", session.id, call_id)
            return (self.records.answer(view, call_id), row[0]) if row else (None, False)

        answer, unread = await self.store.read(read)
        if answer and unread and answer.status not in UNFINISHED:
            return await self.store.write(lambda transaction: self.passes.deliver(transaction, session, call_id))
        return answer

    async def recover(self) -> int:
        """Close the calls that an earlier process left running, and return how many writes are now `unknown`."""

        def write(transaction: Transaction) -> int:
            # The store admits one gateway at a time, so every running call was a dead process's.
            running = list(transaction.rows("SELECT id, writes FROM calls WHERE status = 'running'"))
            for call_id, writes in running:
                stored, reasons = self.records.load(transaction, call_id), [CRASHED, MAY_HAVE_RUN][: 1 + writes]
                event: Event = "unknown" if writes else "failed"
                self.records.advance(transaction, stored, event, reasons, self.clock(), {"event": "outcome"})
            return sum(writes for _, writes in running)

        return await self.store.write(write)

    async def sweep(self) -> None:
        """Expire the holds whose time is up, and take lapsed reservations off their counters."""
        await self.store.write(lambda transaction: self.passes.expire(transaction, self.clock()))
        while await self.store.write(lambda transaction: limits.sweep(transaction, self.clock())):
            pass
