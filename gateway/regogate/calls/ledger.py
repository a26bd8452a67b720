"""The transactions of the path. Each is atomic and durable, together with its audit record."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from regogate.calls import limits, restoring, retries
from regogate.calls.call import Call, Permit
from regogate.calls.disclosure import SafeOutcome, SafeVerdict
from regogate.calls.lifecycle import Conflict, Event
from regogate.calls.passes import Passes
from regogate.calls.records import Records
from regogate.calls.replicas import Replicas
from regogate.calls.resources import Resources
from regogate.identity.directory import Directory, Session
from regogate.protocol.calls import UNFINISHED, Answer, Reason
from regogate.protocol.errors import Missing, SetupError
from regogate.protocol.wire import JsonObject
from regogate.provenance.lessons import Lesson
from regogate.store import BACKUP, Store, Transaction, Unavailable
from regogate.vault import payloads, values

log = logging.getLogger(__name__)

NOT_SENT = Reason(
    code="not_dispatched", message="The store failed as this call was recorded, so nothing ran. Try again."
)
CRASHED = Reason(code="gateway_restarted", message="The gateway stopped while this call was running.")
MAY_HAVE_RUN = Reason(
    code="outcome_unknown",
    message="The action may have been carried out. Do not repeat it; tell the user that it is being checked.",
)
_LATE: dict[Event, Event] = {"succeeded": "confirm", "failed": "refute"}


@dataclass
class Ledger:
    """Records verdicts and outcomes, and is the only maker of permits."""

    store: Store
    records: Records
    directory: Directory
    replicas: Replicas
    max_pending: int
    clock: Callable[[], float] = time.time

    def __post_init__(self) -> None:
        self.resources = Resources(self.store, self.replicas.own)
        self.passes = Passes(self.records, self.directory, self.resources, self.max_pending)
        self._permitted: set[str] = set()
        """The calls that this process is running. Any other that the store says it runs never got its permit."""

    async def replay(self, call: Call) -> Answer | None:
        """Answer a retry from its earlier call, with no need of the back end or OPA. `record` looks again."""
        look = partial(retries.earlier_call, keyring=self.records.keyring, call=call, now=self.clock())
        if call.approved or not await self.store.read(look, brief=True):
            return None
        return await self.store.write(lambda transaction: self.passes.join(transaction, call, self.clock()))

    async def record(self, call: Call, verdict: SafeVerdict) -> Permit | Answer:
        """Put the verdict on disk. Returns a permit if the call is to run now, or else its answer."""
        decide = self.passes.second if call.approved else self.passes.first

        def write(transaction: Transaction) -> Permit | Answer:
            answer = decide(transaction, call, verdict, self.clock())
            if answer.status != "running" or answer.replayed or not call.action:
                return answer
            self._permitted.add(call.id)
            transaction.on_rollback(lambda: self._permitted.discard(call.id))
            return Permit(call.session, call.grant, call.action, call.facts, call.history, time.time())

        try:
            return await self.store.write(write, brief=verdict.is_small)
        except SetupError as error:  # The key was rotated under this gateway. The agent can try another.
            raise Unavailable(str(error)) from None

    async def finish(self, call_id: str, safe: SafeOutcome, event: Event, record: JsonObject) -> Answer:
        """Put an outcome on disk, settle the call's limits, and return its answer."""
        outcome, keyring = safe.outcome, self.records.keyring
        reasons = [*outcome.reasons, MAY_HAVE_RUN] if outcome.status == "unknown" else outcome.reasons

        def write(transaction: Transaction) -> None:
            if (stored := self.records.load(transaction, call_id)).status == "pending" and call_id in self._permitted:
                raise Missing("The store has no record of its release.")
            # Other gateways may have taken this one for dead, while it still knows how the call ended.
            self.records.advance(
                transaction,
                stored,
                _LATE.get(event, event) if stored.status == "unknown" else event,
                reasons,
                self.clock(),
                record,
            )
            if safe.deposit:
                values.put(transaction, keyring, safe.deposit)
            # Whatever was withheld or settled by hand teaches nothing, but its tool has run all the same.
            ran = Lesson({("tool", stored.tool)} if outcome.status != "failed" else set())
            self.records.learn(transaction, stored.session, safe.lesson or ran)
            if outcome.result is not None:
                payloads.put(transaction, keyring, stored.tenant, call_id, "result", outcome.result)
            if safe.hints:
                payloads.put(transaction, keyring, stored.tenant, call_id, "hints", safe.hints)

        try:
            await self.store.write(write, brief=safe.is_small)
        except Conflict:
            self._permitted.discard(call_id)
            raise
        except Missing:
            self._permitted.discard(call_id)
            log.error("%s: %s, but the store was restored to before it began", call_id, outcome.status)
            return Answer(id=call_id, status="unknown", reasons=[restoring.RESTORED, MAY_HAVE_RUN])
        self._permitted.discard(call_id)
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

    async def start(self) -> None:
        """Deal with a restored backup, and with what an earlier process left."""
        if await self.store.write(lambda each: restoring.take_stock(each, self.records, self.clock(), MAY_HAVE_RUN)):
            log.warning("THE STORE IS A RESTORED BACKUP, so writes are frozen; see `regogate calls list`")
        await self.recover()

    async def recover(self) -> None:
        """Show that this gateway is alive, and close the running calls that no gateway is running.

        Raises `SetupError` if the key was rotated or the store restored under this gateway, which must then stop.
        """

        def write(transaction: Transaction) -> int:
            self.records.keyring.check(transaction)
            if transaction.meta(BACKUP):  # Its places in the log, the stream and the roster are no longer true.
                raise SetupError("the store was restored under this gateway; start it again, and it will be frozen")
            self.replicas.beat(transaction)
            alive, lost = self.replicas.alive(transaction), 0
            self.resources.sweep(transaction, alive)
            for call_id, writes, replica in list(
                transaction.rows("SELECT id, writes, replica FROM calls WHERE status = 'running'")
            ):
                event: Event = "failed"
                if replica not in alive:
                    event, reasons = ("unknown", [CRASHED, MAY_HAVE_RUN]) if writes else ("failed", [CRASHED])
                elif replica == self.replicas.own and call_id not in self._permitted:
                    reasons = [NOT_SENT]  # Its commit was reported as failed, and had landed.
                else:
                    continue
                stored, lost = self.records.load(transaction, call_id), lost + (event == "unknown")
                self.records.advance(transaction, stored, event, reasons, self.clock(), {"event": "outcome"})
            return lost

        if lost := await self.store.write(write):
            log.warning("%d writes were running when their gateway stopped, and are now `unknown`", lost)

    async def sweep(self) -> None:
        """Expire the holds whose time is up, and take lapsed reservations off their counters."""
        await self.store.write(lambda transaction: self.passes.expire(transaction, self.clock()))
        while await self.store.write(lambda transaction: limits.sweep(transaction, self.clock())):
            pass
