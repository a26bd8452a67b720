"""A call's row, and all that must change with its status, inside the caller's transaction."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import orjson

from regogate.config.tokens import SessionsConfig
from regogate.core import lifecycle, limits
from regogate.ledger import payloads
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import BACKUP, Transaction, Unavailable
from regogate.ledger.webhook import Webhook
from regogate.protocol import wire
from regogate.protocol.calls import UNFINISHED, Answer, Reason, Status, may_have_changed
from regogate.protocol.errors import Missing
from regogate.protocol.wire import JsonObject
from regogate.runtime.metrics import Metrics
from regogate.sessions.provenance import lessons, memory
from regogate.sessions.provenance.lessons import Lesson
from regogate.sessions.provenance.marks import Marker

FIRST_CHECK_SECONDS = 2
ANSWER_PARTS: tuple[payloads.Part, ...] = ("result", "content", "hints")
IS_ACCEPTED = "(status = 'running' AND next_check IS NOT NULL)"
IS_IN_FLIGHT = "status = 'running' AND next_check IS NULL"
_TO_CHECK = f"next_check = ? + {FIRST_CHECK_SECONDS}"
_TIMES = {"running": "dispatched = ?", "unknown": _TO_CHECK}


class Stored(NamedTuple):
    """The start of a row of `calls`, and whether its back end will finish it later."""

    id: str
    tenant: str
    principal: str
    session: str
    tool: str
    writes: bool
    identity: str | None
    resource: str | None
    status: Status
    is_accepted: bool = False

    @property
    def state(self) -> lifecycle.State:
        """Its place in the lifecycle."""
        return "accepted" if self.is_accepted else self.status

    def about(self) -> JsonObject:
        """Return the fields that each of the call's audit records has."""
        return dict(zip(("call", "tenant", "principal", "session", "tool"), self, strict=False))


def as_text(reasons: list[Reason]) -> str:
    """Return reasons as they are stored."""
    return wire.dumps(reasons).decode()


def arguments_of(transaction: Transaction, keyring: Keyring, call_id: str) -> JsonObject:
    """Return the arguments that policy judged, or none if the call did not get that far."""
    question = payloads.get(transaction, keyring, call_id, "input") or {"call": {}}
    return next((each["arguments"] for service in question["call"].values() for each in service.values()), {})


@dataclass
class Records:
    """Reads and changes stored calls. No status changes without its audit record."""

    replica: str
    audit: AuditLog
    keyring: Keyring
    webhook: Webhook
    metrics: Metrics
    bounds: SessionsConfig
    _watchers: dict[asyncio.Event, str] = field(default_factory=dict)

    def load(self, transaction: Transaction, call_id: str) -> Stored:
        """Return a call, or raise `Missing`."""
        query = f"SELECT {', '.join(Stored._fields[:-1])}, {IS_ACCEPTED} FROM calls WHERE id = ?"  # noqa: S608
        if not (row := transaction.one(query, call_id)):
            raise Missing("There is no such call.")
        return Stored(*row)

    def insert(
        self, transaction: Transaction, call: Stored, checksum: str | None, reasons: list[Reason], now: float
    ) -> None:
        """Store a new call. `checksum` is the identity of its arguments as they were judged, if that is another."""
        times = (now, now if call.status == "running" else None)
        row = (*call[:-1], as_text(reasons), self.replica, *times, checksum)
        transaction.run("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, ?)", *row)

    def advance(
        self,
        transaction: Transaction,
        call: Stored,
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
        moment = _TO_CHECK if event == "running" else _TIMES.get(status, "finished = ?")
        statement = f"UPDATE calls SET status = ?, reasons = ?, replica = ?, {moment} WHERE id = ?"  # noqa: S608
        transaction.run(statement, status, as_text(reasons), self.replica, now, call.id)
        if call.status == "pending":
            transaction.run("DELETE FROM holds WHERE call_id = ?", call.id)
        did_nothing = status == "failed" and not may_have_changed(reasons)
        if call.state != "running" or (call.writes and not did_nothing):
            # Until the agent has the answer, its next identical request is most likely asking how this ended.
            statement = "UPDATE attempts SET unread = ?, late = ? WHERE call_id = ?"
            transaction.run(statement, (call.state, event) != ("unknown", "refute"), late, call.id)
        if did_nothing or event == "put_back":
            limits.release(transaction, call.id)
        if status == "unknown":
            self.webhook.queue(transaction, "call.unknown", call.about() | {"reasons": reasons}, now)
        elif status == "failed" and call.is_accepted:  # Its user heard that it was under way, and its agent has left.
            self.webhook.queue(transaction, "call.failed", call.about() | {"reasons": reasons}, now)
        self.note(transaction, call, now, record | {"status": status, "reasons": reasons})
        transaction.on_commit(partial(self._changed, call, status))
        return status

    def note(self, transaction: Transaction, call: Stored, now: float, record: JsonObject) -> None:
        """Add to a call's story."""
        self.audit.append(transaction, now, {"event": record["event"], **call.about(), **record})

    def learn(self, transaction: Transaction, session: str, lesson: Lesson) -> None:
        """Add to what a session knows."""
        memory.put(transaction, session, lesson, self.bounds)

    def decided(self, transaction: Transaction, call: Stored, values: list[JsonObject], *, approved: bool) -> None:
        """Let a call's session know what people made of it."""
        marker = Marker(self.keyring, call.session)
        self.learn(transaction, call.session, lessons.of_decision(marker, call.tool, values, approved=approved))

    def answer(self, transaction: Transaction, call_id: str) -> Answer:
        """Return where a call stands."""
        status, reasons = transaction.one("SELECT status, reasons FROM calls WHERE id = ?", call_id) or (None, None)
        told: JsonObject = {part: payloads.get(transaction, self.keyring, call_id, part) for part in ANSWER_PARTS}
        told = {part: value for part, value in told.items() if value is not None}
        return Answer(id=call_id, status=status, reasons=orjson.loads(reasons), **told)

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

    def _changed(self, call: Stored, status: Status) -> None:
        if status not in UNFINISHED:
            self.metrics.outcomes.labels(call.tool, status).inc()
        self.wake(call.id)
