"""Runs transactions off the event loop.

A transaction is a plain function of a `Transaction`. One thread runs them all, one after another,
so each sees everything before it. Those that queue up during a commit share the next commit, each
under a savepoint of its own. `write` returns only when that commit is on disk.
"""

import asyncio
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from regogate.store.sqlite import Sqlite
from regogate.store.transaction import Connection, Transaction, Unavailable

if TYPE_CHECKING:
    from regogate.store.postgres import Postgres

T = TypeVar("T")
Location = Path | tuple[str, str | None]
"""A SQLite file, or the URL and password of a PostgreSQL database."""

_LARGEST_GROUP = 128


def _database(location: Location) -> "Sqlite | Postgres":
    if isinstance(location, Path):
        return Sqlite(location)
    from regogate.store.postgres import Postgres  # Its driver is large, and most deployments have no use for it.

    return Postgres(*location)


@dataclass(slots=True)
class _Job:
    work: Callable[[Transaction], Any]
    transaction: Transaction
    future: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


class _Reader:
    """A read-only connection with a thread of its own."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._thread = connection, ThreadPoolExecutor(1, "store-reader")

    async def run(self, work: Callable[[Transaction], T]) -> T:
        def in_thread() -> T:
            with _view(self._connection) as transaction:
                return work(transaction)

        return await asyncio.get_running_loop().run_in_executor(self._thread, in_thread)

    def close(self) -> None:
        self._thread.shutdown()
        self._connection.close()


class Store:
    """The gateway's connections to its database. Use it with `async with`."""

    def __init__(self, location: Location) -> None:
        self._database = _database(location)
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._turn = 0
        self.is_shared = not isinstance(location, Path)
        """Whether other gateways can write to it too, so that nothing read earlier can be relied on."""

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        await asyncio.to_thread(self._open)
        self._thread = threading.Thread(target=self._write_until_closed, name="store-writer", daemon=True)
        self._thread.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._jobs.put(None)
        await asyncio.to_thread(self._thread.join)
        self._resources.close()

    async def write(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` atomically and durably. Its own exceptions undo it; the store's become `Unavailable`."""
        if not self._thread.is_alive():
            raise Unavailable("the store is closed")
        future: asyncio.Future[T] = self._loop.create_future()
        self._jobs.put(_Job(work, Transaction(self._writer), future))
        return await future

    async def read(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` on one consistent view of what is committed. It never holds up a write."""
        return await self._quick.run(work)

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
                stack.enter_context(closing(_Reader(self._database.reader(patient=each)))) for each in (False, True)
            )
            self._resources = stack.pop_all()

    def _write_until_closed(self) -> None:
        while True:
            waiting = [self._jobs.get()]
            waiting += [self._jobs.get() for _ in range(min(self._jobs.qsize(), _LARGEST_GROUP))]
            if jobs := [job for job in waiting if job]:
                self._commit(jobs)
                self._loop.call_soon_threadsafe(_settle, jobs)
            if len(jobs) < len(waiting):
                return

    def _commit(self, jobs: list[_Job]) -> None:
        writer = self._writer
        self._turn += writer.is_shared
        try:
            writer.rollback()  # In case the last group's own rollback failed.
            try:
                writer.begin(writing=True)
                for job in jobs:
                    self._attempt(job)
                writer.commit()
            finally:
                writer.rollback()
        except writer.errors as error:
            for job in reversed(jobs):
                job.transaction._rolled_back()
                job.error = Unavailable(f"can't write to {self._database}: {_first_line(error)}")

    def _attempt(self, job: _Job) -> None:
        writer, job.transaction.turn = self._writer, self._turn
        writer.execute("SAVEPOINT job")
        try:
            job.result = job.work(job.transaction)
        except writer.fatal_errors:
            raise  # A full or failing disk ends the whole transaction, not only this job's part.
        except Exception as error:
            writer.execute("ROLLBACK TO job")
            job.transaction._rolled_back()
            job.error = Unavailable(_first_line(error)) if isinstance(error, writer.errors) else error
        writer.execute("RELEASE job")


def _settle(jobs: list[_Job]) -> None:
    for job in jobs:
        if not job.error:
            for action in job.transaction._afterwards:
                job.future.get_loop().call_soon(action)
        if job.future.cancelled():
            continue
        if job.error:
            job.future.set_exception(job.error)
        else:
            job.future.set_result(job.result)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]  # PostgreSQL goes on to quote the row.


@contextmanager
def _view(connection: Connection) -> Iterator[Transaction]:
    try:
        try:
            connection.begin(writing=False)
            yield Transaction(connection)
        finally:
            connection.rollback()
    except connection.errors as error:
        raise Unavailable(f"can't read the store: {_first_line(error)}") from None


@contextmanager
def snapshot(location: Location) -> Iterator[Transaction]:
    """Open a read-only view for a command. It works whether or not a gateway is running."""
    with closing(_database(location).reader(patient=True)) as connection, _view(connection) as transaction:
        yield transaction
