"""Runs transactions, and keeps the event loop from waiting for the disk or the network.

A transaction is a plain function of a `Transaction`. A gateway's writes run one after another, and those that queue up
during a commit share the next one. `write` returns only when that commit is on disk.

`brief` work runs on the event loop, because a thread gives up the interpreter at each statement, and getting it back
from a busy loop takes far longer than the statement itself. SQLite's commits, and all other work, run in threads.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from regogate.ledger.store.group import Group, Job
from regogate.ledger.store.sqlite import Sqlite
from regogate.ledger.store.transaction import Reader, Transaction, Unavailable, first_line

if TYPE_CHECKING:
    from regogate.ledger.store.postgres import Postgres

T = TypeVar("T")
Location = Path | tuple[str, str | None]
"""A SQLite file, or the URL and password of a PostgreSQL database."""

_LARGEST_GROUP = 128
_STAMPS = 4096


def _database(location: Location) -> "Sqlite | Postgres":
    if isinstance(location, Path):
        return Sqlite(location)
    from regogate.ledger.store.postgres import Postgres  # Its driver is large, and most deployments have no use for it.

    return Postgres(*location)


class _ReadingThread:
    """A read-only connection with a thread of its own."""

    def __init__(self, connection: Reader) -> None:
        self._connection, self._thread = connection, ThreadPoolExecutor(1, "store-reader")

    async def run(self, work: Callable[[Transaction], T], *, in_one_view: bool = True) -> T:
        def in_thread() -> T:
            with _view(self._connection, is_consistent=in_one_view) as transaction:
                return work(transaction)

        return await asyncio.get_running_loop().run_in_executor(self._thread, in_thread)

    def close(self) -> None:
        self._thread.shutdown()
        self._connection.close()


class Store:
    """The gateway's connections to its database. Use it with `async with`."""

    def __init__(self, location: Location) -> None:
        self._database = _database(location)
        self._jobs: deque[Job] = deque()
        self._writing: asyncio.Task[None] | None = None
        self._is_open = False
        self._stamps, self._stamp_of_all = [0] * _STAMPS, 0
        self._held: Collection[str] | None = ()
        self.is_shared = not isinstance(location, Path)
        """Whether other gateways can write to it too, so that nothing read earlier can be relied on."""

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        await asyncio.to_thread(self._open)
        self._is_open = True
        return self

    async def __aexit__(self, *_: object) -> None:
        self._is_open = False
        if self._writing:
            await asyncio.wait([self._writing])
        self._resources.close()

    async def write(
        self, work: Callable[[Transaction], T], *, locks: Collection[str] | None = None, brief: bool = False
    ) -> T:
        """Run `work` atomically and durably. Its own exceptions undo it; the store's become `Unavailable`.

        It runs beside another gateway's work only if both name their `locks`, and share none. With None it runs alone.
        `brief` promises that it touches only a few small rows, by their keys.
        It may be rolled back and run again, so it must change memory only through `on_commit` and `on_rollback`.
        """
        if not self._is_open:
            raise Unavailable("the store is closed")
        future: asyncio.Future[T] = self._loop.create_future()
        self._jobs.append(Job(work, locks, brief, future))
        self._writing = self._writing or self._loop.create_task(self._write_all())
        return await future

    async def read(self, work: Callable[[Transaction], T], *, brief: bool = False, in_one_view: bool = True) -> T:
        """Run `work` on one consistent view of what is committed. It never holds up a write.

        Ending a view takes a round trip. Without one, and in `brief` work, each query sees at least what the last saw.
        """
        if not brief:
            return await self._quick.run(work, in_one_view=in_one_view)
        try:
            return await self._brief.run_briefly(work)
        except self._brief.errors as error:
            raise _unreadable(error) from None

    def stamp(self, lock: str) -> int | None:
        """Return a number that changes whenever work under this lock ends, or None if a commit could go unnoticed.

        That is so if other gateways can write too, and while such work runs: it can be read before it has ended.
        """
        if self.is_shared or self._held is None or lock in self._held:
            return None
        return self._stamps[hash(lock) % _STAMPS] + self._stamp_of_all

    async def browse(self, work: Callable[[Transaction], T]) -> T:
        """Like `read`, for a search that may be slow, and that calls must not queue behind."""
        return await self._slow.run(work)

    async def scrub(self) -> None:
        """Leave as little as the database allows of rows that were deleted or rewritten."""
        await asyncio.to_thread(self._database.scrub)

    def _open(self) -> None:
        with ExitStack() as stack:
            self._writer = stack.enter_context(self._database.writer())
            self._quick, self._slow = (
                stack.enter_context(closing(_ReadingThread(self._database.reader(patient=each))))
                for each in (False, True)
            )
            self._brief = stack.enter_context(closing(self._database.reader(patient=False)))
            self._thread = stack.enter_context(ThreadPoolExecutor(1, "store-writer"))
            self._resources = stack.pop_all()

    async def _write_all(self) -> None:
        while self._jobs:
            groups = deque([Group(self._writer, self._next_jobs())])
            while groups:
                group = groups.popleft()
                self._held = group.locks
                if not (group.suits_the_loop and await self._writer.run_briefly(group.finish)):
                    group.start()
                    self._writer.leave_loop()
                    await self._loop.run_in_executor(self._thread, group.finish)
                self._restamp(group.jobs)
                if group.rest:
                    groups.appendleft(group.rest)
                if group.outage:  # The rest would each wait as long again, and fail too.
                    while groups:
                        group.jobs += groups.popleft().jobs
                    group.fail(f"can't write to {self._database}: {first_line(group.outage)}")
                elif group.instead:
                    groups.extendleft(reversed(group.instead))
                else:
                    group.settle()
        self._writing = None

    def _restamp(self, jobs: list[Job]) -> None:
        self._held = ()
        for job in jobs:
            self._stamp_of_all += job.locks is None
            for lock in job.locks or ():
                self._stamps[hash(lock) % _STAMPS] += 1

    def _next_jobs(self) -> list[Job]:
        """Other gateways wait for work that runs alone, so on a shared store it takes no other work along."""
        jobs = [self._jobs.popleft()]
        while self._jobs and len(jobs) < _LARGEST_GROUP:
            if self.is_shared and (self._jobs[0].locks is None) != (jobs[0].locks is None):
                break
            jobs.append(self._jobs.popleft())
        return jobs


@contextmanager
def _view(connection: Reader, *, is_consistent: bool = True) -> Iterator[Transaction]:
    try:
        try:
            if is_consistent:
                connection.begin()
            yield Transaction(connection)
            connection.flush()
        finally:
            connection.rollback()
    except connection.errors as error:
        raise _unreadable(error) from None


def _unreadable(error: Exception) -> Unavailable:
    return Unavailable(f"can't read the store: {first_line(error)}")


@contextmanager
def snapshot(location: Location) -> Iterator[Transaction]:
    """Open a read-only view for a command. It works whether or not a gateway is running."""
    with closing(_database(location).reader(patient=True)) as connection, _view(connection) as transaction:
        yield transaction
