"""Finds sessions by their keys, in batches.

Anyone can make up a key, and a real one looks no different until the store is asked. So no lookup is refused to
make room for others. Those that are waiting share one query, and a flood is never more than that one in the store's
queue.
"""

import asyncio
from functools import partial
from itertools import islice

from regogate.identity.directory import Directory
from regogate.store import MAX_ROWS, Row, Store, Transaction


class KeyLookups:
    """Each answer comes from a query that began after it was asked for, so it misses no session's closing."""

    def __init__(self, directory: Directory, store: Store) -> None:
        self._directory, self._store = directory, store
        self._waiting: dict[asyncio.Future[Row | None], str] = {}
        self._asking: asyncio.Task[None] | None = None

    async def find(self, fingerprint: str) -> Row | None:
        """Return the id, principal, tenant, opener and expiry of the session whose key has this fingerprint."""
        self._waiting[future := asyncio.get_running_loop().create_future()] = fingerprint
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

    async def _ask(self, batch: dict[asyncio.Future[Row | None], str]) -> None:
        try:
            await self._directory.refresh()
            found = await self._store.read(partial(_by_keys, fingerprints=set(batch.values())))
        except Exception as error:
            for future in batch:
                if not future.done():
                    future.set_exception(error)
        else:
            for future, fingerprint in batch.items():
                if not future.done():
                    future.set_result(found.get(fingerprint))


def _by_keys(view: Transaction, fingerprints: set[str]) -> dict[str, Row]:
    query = "SELECT key_hash, id, principal, tenant, opened_by, expires FROM sessions WHERE key_hash IN (VALUES {rows})"
    return {row[0]: row[1:] for row in view.all_of_rows(query, [(each,) for each in fingerprints])}
