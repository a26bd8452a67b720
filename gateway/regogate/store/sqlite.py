"""The SQLite store.

A transaction is a plain function of a `Transaction`. One thread runs them all, one after another,
so each sees everything before it. Those that queue up during a commit share the next commit, each
under a savepoint of its own. `write` returns only when that commit is on disk.
"""

import asyncio
import fcntl
import queue
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

from regogate.protocol.errors import RegogateError, SetupError
from regogate.store import schema

T = TypeVar("T")
Row = tuple[Any, ...]

BUSY_SECONDS = 2
MAX_ROWS = 2000
_SETTINGS = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;          -- An erased value must not linger in a free page.
    PRAGMA temp_store = MEMORY;         -- Savepoints need no file.
    PRAGMA cache_size = -16000;         -- Tokens are hashes, so a large result touches pages all over.
    PRAGMA wal_autocheckpoint = 8000;
"""


class Unavailable(RegogateError):
    """The store could not be read or written."""


class Transaction:
    """Runs SQL. Values always go in as parameters."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._undo: list[Callable[[], None]] = []
        self._afterwards: list[Callable[[], None]] = []

    def run(self, sql: str, *parameters: object) -> int:
        """Run a statement, and return how many rows it changed."""
        return self._connection.execute(sql, parameters).rowcount

    def run_rows(self, sql: str, rows: Sequence[Row]) -> int:
        """Run a statement whose `{rows}` stands for up to `MAX_ROWS` rows of values.

        Unlike `executemany` it is a single step, so it does not queue for the interpreter after each row.
        """
        return self.run(*_with_rows(sql, rows)) if rows else 0

    def one_of_rows(self, sql: str, rows: Sequence[Row]) -> Row | None:
        """Return the first row of a query that holds `{rows}`."""
        return self.one(*_with_rows(sql, rows))

    def one(self, sql: str, *parameters: object) -> Row | None:
        """Return the first row, if there is one."""
        row: Row | None = self._connection.execute(sql, parameters).fetchone()
        return row

    def rows(self, sql: str, *parameters: object) -> Iterator[Row]:
        """Return the rows one by one. They must be read before the transaction ends."""
        return self._connection.execute(sql, parameters)

    def on_rollback(self, undo: Callable[[], None]) -> None:
        """Call `undo` if this transaction's changes are not kept, so that memory can follow the disk."""
        self._undo.append(undo)

    def on_commit(self, action: Callable[[], None]) -> None:
        """Call `action` on the event loop once this transaction is on disk."""
        self._afterwards.append(action)

    def _rolled_back(self) -> None:
        while self._undo:
            self._undo.pop()()


def _with_rows(sql: str, rows: Sequence[Row]) -> tuple[Any, ...]:
    row = f"({','.join('?' * len(rows[0]))})"
    return sql.format(rows=",".join([row] * len(rows))), *chain.from_iterable(rows)


@dataclass(slots=True)
class _Job:
    work: Callable[[Transaction], Any]
    transaction: Transaction
    future: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


class _Reader:
    """A read-only connection with a thread of its own."""

    def __init__(self, path: Path) -> None:
        self._connection, self._thread = _connect(path, "ro"), ThreadPoolExecutor(1, "store-reader")

    async def run(self, work: Callable[[Transaction], T]) -> T:
        def in_thread() -> T:
            with _view(self._connection) as transaction:
                return work(transaction)

        return await asyncio.get_running_loop().run_in_executor(self._thread, in_thread)

    def close(self) -> None:
        self._thread.shutdown()
        self._connection.close()


class Store:
    """The gateway's connection to its SQLite file. Use it with `async with`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()

    async def __aenter__(self) -> Self:
        if sqlite3.sqlite_version_info < (3, 35):
            raise SetupError(f"this Python has SQLite {sqlite3.sqlite_version}, and 3.35 or later is needed")
        self._loop = asyncio.get_running_loop()
        with ExitStack() as stack:
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                lock = stack.enter_context(self._path.with_name(f"{self._path.name}.lock").open("wb"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if not self._path.exists():
                    self._path.touch(mode=0o600)
                self._writer = stack.enter_context(closing(_connect(self._path, "rw")))
                self._writer.executescript(_SETTINGS)
                schema.migrate(self._writer, self._path)
                self._quick, self._slow = (stack.enter_context(closing(_Reader(self._path))) for _ in range(2))
            except BlockingIOError:
                raise SetupError(f"another gateway is using {self._path}; stop it, or change store.path") from None
            except (OSError, sqlite3.Error) as error:
                raise SetupError(f"can't open the store {self._path}: {error}") from None
            self._resources = stack.pop_all()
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
        """Empty the write-ahead log, in which rows that were deleted or rewritten would linger."""

        def in_thread() -> None:
            with closing(_connect(self._path, "rw")) as connection:
                # Writers wait while this does, so it tries often and briefly rather than once for long.
                connection.execute("PRAGMA busy_timeout = 100")
                for _ in range(50):
                    if not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                        return
                    time.sleep(0.1)
            raise Unavailable("a long read keeps old data in the write-ahead log")

        await asyncio.to_thread(in_thread)

    def _write_until_closed(self) -> None:
        while True:
            waiting = [self._jobs.get()]
            waiting += [self._jobs.get() for _ in range(self._jobs.qsize())]
            if jobs := [job for job in waiting if job]:
                self._commit(jobs)
                self._loop.call_soon_threadsafe(_settle, jobs)
            if len(jobs) < len(waiting):
                return

    def _commit(self, jobs: list[_Job]) -> None:
        try:
            self._writer.rollback()  # In case the last group's own rollback failed.
            self._writer.execute("BEGIN IMMEDIATE")
            try:
                for job in jobs:
                    self._attempt(job)
                self._writer.commit()
            finally:
                self._writer.rollback()
        except sqlite3.Error as error:
            for job in reversed(jobs):
                job.transaction._rolled_back()
                job.error = Unavailable(f"can't write to {self._path.name}: {error}")

    def _attempt(self, job: _Job) -> None:
        self._writer.execute("SAVEPOINT job")
        try:
            job.result = job.work(job.transaction)
        except sqlite3.OperationalError:
            raise  # A full or failing disk ends the whole transaction, not only this job's part.
        except Exception as error:
            self._writer.execute("ROLLBACK TO job")
            job.transaction._rolled_back()
            job.error = Unavailable(str(error)) if isinstance(error, sqlite3.Error) else error
        self._writer.execute("RELEASE job")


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


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)


@contextmanager
def _view(connection: sqlite3.Connection) -> Iterator[Transaction]:
    try:
        connection.execute("BEGIN")
        try:
            yield Transaction(connection)
        finally:
            connection.rollback()
    except sqlite3.Error as error:
        raise Unavailable(f"can't read the store: {error}") from None


@contextmanager
def snapshot(path: Path) -> Iterator[Transaction]:
    """Open a read-only view for a command. It works whether or not the gateway is running."""
    if not path.exists():
        raise SetupError(f"there is no store at {path} yet; the gateway makes it when it first starts")
    try:
        connection = _connect(path, "ro")
    except sqlite3.Error as error:
        raise SetupError(f"can't open the store {path}: {error}") from None
    with closing(connection), _view(connection) as transaction:
        if schema.version(connection, path) < len(schema.MIGRATIONS):
            raise SetupError(f"{path} is from an older Regogate; start the gateway once to migrate it")
        yield transaction
