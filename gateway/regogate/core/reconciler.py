"""Finds out what became of `unknown` and accepted writes by asking their executors. It never sends a write again.

An executor may still have the call's own report. Otherwise the tool's `reconcile` function looks, if it has one.
"""

import asyncio
import logging
from dataclasses import dataclass

from regogate.core.call import Permit
from regogate.core.disclosure import SafeOutcome
from regogate.core.gate import Gate
from regogate.core.lifecycle import Conflict, Event
from regogate.core.recall import recall
from regogate.core.records import FIRST_CHECK_SECONDS
from regogate.ledger.store import Row, Transaction
from regogate.privacy.names import Unscanned
from regogate.privacy.vault.naming import Collision
from regogate.protocol import wire
from regogate.protocol.execution import NO_EFFECT
from regogate.protocol.grant import Grant
from regogate.tools.arguments import Action

log = logging.getLogger(__name__)

_AT_ONCE = 16
_LONGEST_PAUSE_SECONDS = 600
_FINDINGS: dict[str, Event] = {"succeeded": "confirm", "failed": "refute", "running": "running"}


@dataclass
class Reconciler:
    """Asks one executor about its open writes, less often as they grow old. One that hangs delays no other."""

    gate: Gate
    executor: str

    async def check_due(self) -> None:
        """Ask about those whose turn it is."""
        ledger, tools = self.gate.ledger, self.gate.catalog.tools.values()
        names = [tool.name for tool in tools if tool.executor == self.executor and tool.writes]

        def due(transaction: Transaction) -> list[Row]:
            query = """SELECT id, dispatched FROM calls
                       WHERE status IN ('unknown', 'running') AND next_check <= ?
                           AND tool IN (SELECT value FROM json_each(?))
                       ORDER BY next_check LIMIT ?"""
            return list(transaction.rows(query, ledger.clock(), wire.dumps(names).decode(), _AT_ONCE))

        def take(transaction: Transaction) -> list[tuple[str, float]]:
            now, taken = ledger.clock(), []
            for call_id, dispatched in due(transaction):
                pause = min(max((now - dispatched) / 4, FIRST_CHECK_SECONDS), _LONGEST_PAUSE_SECONDS)
                transaction.run("UPDATE calls SET next_check = ? WHERE id = ?", now + pause, call_id)
                taken.append((call_id, now - dispatched))
            return taken

        if await ledger.store.read(due):
            await asyncio.gather(*(self._check(*each) for each in await ledger.store.write(take)))

    async def _check(self, call_id: str, age: float) -> None:
        gate, ledger = self.gate, self.gate.ledger
        call = await ledger.store.read(lambda view: recall(view, ledger.records, ledger.directory, call_id))
        tool = gate.catalog.tools.get(call.stored.tool)
        if not tool or not call.intact:
            return
        action, grant = (
            Action(tool, *call.asked),
            Grant(call_id, call.stored.tenant, call.stored.principal),
        )
        outcome = await gate.executors.reconcile(grant, action, age)
        # Any other failure is the question's, and says nothing about the write.
        is_a_failure = outcome.status == "failed" and (outcome.is_original or outcome.reasons[0].code == NO_EFFECT)
        if outcome.status not in ("succeeded", "running") and not is_a_failure:
            return
        if outcome.status == "running" and call.stored.is_accepted:
            told = await ledger.store.read(lambda view: ledger.records.answer(view, call_id))
            if told.reasons[0].code == outcome.reasons[0].code:
                return
        record, event = {"event": "reconciled"}, _FINDINGS[outcome.status]
        try:
            try:
                safe = await gate.disclosure.outcome(Permit(call.session, grant, action, call.facts), outcome)
                await ledger.finish(call_id, safe, event, record)
            except (Collision, Unscanned) as error:
                await ledger.finish(call_id, SafeOutcome.withheld(outcome, error), event, record)
        except Conflict:
            return  # An operator settled it meanwhile.
        level = logging.WARNING if is_a_failure and call.stored.is_accepted else logging.INFO
        log.log(level, "%s: reconciled as %s", call_id, outcome.status)
