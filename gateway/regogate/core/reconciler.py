"""Finds out what became of `unknown` and accepted writes by asking their executors. It never sends a write again.

An executor may still have the call's own report. Otherwise the tool's `reconcile` function looks, if it has one.
"""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

from regogate.core.call import Prepared
from regogate.core.disclosure import Disclosure, SafeOutcome
from regogate.core.executors.dispatch import Executors
from regogate.core.lifecycle import Event
from regogate.core.outcomes import OutcomeRecorder
from regogate.core.recall import recall
from regogate.identity.directory import Directory
from regogate.ledger import calls, locks
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Store, Transaction
from regogate.privacy.names import Unscanned
from regogate.privacy.vault.naming import Collision
from regogate.protocol.errors import Conflict
from regogate.protocol.execution import NO_EFFECT
from regogate.tools.arguments import Action
from regogate.tools.catalog import Catalog

log = logging.getLogger(__name__)

_AT_ONCE = 16
_LONGEST_PAUSE_SECONDS = 600
_FINDINGS: dict[str, Event] = {"succeeded": "confirm", "failed": "refute", "running": "running"}


@dataclass
class Reconciler:
    """Asks executors about their open writes, less often as those grow old."""

    store: Store
    keyring: Keyring
    directory: Directory
    catalog: Catalog
    executors: Executors
    disclosure: Disclosure
    outcomes: OutcomeRecorder
    clock: Callable[[], float]

    async def check_due(self, executor: str) -> None:
        """Ask one executor about those whose turn it is."""
        names = [tool.name for tool in self.catalog.tools.values() if tool.executor == executor and tool.writes]

        def take(transaction: Transaction) -> list[tuple[str, float]]:
            now, taken = self.clock(), []
            for call_id, dispatched in calls.due_for_a_check(transaction, names, now, _AT_ONCE):
                pause = min(max((now - dispatched) / 4, calls.FIRST_CHECK_SECONDS), _LONGEST_PAUSE_SECONDS)
                calls.set_next_check(transaction, call_id, now + pause)
                taken.append((call_id, now - dispatched))
            return taken

        if await self.store.read(lambda view: calls.due_for_a_check(view, names, self.clock(), 1), brief=True):
            taken = await self.store.write(take, locks=[locks.checks(executor)])
            await asyncio.gather(*(self._check(*each) for each in taken))

    async def _check(self, call_id: str, age: float) -> None:
        call = await self.store.read(lambda view: recall(view, self.keyring, self.directory, call_id))
        if not (tool := self.catalog.tools.get(call.stored.tool)) or not call.intact:
            return
        action, asked = Action(tool, *call.asked), call.again()
        outcome = await self.executors.reconcile(asked.grant, action, age)
        # Any other failure is the question's, and says nothing about the write.
        is_a_failure = outcome.status == "failed" and (outcome.is_original or outcome.reasons[0].code == NO_EFFECT)
        if outcome.status not in ("succeeded", "running") and not is_a_failure:
            return
        if outcome.status == "running" and call.stored.is_accepted:
            told = await self.store.read(lambda view: calls.answer(view, self.keyring, call_id))
            if told.reasons[0].code == outcome.reasons[0].code:
                return
        record, event = {"event": "reconciled"}, _FINDINGS[outcome.status]
        try:
            try:
                safe = await self.disclosure.outcome(Prepared(asked, facts=call.facts), action, outcome)
                await self.outcomes.settle(call.stored, safe, event, record)
            except (Collision, Unscanned) as error:
                await self.outcomes.settle(call.stored, SafeOutcome.withheld(outcome, error), event, record)
        except Conflict:
            return  # An operator settled it meanwhile.
        level = logging.WARNING if is_a_failure and call.stored.is_accepted else logging.INFO
        log.log(level, "%s: reconciled as %s", call_id, outcome.status)
