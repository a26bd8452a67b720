"""Writes that name the same resource run one at a time, from their facts to a known outcome."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from regogate.protocol.calls import Reason, Refusal
from regogate.store import Transaction

BUSY = Reason(code="resource_busy", message="Another change to this object has not ended, so nothing ran. Try later.")


def in_doubt(transaction: Transaction, resource: str | None) -> bool:
    """Whether a write to the resource is `unknown`. It could still land, so no fact about it can be trusted."""
    query = "SELECT 1 FROM calls WHERE status = 'unknown' AND resource = ?"
    return resource is not None and transaction.one(query, resource) is not None


class Resources:
    """A lock for each resource in use."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, resource: str, patience: float) -> AsyncIterator[None]:
        """Hold the resource, or raise `Refusal` if it does not come free in time."""
        lock = self._locks.setdefault(resource, asyncio.Lock())
        try:
            async with asyncio.timeout(patience):
                await lock.acquire()
        except TimeoutError:
            raise Refusal(BUSY.code, BUSY.message) from None
        try:
            yield
        finally:
            lock.release()
