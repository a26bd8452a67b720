"""All that must change together with a call's status, inside the caller's transaction."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from regogate.config.tokens import SessionsConfig
from regogate.core import lifecycle
from regogate.ledger import allowlist, attempts, calls, counters, holds
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.calls import StoredCall
from regogate.ledger.holds import Hold
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import BACKUP, Later, Transaction, Unavailable
from regogate.ledger.webhook import Webhook
from regogate.protocol.calls import UNFINISHED, Reason, Status, may_have_changed
from regogate.protocol.wire import JsonObject
from regogate.runtime.metrics import Metrics
from regogate.sessions.provenance import lessons, memory
from regogate.sessions.provenance.lessons import Lesson
from regogate.sessions.provenance.marks import Marker
from regogate.tools.values import ValueEntry


@dataclass
class Clock:
    """The time by which calls are stamped, expire and are counted."""

    source: Callable[[], float] = time.time

    def __call__(self) -> float:
        return self.source()


@dataclass
class Transitions:
    """Moves stored calls through their lifecycle. No status changes without its audit record."""

    replica: str
    audit: AuditLog
    keyring: Keyring
    webhook: Webhook
    metrics: Metrics
    bounds: SessionsConfig
    clock: Clock = field(default_factory=Clock)
    permitted: set[str] = field(default_factory=set)
    """The calls that this process is running. Any other that the store says it runs never got its permit."""
    _watchers: dict[asyncio.Event, str] = field(default_factory=dict)

    def advance(
        self,
        transaction: Transaction,
        call: StoredCall,
        event: lifecycle.Event,
        reasons: list[Reason],
        now: float,
        record: JsonObject,
        *,
        late: bool = False,
    ) -> Status:
        """Move a call on, or raise `Conflict`. `record` names the audit event, and adds to it.

        `late` says that its client may have given up waiting.
        """
        status = lifecycle.advance(call.state, event)
        if call.status == "pending" and transaction.meta(BACKUP):
            # It may have run since the copy was made, so it must be left to become `unknown`.
            raise Unavailable("the store was restored, and no gateway has started on it since")
        calls.set_state(transaction, call, lifecycle.NEXT[call.state, event], reasons, self.replica, now)
        if call.status == "pending":
            holds.remove(transaction, call.id)
        did_nothing = status == "failed" and not may_have_changed(reasons)
        if call.is_local and call.status != "pending":
            attempts.set_news(transaction, call.id, unread=False, late=False)  # Its caller knows best how it ended.
        elif call.state != "running" or (call.writes and not did_nothing):
            # Until the agent has the answer, its next identical request is most likely asking how this ended.
            attempts.set_news(transaction, call.id, unread=(call.state, event) != ("unknown", "refute"), late=late)
        if did_nothing or event == "put_back":
            counters.release(transaction, call.id)
        if status == "unknown" and call.is_followed_up:
            self.webhook.queue(transaction, "call.unknown", call.about() | {"reasons": reasons}, now)
        elif status == "failed" and call.is_accepted:  # Its user heard that it was under way, and its agent has left.
            self.webhook.queue(transaction, "call.failed", call.about() | {"reasons": reasons}, now)
        self.note(transaction, call, now, record | {"status": status, "reasons": reasons})
        if event == "put_back":  # It may yet be rejected.
            kept = allowlist.of_call(transaction, call.principal, call.id)
            allowlist.end(transaction, self.audit, now, kept, "the call could not run, and waits again")
        transaction.on_commit(partial(self._changed, call, status))
        return status

    def hold(self, transaction: Transaction, call: StoredCall, hold: Hold, told: JsonObject) -> None:
        """Let a new call wait, and tell people so."""
        holds.save(transaction, hold)
        self.webhook.queue(transaction, "call.held", call.about() | told, hold.created, expires=hold.expires)

    def permit(self, transaction: Transaction, call_id: str) -> None:
        """Count a call among those that this process runs, unless the transaction fails."""
        self.permitted.add(call_id)
        transaction.on_rollback(partial(self.permitted.discard, call_id))

    def note(self, transaction: Transaction, call: StoredCall, now: float, record: JsonObject) -> None:
        """Add to a call's story."""
        self.audit.append(transaction, now, {"event": record["event"], **call.about(), **record})

    def learn(self, transaction: Transaction, session: str, lesson: Lesson) -> Later[None]:
        """Add to what a session knows, once the answer is called."""
        return memory.put(transaction, session, lesson, self.bounds)

    def decided(
        self, transaction: Transaction, call: StoredCall, values: Sequence[ValueEntry], *, approved: bool
    ) -> None:
        """Let a call's session know what people made of it."""
        lesson = lessons.of_decision(Marker(self.keyring, call.session), call.tool, values, approved=approved)
        self.learn(transaction, call.session, lesson)()

    @contextmanager
    def watching(self, call_id: str) -> Iterator[asyncio.Event]:
        """Yield an event that is set when the call's status changes."""
        self._watchers[event := asyncio.Event()] = call_id
        try:
            yield event
        finally:
            del self._watchers[event]

    def wake(self, call_id: str | None = None) -> None:
        """Wake those who wait for a call, or everyone."""
        for event, watched in self._watchers.items():
            if call_id in (None, watched):
                event.set()

    def _changed(self, call: StoredCall, status: Status) -> None:
        if status not in UNFINISHED:
            self.metrics.ended(call.tool, status)
        self.wake(call.id)
