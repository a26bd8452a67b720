"""What the rest of the gateway sees of a database, and what a database must offer for that."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, Protocol, TypeVar

from regogate.protocol.errors import RegogateError

T = TypeVar("T")
Row = tuple[Any, ...]
Later = Callable[[], T]
"""The answer to a query that may not have been sent yet. Calling it sends all that is waiting, in one round trip."""

MAX_ROWS = 2000
BACKUP = "backup"
"""The name in `meta` under which a copy holds the time at which it was made, until a gateway has taken stock."""
UNDATED = "an unknown time"


class Unavailable(RegogateError):
    """The store could not be read or written. A commit that failed so may have landed all the same."""


class Connection(Protocol):
    """One connection, used by one thread at a time."""

    is_shared: bool
    """Whether other gateways can write too."""
    errors: type[Exception]
    fatal_errors: type[Exception]
    """Those that end the whole transaction, and not only a savepoint."""

    def begin(self, *, writing: bool) -> None:
        """Start a transaction. Those that write take turns, among all gateways."""

    def begin_at_once(self) -> bool:
        """Start a transaction that writes, if neither that nor its statements would wait for another process."""

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Any:
        """Return a cursor."""

    def stream(self, sql: str, parameters: Sequence[Any]) -> Iterator[Row]:
        """Return rows that need not fit in memory."""

    def commit(self) -> None:
        """Return once the transaction is on disk."""

    def rollback(self) -> None:
        """End the transaction, if there is one."""

    def close(self) -> None:
        """End the connection."""


class Transaction:
    """Runs SQL. Values always go in as parameters."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._undo: list[Callable[[], None]] = []
        self._afterwards: list[Callable[[], None]] = []
        self.is_shared = connection.is_shared
        self.turn = 0
        """The same as in an earlier transaction only if no other gateway can have written in between."""

    def send(self, sql: str, *parameters: object) -> None:
        """Run a statement whose result is of no use. It may wait, in its place, for the next read or the commit."""
        self.run(sql, *parameters)

    def send_rows(self, sql: str, rows: Sequence[Row]) -> None:
        """Like `send`, for a statement that holds `{rows}`."""
        if rows:
            self.send(*_with_rows(sql, rows))

    def ask(self, sql: str, *parameters: object) -> Later[list[Row]]:
        """Start a query. Those that are started before any answer is needed share one round trip."""
        rows = list(self.rows(sql, *parameters))
        return lambda: rows

    def ask_rows(self, sql: str, rows: Sequence[Row]) -> Later[list[Row]]:
        """Like `ask`, for a query that holds `{rows}`."""
        return self.ask(*_with_rows(sql, rows)) if rows else list

    def run(self, sql: str, *parameters: object) -> int:
        """Run a statement, and return how many rows it changed."""
        count: int = self._connection.execute(sql, parameters).rowcount
        return count

    def run_rows(self, sql: str, rows: Sequence[Row]) -> int:
        """Run a statement whose `{rows}` stands for up to `MAX_ROWS` rows of values.

        Unlike `executemany` it is a single step, so it does not queue for the interpreter after each row.
        """
        return self.run(*_with_rows(sql, rows)) if rows else 0

    def all_of_rows(self, sql: str, rows: Sequence[Row]) -> list[Row]:
        """Return the answer to a query that holds `{rows}`."""
        return list(self.rows(*_with_rows(sql, rows)))

    def one(self, sql: str, *parameters: object) -> Row | None:
        """Return the first row, if there is one."""
        row: Row | None = self._connection.execute(sql, parameters).fetchone()
        return row

    def rows(self, sql: str, *parameters: object) -> Iterator[Row]:
        """Return the rows. They must be read before the transaction ends."""
        rows: Iterator[Row] = iter(self._connection.execute(sql, parameters))
        return rows

    def stream(self, sql: str, *parameters: object) -> Iterator[Row]:
        """Like `rows`, for more of them than fit in memory."""
        return self._connection.stream(sql, parameters)

    def meta(self, name: str) -> str | None:
        """Return one of the store's named values, if it is set."""
        row = self.one("SELECT value FROM meta WHERE name = ?", name)
        return row[0] if row else None

    def set_meta(self, name: str, value: str) -> None:
        """Set one of the store's named values."""
        self.run("INSERT INTO meta VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value", name, value)

    def on_rollback(self, undo: Callable[[], None]) -> None:
        """Call `undo` if this transaction's changes are not known to be kept, so that memory can follow the disk."""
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
