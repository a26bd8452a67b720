"""Writes that name the same resource run one at a time, from their facts to a known outcome."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from weakref import WeakValueDictionary

from regogate.core.call import Call, resource_of
from regogate.core.records import IS_ACCEPTED, arguments_of
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Store, Transaction, Unavailable
from regogate.protocol.calls import Reason, Refusal
from regogate.tools.catalog import Tool

BUSY = Reason(code="resource_busy", message="Another change to this object has not ended, so nothing ran. Try later.")

_POLL_SECONDS = 0.05
_TAKE = """INSERT INTO turns VALUES (?, ?) ON CONFLICT (resource) DO UPDATE SET replica = excluded.replica
           WHERE turns.replica = excluded.replica OR turns.replica NOT IN (SELECT id FROM replicas)"""


class Resources:
    """A lock for each resource in use. Between gateways it is a row of `turns`."""

    def __init__(self, store: Store, replica: str, keyring: Keyring) -> None:
        self._store, self._replica, self._keyring = store, replica, keyring
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, resource: str, patience: float) -> AsyncIterator[None]:
        """Hold the resource, or raise `Refusal` if it does not come free in time."""
        async with AsyncExitStack() as stack:
            try:
                async with asyncio.timeout(patience):
                    await stack.enter_async_context(self._locks.setdefault(resource, asyncio.Lock()))
                    if self._store.is_shared:
                        stack.push_async_callback(self._give_back, resource)
                        while not await self._store.write(lambda each: each.run(_TAKE, resource, self._replica)):  # noqa: ASYNC110
                            await asyncio.sleep(_POLL_SECONDS)
            except TimeoutError:
                raise Refusal(BUSY.code, BUSY.message) from None
            yield

    def in_doubt(self, transaction: Transaction, call: Call) -> bool:
        """Whether facts about the resource can't be trusted: a write to it could still land, or our turn was lost."""
        if not call.tool or not (resource := call.resource(self._keyring)):
            return False
        ours = "SELECT 1 FROM turns WHERE resource = ? AND replica = ?"
        if transaction.is_shared and not transaction.one(ours, resource, self._replica):
            return True
        self._name_unnamed(transaction, call.tool)
        if transaction.one("SELECT 1 FROM calls WHERE status = 'unknown' AND resource = ?", resource):
            return True
        # A tool names its resource when its back end does not guard it, so the facts may not count an accepted write.
        accepted = f"SELECT 1 FROM calls WHERE {IS_ACCEPTED} AND resource = ?"  # noqa: S608
        return bool(call.tool.definition.resource and transaction.one(accepted, resource))

    def _name_unnamed(self, transaction: Transaction, tool: Tool) -> None:
        """An `unknown` call holds its resource even if it was stored before its tool had one."""
        query = "SELECT id FROM calls WHERE status = 'unknown' AND resource IS NULL AND tool = ?"
        for (call_id,) in list(transaction.rows(query, tool.name)):
            resource = resource_of(self._keyring, tool, arguments_of(transaction, self._keyring, call_id))
            transaction.run("UPDATE calls SET resource = ? WHERE id = ?", resource, call_id)

    def sweep(self, transaction: Transaction, alive: set[str]) -> None:
        """Free the turns of dead gateways, and those of ours that an outage kept us from giving back."""
        for resource, replica in list(transaction.rows("SELECT resource, replica FROM turns")):
            if replica not in alive or (replica == self._replica and resource not in self._locks):
                transaction.run("DELETE FROM turns WHERE resource = ?", resource)

    async def _give_back(self, resource: str) -> None:
        statement = "DELETE FROM turns WHERE resource = ? AND replica = ?"
        with suppress(Unavailable):
            await self._store.write(lambda transaction: transaction.run(statement, resource, self._replica))
