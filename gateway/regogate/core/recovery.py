"""Ends the calls that nobody else will: those of a dead gateway, a silent caller or a backup, and expired holds."""

import logging
from dataclasses import dataclass
from functools import partial

from regogate.core.decision import EXPIRED
from regogate.core.lifecycle import Event
from regogate.core.outcomes import MAY_HAVE_RUN, RESTORED
from regogate.core.resources import Resources
from regogate.core.transitions import Transitions
from regogate.core.uncollected import uncollected
from regogate.identity.directory import Directory
from regogate.ledger import allowlist, calls, counters, freezes, holds, locks
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.calls import StoredCall
from regogate.ledger.counters import Claim
from regogate.ledger.freezes import ANY, Freeze
from regogate.ledger.keyring import Keyring
from regogate.ledger.replicas import Replicas
from regogate.ledger.store import BACKUP, Store, Transaction
from regogate.protocol.calls import Reason
from regogate.protocol.errors import SetupError
from regogate.protocol.ids import new_id

log = logging.getLogger(__name__)

NOT_SENT = Reason(
    code="not_dispatched", message="The store failed as this call was recorded, so nothing ran. Try again."
)
CRASHED = Reason(code="gateway_restarted", message="The gateway stopped while this call was running.")
NO_REPORT = Reason(code="no_report", message="The agent got a permit for this call, and did not say how it ended.")
NOT_COLLECTED = Reason(
    code=EXPIRED.code, message="It was approved, but the agent did not collect its permit in time, so nothing ran."
)
SWEPT_AT_ONCE = 200


@dataclass
class Recovery:
    """Chores. Each looks first, and makes other gateways wait only if it finds something to do."""

    store: Store
    keyring: Keyring
    audit: AuditLog
    transitions: Transitions
    replicas: Replicas
    resources: Resources
    directory: Directory
    permit_seconds: float

    async def start(self) -> None:
        """Deal with a restored backup, and with what an earlier process left."""
        if await self.store.write(self._take_stock):
            log.warning("THE STORE IS A RESTORED BACKUP, so writes are frozen; see `regogate calls list`")
        await self.recover()

    async def recover(self) -> None:
        """Show that this gateway is alive, and close the running calls that no gateway is running.

        Raises `SetupError` if the key was rotated or the store restored under this gateway, which must then stop.
        """

        def look(transaction: Transaction) -> bool:
            self.keyring.check(transaction)
            if transaction.meta(BACKUP):  # Its places in the log, the stream and the roster are no longer true.
                raise SetupError("the store was restored under this gateway; start it again, and it will be frozen")
            self.replicas.beat(transaction)
            alive = self.replicas.alive(transaction)
            self.resources.sweep(transaction, alive)
            return bool(self._lost(transaction, alive))

        def close(transaction: Transaction) -> int:
            lost = self._lost(transaction, self.replicas.alive(transaction))
            for call, event, reasons in lost:
                self._end(transaction, call, event, reasons)
            return sum(event == "unknown" and not call.is_local for call, event, _ in lost)

        if await self.store.write(look, locks=[self.replicas.own]) and (unknown := await self.store.write(close)):
            log.warning("%d writes were running when their gateway stopped, and are now `unknown`", unknown)

    async def sweep(self) -> None:
        """Expire the holds and entries whose time is up, and take lapsed reservations off their counters."""
        now = self.transitions.clock()

        def expire(transaction: Transaction) -> None:
            approved = {each.call for each in uncollected(transaction, self.directory)}
            for call_id in holds.expired(transaction, now):
                call = calls.get(transaction, call_id)
                reason, more = (NOT_COLLECTED, {"uncollected": True}) if call_id in approved else (EXPIRED, {})
                self.transitions.advance(transaction, call, "expire", [reason], now, {"event": "expired", **more})
            allowlist.end(transaction, self.audit, now, allowlist.expired(transaction, now), "it expired")

        if await self.store.read(lambda view: holds.expired(view, now) or allowlist.any_expired(view, now), brief=True):
            await self.directory.refresh()
            await self.store.write(expire)
        while due := await self.store.read(lambda view: counters.lapsed(view, now, SWEPT_AT_ONCE), brief=True):
            named = {locks.counter(counter) for _, counter in due}
            await self.store.write(partial(counters.remove_lapsed, reservations=due, now=now), locks=named)

    def _lost(self, transaction: Transaction, alive: set[str]) -> list[tuple[StoredCall, Event, list[Reason]]]:
        lost: list[tuple[StoredCall, Event, list[Reason]]] = []
        for call, replica, dispatched in calls.in_flight(transaction)():
            if call.is_local:
                if dispatched + self.permit_seconds <= self.transitions.clock():
                    lost.append(_unseen(call, NO_REPORT))
            elif replica not in alive:
                lost.append(_unseen(call, CRASHED))
            elif replica == self.replicas.own and call.id not in self.transitions.permitted:
                lost.append((call, "failed", [NOT_SENT]))  # Its commit was reported as failed, and had landed.
        return lost

    def _take_stock(self, transaction: Transaction) -> bool:
        """If the store is a marked copy, freeze it, and assume that any unfinished write in it has run since."""
        if not (made := transaction.meta(BACKUP)):
            return False
        transaction.remove_meta(BACKUP)
        now, note = (
            self.transitions.clock(),
            f"Restored from a backup of {made}. Calls since then are not counted against limits.",
        )
        freezes.add(transaction, Freeze(ANY, ANY, ANY, "regogate", note, now))
        self.audit.append(transaction, now, {"event": "store_restored", "id": new_id("act"), "backup": made})
        because = "the store was restored, and it may have been revoked since the backup"
        allowlist.end(transaction, self.audit, now, allowlist.every(transaction), because)
        for call, *_ in calls.in_flight(transaction)():
            self._end(transaction, *_unseen(call, RESTORED))
        for hold in holds.every(transaction):
            if (call := calls.get(transaction, hold.call)).writes:
                counters.reserve(transaction, call.id, [Claim(tenant=hold.tenant, **each) for each in hold.limits], now)
            calls.set_dispatched(transaction, call.id, now)
            self._end(transaction, call, "lose" if call.writes else "expire", [RESTORED, *[MAY_HAVE_RUN] * call.writes])
        return True

    def _end(self, transaction: Transaction, call: StoredCall, event: Event, reasons: list[Reason]) -> None:
        self.transitions.advance(transaction, call, event, reasons, self.transitions.clock(), {"event": "outcome"})


def _unseen(call: StoredCall, why: Reason) -> tuple[StoredCall, Event, list[Reason]]:
    """Return how a call ends whose own end nobody saw."""
    return (call, "unknown", [why, MAY_HAVE_RUN]) if call.writes else (call, "failed", [why])
