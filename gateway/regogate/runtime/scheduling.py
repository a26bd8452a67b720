"""Threads for work that would hold up the event loop, shared fairly among those who ask for it.

A thread can't be interrupted, so fairness comes from leaving threads free: a caller runs one job at a time and a
tenant two, out of three. Short jobs have three threads of their own, and never wait for a long one.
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


class Caller(NamedTuple):
    """Whose share a request uses. Operators, and the gateway itself, have no tenant."""

    tenant: str | None
    name: str


caller: ContextVar[Caller] = ContextVar("caller", default=Caller(None, ""))  # noqa: B039 - it is immutable
"""Who made the request that this task serves. So an approved call runs on its approver's share, not its agent's."""


class Turns:
    """A semaphore for each key, which exists only while it is in use."""

    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._semaphores: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    def of(self, key: Hashable) -> asyncio.Semaphore:
        """Return the key's semaphore, for `async with`."""
        return self._semaphores.setdefault(key, asyncio.Semaphore(self._at_once))


class Scheduler:
    """Runs each job on the share of the current `caller`."""

    def __init__(self, name: str) -> None:
        self._short, self._long = _Pool(f"{name}-short"), _Pool(f"{name}-long")

    async def run(self, work: Callable[[], T], size: int) -> T:
        """Return what `work` makes of about `size` bytes."""
        if size <= INLINE_BYTES:
            return work()
        return await (self._short if size <= SHORT_BYTES else self._long).run(work)


class _Pool:
    def __init__(self, name: str) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, name)
        self._callers, self._tenants = Turns(1), Turns(_THREADS - 1)

    async def run(self, work: Callable[[], T]) -> T:
        async with self._callers.of(current := caller.get()), self._tenants.of(current.tenant):
            job = asyncio.get_running_loop().run_in_executor(self._threads, work)
            try:
                return await asyncio.shield(job)
            except asyncio.CancelledError:
                await asyncio.gather(job, return_exceptions=True)  # Hanging up must not free a turn that is in use.
                raise
