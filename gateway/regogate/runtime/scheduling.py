"""Threads for work that would hold up the event loop, shared fairly among those who ask for it.

A thread can't be interrupted, so fairness comes from leaving threads free: of three, an owner uses one at a time and
a tenant two. Short jobs have three threads of their own, and never wait for a long one.
"""

import asyncio
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import NamedTuple, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

INLINE_BYTES = 4096
"""Work on this much is not worth a thread."""
SHORT_BYTES = 65_536
_THREADS = 3  # Few, since they share one interpreter with the event loop.


class Owner(NamedTuple):
    """Whose share some work uses: a principal or an operator. Operators have no tenant."""

    tenant: str | None
    name: str


NOBODY = Owner(None, "")
current_owner: ContextVar[Owner] = ContextVar("owner", default=NOBODY)
"""Who made the request that this task serves. So an approved call runs on its approver's share, not its agent's."""


class Semaphores:
    """A semaphore for each key, which exists only while it is in use."""

    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._in_use: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    def of(self, key: Hashable) -> asyncio.Semaphore:
        """Return the key's semaphore, for `async with`."""
        return self._in_use.setdefault(key, asyncio.Semaphore(self._at_once))


class Scheduler:
    """Runs each job on its owner's share of the threads."""

    def __init__(self, name: str) -> None:
        self._short, self._long = _Pool(f"{name}-short"), _Pool(f"{name}-long")

    async def run(self, owner: Owner, work: Callable[[], T], size: int) -> T:
        """Return what `work` makes of about `size` bytes. Up to `INLINE_BYTES`, it runs at once on the event loop."""
        if size <= INLINE_BYTES:
            return work()
        return await (self._short if size <= SHORT_BYTES else self._long).run(owner, work)


class _Pool:
    def __init__(self, name: str) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, name)
        self._owners, self._tenants = Semaphores(1), Semaphores(_THREADS - 1)

    async def run(self, owner: Owner, work: Callable[[], T]) -> T:
        async with self._owners.of(owner), self._tenants.of(owner.tenant):
            job = asyncio.get_running_loop().run_in_executor(self._threads, work)
            try:
                return await asyncio.shield(job)
            except asyncio.CancelledError:
                await asyncio.gather(job, return_exceptions=True)  # Hanging up must not free a thread that is in use.
                raise
