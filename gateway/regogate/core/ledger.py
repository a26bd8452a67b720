"""The transactions of the path. Each is atomic and durable, together with its audit record."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from regogate.core import limits, restoring, retries
from regogate.core.arrivals import Arrivals
from regogate.core.call import Call, Permit
from regogate.core.deliveries import STORED_WITHIN_SECONDS, Deliveries
from regogate.core.disclosure import SafeOutcome, SafeVerdict
from regogate.core.holds import Hold
from regogate.core.lifecycle import Conflict, Event
from regogate.core.passes import Passes
from regogate.core.records import ANSWER_PARTS, IS_ACCEPTED, IS_IN_FLIGHT, Records
from regogate.core.resources import Resources
from regogate.identity.directory import Directory, Session
from regogate.ledger import payloads
from regogate.ledger.replicas import Replicas
from regogate.ledger.store import BACKUP, Store, Transaction, Unavailable
from regogate.privacy.vault import values
from regogate.privacy.vault.eraser import ERASED
from regogate.protocol import wire
from regogate.protocol.calls import ACCEPTED, MAY_HAVE_CHANGED, UNFINISHED, Answer, CallRequest, Reason
from regogate.protocol.errors import Missing, SetupError
from regogate.protocol.wire import Json, JsonObject
from regogate.runtime.scheduling import Semaphores
from regogate.sessions.provenance.lessons import Lesson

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
_ADVICE = {"unknown": [MAY_HAVE_RUN], "running": [ACCEPTED]}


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
        self.resources = Resources(self.store, self.replicas.own, self.records.keyring)
        self.arrivals, self.deliveries = Arrivals(), Deliveries(self.store)
        self.passes = Passes(self.records, self.directory, self.resources, self.deliveries, self.max_pending)
        self._loads = Semaphores(4)
        """For each principal. A stored result's size is not known until it is in memory, so few are read at once."""
        self._permitted: set[str] = set()
        """The calls that this process is running. Any other that the store says it runs never got its permit."""

    async def replay(self, call: Call) -> Answer | None:
        """Answer a retry from its earlier call, with no need of the back end or OPA. `record` looks again."""

        def look(view: Transaction) -> retries.Earlier | None:
            return retries.earlier_call(view, self.records.keyring, self.deliveries, call, self.clock())

        deadline = time.monotonic() + STORED_WITHIN_SECONDS
        while not call.approved and (earlier := await self.store.read(look, brief=True)):
            # Another gateway may just have delivered the answer, and be about to say so.
            is_fresh = earlier.unread_since and self.clock() - earlier.unread_since < STORED_WITHIN_SECONDS
            if not (self.store.is_shared and is_fresh and time.monotonic() < deadline):
                async with self._loads.of(call.principal.id):
                    return await self.store.write(lambda each: self.passes.join(each, call, self.clock()))
            await asyncio.sleep(0.05)
        return None

    async def retried(self, session: Session, call_id: str) -> CallRequest | None:
        """Return the request that was last taken for a retry of one of the session's calls."""

        def read(view: Transaction) -> Json:
            is_own = view.one("SELECT 1 FROM attempts WHERE session = ? AND call_id = ?", session.id, call_id)
            return is_own and payloads.get(view, self.records.keyring, call_id, "repeat")

        request = await self.store.read(read)
        is_intact = request and ERASED.encode() not in wire.dumps(request)
        return CallRequest(**request) if is_intact else None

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

    async def finish(
        self, call_id: str, safe: SafeOutcome, event: Event, record: JsonObject, *, late: bool = False
    ) -> Answer:
        """Put an outcome on disk, settle the call's limits, and return its answer."""
        outcome, keyring = safe.outcome, self.records.keyring
        reasons = [*outcome.reasons, *_ADVICE.get(outcome.status, [MAY_HAVE_CHANGED] * outcome.is_answer)]
        answer = Answer(
            id=call_id,
            status=outcome.status,
            reasons=reasons,
            result=outcome.result,
            content=outcome.content,
            hints=safe.hints,
        )

        def write(transaction: Transaction) -> None:
            if (stored := self.records.load(transaction, call_id)).status == "pending" and call_id in self._permitted:
                raise Missing("The store has no record of its release.")
            # Other gateways may have taken this one for dead, while it still knows how the call ended.
            self.records.advance(
                transaction,
                stored,
                _LATE.get(event, event) if stored.state in ("unknown", "accepted") else event,
                reasons,
                self.clock(),
                record,
                late=late,
            )
            if safe.deposit:
                values.put(transaction, keyring, safe.deposit)
            # Whatever was withheld or settled by hand teaches nothing, but its tool has run all the same.
            ran = Lesson({("tool", stored.tool)} if outcome.may_have_run else set())
            self.records.learn(transaction, stored.session, safe.lesson or ran)
            for part, value in zip(ANSWER_PARTS, (outcome.result, outcome.content, safe.hints or None), strict=True):
                if value is not None:
                    payloads.put(transaction, keyring, stored.tenant, call_id, part, value)
                elif stored.is_accepted:
                    payloads.remove(transaction, call_id, part)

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
        return answer

    async def put_back(self, hold: Hold, held_for: list[Reason], outage: SafeOutcome) -> Answer | None:
        """Let an approved call that never reached its back end wait again, unless it was given up meanwhile."""

        def write(transaction: Transaction) -> Answer | None:
            query = f"SELECT 1 FROM calls WHERE id = ? AND {IS_IN_FLIGHT} AND replica = ?"  # noqa: S608
            if transaction.one(query, hold.call, self.replicas.own) is None:
                return None
            if outage.deposit:
                values.put(transaction, self.records.keyring, outage.deposit)
            answer = self.passes.put_back(transaction, hold, held_for, outage.outcome.reasons, self.clock())
            self._permitted.discard(hold.call)
            transaction.on_rollback(lambda: self._permitted.add(hold.call))
            return answer

        return await self.store.write(write)

    async def collect(self, session: Session, call_id: str, *, by_id: bool) -> Answer | None:
        """Return where one of the session's calls stands. If the agent asks `by_id`, note when it has read the end."""

        def read(view: Transaction) -> tuple[Answer | None, bool]:
            row = view.one("SELECT unread OR late FROM attempts WHERE session = ? AND call_id = ?", session.id, call_id)
            return (self.records.answer(view, call_id), row[0]) if row else (None, False)

        def deliver(transaction: Transaction) -> Answer:
            # Whoever asks by its id has not given up on the call.
            if (answer := self.records.answer(transaction, call_id)).status not in UNFINISHED:
                statement = """UPDATE attempts SET unread = FALSE, late = FALSE, delivered = ?
                               WHERE session = ? AND call_id = ?"""
                transaction.run(statement, time.time(), session.id, call_id)
            return answer

        async with self._loads.of(session.principal.id):
            answer, unread = await self.store.read(read)
            if answer and unread and answer.status not in UNFINISHED and by_id:
                return await self.store.write(deliver)
        return answer

    async def tell_of_acceptance(self, session: Session, call_id: str) -> bool:
        """Note that the session is told that the back end will finish a call later. Returns whether that is news."""
        statement = f"""UPDATE attempts SET unread = FALSE WHERE session = ? AND call_id = ? AND unread
                        AND EXISTS (SELECT 1 FROM calls WHERE id = call_id AND {IS_ACCEPTED})"""  # noqa: S608
        return bool(await self.store.write(lambda transaction: transaction.run(statement, session.id, call_id)))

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
            in_flight = f"SELECT id, writes, replica FROM calls WHERE {IS_IN_FLIGHT}"  # noqa: S608
            for call_id, writes, replica in list(transaction.rows(in_flight)):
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
