"""Runs transactions, and keeps the event loop from waiting for the disk.

A transaction is a plain function of a `Transaction`. Those that write run one after another, so each
sees everything before it. Those that queue up during a commit share the next commit, each under a
savepoint of its own. `write` returns only when that commit is on disk.

Commits always run in a thread. On SQLite the statements of `brief` work don't: each gives up the
interpreter, and getting it back from a busy event loop takes far longer than the statement itself.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from regogate.ledger.store.sqlite import Sqlite
from regogate.ledger.store.transaction import Connection, Transaction, Unavailable

if TYPE_CHECKING:
    from regogate.ledger.store.postgres import Postgres

T = TypeVar("T")
Location = Path | tuple[str, str | None]
"""A SQLite file, or the URL and password of a PostgreSQL database."""

_LARGEST_GROUP = 128
_ON_THE_LOOP_SECONDS = 0.02


def _database(location: Location) -> "Sqlite | Postgres":
    if isinstance(location, Path):
        return Sqlite(location)
    from regogate.ledger.store.postgres import Postgres  # Its driver is large, and most deployments have no use for it.

    return Postgres(*location)


@dataclass(slots=True)
class _Job:
    work: Callable[[Transaction], Any]
    transaction: Transaction
    future: asyncio.Future[Any]
    is_brief: bool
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


class _Glance:
    """A read-only connection on the event loop. The reads of one turn of the loop share a view."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._view: Transaction | None = None

    def run(self, work: Callable[[Transaction], T]) -> T:
        try:
            if not self._view:
                self._connection.begin(writing=False)
                self._view = Transaction(self._connection)
                asyncio.get_running_loop().call_soon(self.look_away)
            return work(self._view)
        except self._connection.errors as error:
            self.look_away()
            raise _unreadable(error) from None

    def look_away(self) -> None:
        """Let the next read see all that is committed by then."""
        if self._view:
            self._view = None
            with suppress(self._connection.errors):  # The next read would report it.
                self._connection.rollback()

    def close(self) -> None:
        self.look_away()
        self._connection.close()


class _Group:
    """Jobs that share one commit."""

    def __init__(self, writer: Connection, jobs: list[_Job], database: object) -> None:
        self._writer, self._jobs, self._database = writer, jobs, database
        self._waiting, self._has_begun = deque(jobs), False
        self._failure: Exception | None = None

    def start(self) -> None:
        """Do as much as can be done on the event loop."""
        deadline = time.monotonic() + _ON_THE_LOOP_SECONDS
        try:
            self._has_begun = self._waiting[0].is_brief and self._writer.begin_at_once()
            while self._has_begun and self._waiting and self._waiting[0].is_brief and time.monotonic() < deadline:
                self._attempt(self._waiting.popleft())
        except Exception as error:
            self._failure = error

    def finish(self) -> None:
        """Do the rest, and commit."""
        writer = self._writer
        try:
            try:
                if self._failure:
                    raise self._failure
                if not self._has_begun:
                    writer.rollback()  # In case the last group's own rollback failed.
                    writer.begin(writing=True)
                while self._waiting:
                    self._attempt(self._waiting.popleft())
                writer.commit()
            finally:
                writer.rollback()
        except Exception as error:
            for job in reversed(self._jobs):
                job.transaction._rolled_back()
                job.error = Unavailable(f"can't write to {self._database}: {_first_line(error)}")

    def _attempt(self, job: _Job) -> None:
        writer = self._writer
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


class Store:
    """The gateway's connections to its database. Use it with `async with`."""

    def __init__(self, location: Location) -> None:
        self._database = _database(location)
        self._jobs: deque[_Job] = deque()
        self._writing: asyncio.Task[None] | None = None
        self._turn, self._is_open = 0, False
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
        """
        if not self._is_open:
            raise Unavailable("the store is closed")
        future: asyncio.Future[T] = self._loop.create_future()
        self._jobs.append(_Job(work, Transaction(self._writer), future, brief))
        self._writing = self._writing or self._loop.create_task(self._write_all())
        return await future

    async def read(self, work: Callable[[Transaction], T], *, brief: bool = False) -> T:
        """Run `work` on one consistent view of what is committed. It never holds up a write."""
        if brief and self._at_hand:
            return self._at_hand.run(work)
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
            self._at_hand = (
                None if self.is_shared else stack.enter_context(closing(_Glance(self._database.reader(patient=False))))
            )
            self._thread = stack.enter_context(ThreadPoolExecutor(1, "store-writer"))
            self._resources = stack.pop_all()

    async def _write_all(self) -> None:
        while self._jobs:
            jobs = [self._jobs.popleft() for _ in range(min(len(self._jobs), _LARGEST_GROUP))]
            self._turn += self.is_shared
            for job in jobs:
                job.transaction.turn = self._turn
            group = _Group(self._writer, jobs, self._database)
            group.start()
            await self._loop.run_in_executor(self._thread, group.finish)
            if self._at_hand:
                self._at_hand.look_away()  # Whoever hears of this commit must be able to read it.
            _settle(jobs)
        self._writing = None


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
        raise _unreadable(error) from None


def _unreadable(error: Exception) -> Unavailable:
    return Unavailable(f"can't read the store: {_first_line(error)}")


@contextmanager
def snapshot(location: Location) -> Iterator[Transaction]:
    """Open a read-only view for a command. It works whether or not a gateway is running."""
    with closing(_database(location).reader(patient=True)) as connection, _view(connection) as transaction:
        yield transaction
