"""How one request of an agent, over HTTP or MCP, gets a call's answer."""

import asyncio
from collections.abc import Callable
from functools import partial

from aiohttp import web

from regogate.api.receipts import Receipt
from regogate.api.transfers import Exchange
from regogate.calls.gate import Gate
from regogate.identity.directory import Session
from regogate.protocol.calls import UNFINISHED, Answer, Reason
from regogate.protocol.errors import Missing

_NO_ROOM = Reason(
    code="still_running",
    message="The answer can't be sent yet, because too much is being sent already. Do not send the call again.",
)


class Answers:
    """Ties what the gate answers to whether the reply leaves."""

    def __init__(self, gate: Gate, session: Session, exchange: Exchange) -> None:
        self._gate, self._session, self._exchange = gate, session, exchange
        exchange.delivery = self.receipt = Receipt(gate.ledger.deliveries, session.id)

    async def look_up(self, call_id: str, wait: float) -> Answer | None:
        """Like `Gate.look_up`. Stored results may be large, so a principal loads one at a time."""
        with self._exchange.place():
            if await self._has_ended(call_id):
                async with self._exchange.turn_to_load():
                    return await self._collect(call_id, 0)
        return await self._collect(call_id, wait)

    def if_no_room(self, answer: Answer, reply: Callable[[Answer], web.Response]) -> None:
        """Have the agent ask by the call's id if its answer can't be sent now. A 429 would say that nothing ran."""
        self._exchange.instead = partial(reply, Answer(id=answer.id, status="running", reasons=[_NO_ROOM]))

    async def _has_ended(self, call_id: str) -> bool:
        ledger = self._gate.ledger
        try:
            stored = await ledger.store.read(lambda view: ledger.records.load(view, call_id), brief=True)
        except Missing:
            return False
        return stored.status not in UNFINISHED

    async def _collect(self, call_id: str, wait: float) -> Answer | None:
        self.receipt.is_by_id = True
        try:
            return await self._gate.look_up(self._session, call_id, wait)
        except asyncio.CancelledError:
            await self.receipt.take_back(call_id)  # The commit that marks it as heard may be under way.
            raise
