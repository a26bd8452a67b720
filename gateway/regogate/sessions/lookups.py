"""Looks up session keys that this gateway has not seen, in batches.

Anyone can make up a key, and a real one looks no different until the store is asked. So no lookup is refused to
make room for others. Those that are waiting share one query, and a flood never has more than that one in the store.
"""

import asyncio
from functools import partial
from itertools import islice

from regogate.ledger import sessions
from regogate.ledger.sessions import Keyed
from regogate.ledger.store import MAX_ROWS, Store


class KeyLookups:
    """Each answer comes from a query that began after it was asked for, so it misses no session's closing."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: dict[asyncio.Future[Keyed | None], str] = {}
        self._asking: asyncio.Task[None] | None = None

    async def find(self, key_hash: str) -> Keyed | None:
        """Return the session whose key has this hash."""
        future: asyncio.Future[Keyed | None] = asyncio.get_running_loop().create_future()
        self._waiting[future] = key_hash
        self._asking = self._asking or asyncio.create_task(self._ask_all())
        try:
            return await future
        finally:
            self._waiting.pop(future, None)

    async def _ask_all(self) -> None:
        try:
            while self._waiting:
                await self._ask({future: self._waiting.pop(future) for future in [*islice(self._waiting, MAX_ROWS)]})
        finally:
            self._asking = None

    async def _ask(self, batch: dict[asyncio.Future[Keyed | None], str]) -> None:
        try:
            found = await self._store.read(partial(sessions.by_keys, key_hashes={*batch.values()}), brief=True)
        except Exception as error:
            for future in batch:
                if not future.done():
                    future.set_exception(error)
        else:
            for future, key_hash in batch.items():
                if not future.done():
                    future.set_result(found.get(key_hash))
