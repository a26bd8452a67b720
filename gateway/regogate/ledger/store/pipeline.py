"""A connection to PostgreSQL that sends a batch of statements in one round trip, in libpq's pipeline mode.

A thread blocks until its batch is answered. On the event loop, any number of batches can be under way at once.
psycopg only connects and converts values, since its cursors cost more than a small statement does.
"""

import asyncio
import os
import re
import select
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import count
from typing import Any

import psycopg
from psycopg.adapt import AdaptersMap, PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ConnStatus, ExecStatus
from psycopg.pq.abc import PGresult
from psycopg.types.numeric import IntLoader

from regogate.ledger.store import waiting
from regogate.ledger.store.transaction import Row

_RETRY_SECONDS = 0.2
_LONGEST_REMEMBERED = 4000
_MOST_REMEMBERED = 500
# The planner would take a new table for small, and keep that plan as it grows. Every query here has its index.
_FOR_PREPARED_STATEMENTS = ("SET enable_seqscan = off", "SET jit = off")

_ADAPTERS = AdaptersMap(psycopg.adapters)
_ADAPTERS.register_loader("numeric", IntLoader)  # All our sums are of integers.


@dataclass(slots=True)
class Statement:
    """A statement that is ready to be sent, and later its answer."""

    sql: bytes
    values: Sequence[Any]
    types: tuple[int, ...]
    formats: Sequence[int]
    rows: list[Row] | None = None
    changed: int = 0


@dataclass(slots=True)
class _Batch:
    deadline: float
    takers: deque[Callable[[PGresult], None]] = field(default_factory=deque)
    """One for each result that is still to come."""
    error: psycopg.Error | None = None
    answered: asyncio.Future[None] | None = None


class _Broken(psycopg.OperationalError):
    """The connection was closed from the other end."""


class Pipeline:
    """Connects again whenever it must. While the server is away, it fails at once."""

    def __init__(self, connect: Callable[[], psycopg.Connection[Row]], patience: float) -> None:
        self._open, self.patience = connect, patience
        self._transformer = Transformer(_ADAPTERS)
        self._link: _Link | None = None
        self._connecting: asyncio.Future[_Link | Exception] | None = None
        self._not_before, self._is_closed = 0.0, False

    def statement(self, sql: str, parameters: Sequence[Any] = ()) -> Statement:
        """Return a statement, given with `?` or `?1` for its parameters."""
        text, places = (_remembered if len(sql) <= _LONGEST_REMEMBERED else numbered)(sql)
        given, formats = [parameters[place] for place in places], [PyFormat.AUTO] * len(places)
        transformer = self._transformer
        try:
            values = transformer.dump_sequence(given, formats)
        except psycopg.DataError:
            values = transformer.dump_sequence([without_nul(x) if isinstance(x, str) else x for x in given], formats)
        return Statement(text, values, transformer.types or (), transformer.formats or ())

    def exchange(self, statements: list[Statement], *, is_first: bool) -> None:
        """Send the statements and wait for their answers, or raise the first error.

        `is_first` says that they rely on no open transaction and commit no write, so a new connection will do.
        """
        if self._link and self._link.is_open:
            try:
                return self._exchange(self._link, statements)
            except _Broken:  # It may have died while idle, and then nothing was lost.
                if not is_first:
                    raise
        if not is_first:
            raise psycopg.OperationalError("the connection was lost")
        return self._exchange(self._connected(), statements)

    def leave_loop(self) -> None:
        """Stop watching the socket from the event loop, so that a thread can take over."""
        if self._link:
            self._link.leave_loop()

    def disconnect(self) -> None:
        """End the connection, and with it any transaction."""
        if self._link:
            self._link.close(psycopg.OperationalError("the connection was closed"))

    def close(self) -> None:
        """Disconnect for good."""
        self._is_closed = True
        self.disconnect()

    def _exchange(self, link: "_Link", statements: list[Statement]) -> None:
        try:
            link.exchange(statements, time.monotonic() + self.patience)
        except psycopg.errors.ConnectionTimeout:
            self._not_before = time.monotonic() + _RETRY_SECONDS
            raise

    def _connected(self) -> "_Link":
        if self._link and self._link.is_open:
            return self._link
        if self._is_closed or time.monotonic() < self._not_before:
            raise psycopg.OperationalError("the server does not answer")
        if waiting.is_on_the_loop():
            if not self._connecting or self._connecting.done():
                self._connecting = asyncio.get_running_loop().run_in_executor(None, self._connect)
            outcome = waiting.wait_for(asyncio.shield(self._connecting))
        else:
            outcome = self._connect()
        if isinstance(outcome, Exception):
            raise psycopg.OperationalError(str(outcome))
        return outcome

    def _connect(self) -> "_Link | Exception":
        try:
            link = _Link(self._open())
            try:
                # A pooler greets with a process id of its own, and its sessions would not keep what we leave in them.
                link.exchange([pid := _plain("SELECT pg_backend_pid()")], time.monotonic() + self.patience)
                if pid.rows == [(link.greeted_as,)]:
                    settings = [_plain(each) for each in _FOR_PREPARED_STATEMENTS]
                    link.exchange(settings, time.monotonic() + self.patience)
                    link.prepares = True
            except psycopg.Error as error:
                link.close(error)
                raise
        except (psycopg.Error, OSError) as error:
            self._not_before = time.monotonic() + _RETRY_SECONDS
            return error
        self._link = link
        if self._is_closed:
            self.disconnect()
        return link


class _Link:
    """One libpq connection, from its start to its end."""

    def __init__(self, connection: psycopg.Connection[Row]) -> None:
        self._connection, self._pq, self._loader = connection, connection.pgconn, Transformer(_ADAPTERS)
        self._socket = os.dup(connection.fileno())  # libpq closes its own on an error, while the loop still watches.
        self._batches: deque[_Batch] = deque()
        self._names: dict[tuple[bytes, tuple[int, ...]], bytes | None] = {}
        """Of prepared statements. Empty for one that was only seen, and None while the server is preparing it."""
        self._numbers = count()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._is_sending = False
        self.is_open, self.prepares, self.greeted_as = True, False, self._pq.backend_pid
        self._pq.enter_pipeline_mode()

    def exchange(self, statements: list[Statement], deadline: float) -> None:
        if not self.is_open:
            raise _Broken("the connection was lost")
        self._batches.append(batch := _Batch(deadline))
        try:
            for statement in statements:
                self._send(statement, batch)
            if len(self._names) > _MOST_REMEMBERED:  # Last, since nothing may come before a BEGIN.
                self._names = {}
                self._send(_plain("DEALLOCATE ALL"), batch)
            self._pq.pipeline_sync()
            self._is_sending = bool(self._pq.flush())
        except psycopg.Error as error:
            self.close(_Broken(str(error)))
        if self.is_open:
            (self._step_aside if waiting.is_on_the_loop() else self._block)(batch)
        if batch.error:
            raise batch.error

    def leave_loop(self) -> None:
        if self._loop:
            self._loop.remove_reader(self._socket)
            self._loop.remove_writer(self._socket)
        if self._timer:
            self._timer.cancel()
        self._loop = self._timer = None

    def close(self, reason: psycopg.Error) -> None:
        if self.is_open:
            self.is_open = False
            self.leave_loop()
            os.close(self._socket)
            self._connection.close()
        while self._batches:
            self._batches[0].error = type(reason)(str(self._batches[0].error or reason))
            self._finish_batch()

    def _send(self, statement: Statement, batch: _Batch) -> None:
        """A statement is prepared when it comes a second time, and its name is used once the server has taken it."""
        sql, types = key = statement.sql, statement.types
        if not (name := self._names.get(key)) and self.prepares and _can_be_prepared(sql):
            if key not in self._names:
                self._names[key] = b""
            elif name is not None:
                self._names[key], name = None, b"s%d" % next(self._numbers)
                self._pq.send_prepare(name, sql, types)
                batch.takers.append(partial(_note_name, self._names, key, name))
        if name:
            self._pq.send_query_prepared(name, statement.values, statement.formats)
        else:
            self._pq.send_query_params(sql, statement.values, types, statement.formats)
        batch.takers.append(partial(self._take, statement))

    def _take(self, statement: Statement, result: PGresult) -> None:
        if result.status not in (ExecStatus.TUPLES_OK, ExecStatus.COMMAND_OK):
            return
        statement.changed, statement.rows = result.command_tuples or 0, []
        if result.ntuples:
            self._loader.set_pgresult(result)
            statement.rows = self._loader.load_rows(0, result.ntuples, tuple)
            self._loader.set_pgresult(None)

    def _block(self, batch: _Batch) -> None:
        poll = select.poll()
        while self._batches:
            poll.register(self._socket, select.POLLIN | select.POLLOUT * self._is_sending)
            poll.poll(max(batch.deadline - time.monotonic(), 0) * 1000)
            self._advance_or_give_up()

    def _step_aside(self, batch: _Batch) -> None:
        if not (loop := self._loop):
            self._loop = loop = asyncio.get_running_loop()
            loop.add_reader(self._socket, self._advance)
        if self._is_sending:
            loop.add_writer(self._socket, self._on_writable, loop)
        self._timer = self._timer or loop.call_later(batch.deadline - time.monotonic(), self._on_time, loop)
        batch.answered = loop.create_future()
        waiting.wait_for(batch.answered)

    def _on_writable(self, loop: asyncio.AbstractEventLoop) -> None:
        self._advance()
        if self.is_open and not self._is_sending:
            loop.remove_writer(self._socket)

    def _on_time(self, loop: asyncio.AbstractEventLoop) -> None:
        self._timer = None
        self._advance_or_give_up()
        if self._batches:
            self._timer = loop.call_later(self._batches[0].deadline - time.monotonic(), self._on_time, loop)

    def _advance_or_give_up(self) -> None:
        self._advance()  # If it was this process that stood still, the answer is there.
        if self._batches and time.monotonic() >= self._batches[0].deadline:
            self.close(psycopg.errors.ConnectionTimeout("the server does not answer"))

    def _advance(self) -> None:
        """Send and take as much as the socket allows."""
        pq = self._pq
        try:
            self._is_sending = self._is_sending and bool(pq.flush())
            pq.consume_input()
            while self._batches and not pq.is_busy():
                batch = self._batches[0]
                if (result := pq.get_result()) is None:  # It follows each statement's result.
                    if pq.status != ConnStatus.OK:
                        raise _Broken("the connection was lost")
                elif result.status == ExecStatus.PIPELINE_SYNC:
                    self._finish_batch()
                else:
                    if result.status == ExecStatus.FATAL_ERROR and not batch.error:
                        batch.error = error_from_result(result)
                    if batch.takers:
                        batch.takers.popleft()(result)
        except Exception as error:  # Whatever it was, results and statements may no longer be in step.
            self.close(_Broken(str(error)))

    def _finish_batch(self) -> None:
        if (answered := self._batches.popleft().answered) and not answered.done():
            answered.set_result(None)


def _can_be_prepared(sql: bytes) -> bool:
    return len(sql) <= _LONGEST_REMEMBERED and not sql.startswith((b"DECLARE", b"FETCH"))


def _note_name(names: dict[Any, bytes | None], key: object, name: bytes, result: PGresult) -> None:
    names[key] = name if result.status == ExecStatus.COMMAND_OK else b""


def _plain(sql: str) -> Statement:
    return Statement(sql.encode(), (), (), ())


def without_nul(text: str) -> str:
    """Return a text as PostgreSQL can hold it."""
    return text.replace("\0", "\ufffd")


def numbered(sql: str) -> tuple[bytes, list[int]]:
    """Return a statement with `$1` for `?`, and the places of the parameters that it uses, in its own order."""
    numbers: dict[int, int] = {}
    following = count()

    def number(match: re.Match[str]) -> str:
        return f"${numbers.setdefault(int(match[1]) - 1 if match[1] else next(following), len(numbers) + 1)}"

    return re.sub(r"\?(\d*)", number, sql).encode(), list(numbers)


_remembered = lru_cache(maxsize=_MOST_REMEMBERED)(numbered)
