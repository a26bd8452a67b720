"""A PostgreSQL database, which any number of gateways can share.

Their transactions take turns on one row's lock, as those of one gateway do on SQLite. So each sees all
before it, and rows are numbered in the order of their commits. Each gateway counts its own commits
in the database, so it notices when a restore or a failover has taken some away.
"""

import math
import secrets
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import IntLoader

from regogate.ledger.store import dialect, schema
from regogate.ledger.store.transaction import BACKUP, UNDATED, Connection, Row
from regogate.protocol.errors import SetupError

PATIENCE_SECONDS = 4
"""For any one statement on the path of a call. A server that has stopped closes no connection."""
_RETRY_SECONDS = 0.2
_PREPARED_AFTER = 5
_MIGRATING = 0x7265676F

# The planner would take a new table for small, and keep that plan as it grows. Every query here has its index.
# Each transaction has its own settings, since a pooler may give the next one another session.
_SETTINGS = "SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL client_min_messages = error"
_READING = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_SETTINGS}"
# A gateway that stalls in its turn loses it before the others give up waiting.
_WRITING = f"""BEGIN ISOLATION LEVEL READ COMMITTED; {_SETTINGS};
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
    SET LOCAL idle_in_transaction_session_timeout = 2000; SET LOCAL lock_timeout = 3500;
    SELECT FROM regogate FOR UPDATE;
    INSERT INTO writers VALUES ('{{writer}}', 1, now())
    ON CONFLICT (id) DO UPDATE SET commits = writers.commits + 1, latest = now()
    RETURNING (SELECT version FROM regogate), commits"""  # noqa: S608
OWN_TABLES = """CREATE TABLE regogate (version INTEGER NOT NULL); INSERT INTO regogate VALUES (0);
    CREATE TABLE writers (id TEXT PRIMARY KEY, commits BIGINT NOT NULL, latest TIMESTAMPTZ NOT NULL)"""
OWN_NAMES = frozenset({"regogate", "writers"})


class _Connection:
    """Connects again whenever it must. While the server is away, it fails at once."""

    is_shared = True
    errors: type[Exception] = psycopg.Error
    fatal_errors: type[Exception] = psycopg.OperationalError

    def __init__(self, database: "Postgres", patience: float) -> None:
        self._database, self._patience = database, patience
        self._link: psycopg.Connection[Row] | None = None
        self._socket: socket.socket | None = None
        self._deadline, self._not_before, self._cursors = math.inf, 0.0, count()
        self._begun = self._committed = 0
        self._writing = _WRITING.format(writer=secrets.token_hex(16))
        self._closed = threading.Event()
        if patience < math.inf:
            threading.Thread(target=self._watch, name="store-watchdog", daemon=True).start()

    def begin(self, *, writing: bool) -> None:
        was_idle = self._link is not None
        try:
            cursor = self.script(self._writing if writing else _READING)
        except psycopg.OperationalError:
            if not was_idle or self._link or time.monotonic() < self._not_before:
                raise
            return self.begin(writing=writing)  # The connection had died while idle, and nothing was lost.
        while cursor.nextset():
            pass
        if writing:
            version, self._begun = cursor.fetchone() or (None, 0)
            if version != len(schema.MIGRATIONS):
                raise psycopg.OperationalError("a newer Regogate has migrated the store; upgrade this one")
            if self._begun <= self._committed:
                self.execute("INSERT INTO meta VALUES (?, ?) ON CONFLICT DO NOTHING", (BACKUP, UNDATED))
        return None

    def begin_at_once(self) -> bool:
        return False

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Any:
        with self._in_time() as link:
            return link.execute(*_translated(sql, parameters))

    def stream(self, sql: str, parameters: Sequence[Any]) -> Iterator[Row]:
        name = f"rows_{next(self._cursors)}"
        self.execute(f"DECLARE {name} NO SCROLL CURSOR FOR {sql}", parameters)
        while rows := self.script(f"FETCH 200 FROM {name}").fetchall():
            yield from rows

    def script(self, sql: str) -> Any:
        with self._in_time() as link:
            return link.execute(sql.encode(), prepare=False)

    def commit(self) -> None:
        if not self._link or self.script("COMMIT").statusmessage != "COMMIT":
            raise psycopg.OperationalError("the transaction had failed")
        self._committed = self._begun

    def rollback(self) -> None:
        if self._link and self._link.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
            with suppress(psycopg.OperationalError):  # A lost connection has rolled back by itself.
                self.script("ROLLBACK")

    def close(self) -> None:
        self._closed.set()
        self._drop()

    @contextmanager
    def _in_time(self) -> Iterator[psycopg.Connection[Row]]:
        link = self._link or self._connect()
        self._deadline = time.monotonic() + self._patience
        try:
            yield link
        except psycopg.Error as error:
            if not link.closed:
                raise
            self._drop()
            if time.monotonic() > self._deadline:
                self._not_before = time.monotonic() + _RETRY_SECONDS
            raise psycopg.OperationalError(str(error)) from None
        finally:
            self._deadline = math.inf

    def _connect(self) -> psycopg.Connection[Row]:
        if time.monotonic() < self._not_before:
            raise psycopg.OperationalError("the server does not answer")
        try:
            self._link = link = self._database.connect()
        except psycopg.Error:
            self._not_before = time.monotonic() + _RETRY_SECONDS
            raise
        self._socket = socket.socket(fileno=socket.dup(link.fileno()))
        link.adapters.register_loader("numeric", IntLoader)  # All our sums are of integers.
        # A pooler greets with a process id of its own, and its sessions would not have our prepared statements.
        if self.script("SELECT pg_backend_pid()").fetchone() == (link.info.backend_pid,):
            link.prepare_threshold = _PREPARED_AFTER
        return link

    def _drop(self) -> None:
        if self._link and self._socket:
            self._link.close()
            self._socket.close()
        self._link = self._socket = None

    def _watch(self) -> None:
        while not self._closed.wait(_RETRY_SECONDS):
            if (stuck := self._socket) and time.monotonic() > self._deadline:
                with suppress(OSError):
                    stuck.shutdown(socket.SHUT_RDWR)


def _translated(sql: str, parameters: Sequence[Any]) -> tuple[bytes, list[Any]]:
    text, places = dialect.statement(sql)
    values = (parameters[place] for place in places)
    return text.encode(), [dialect.text(each) if isinstance(each, str) else each for each in values]


@dataclass(frozen=True)
class Postgres:
    """The database at `url`."""

    url: str
    password: str | None = field(repr=False)

    def __str__(self) -> str:
        return "PostgreSQL"

    def connect(self) -> psycopg.Connection[Row]:
        """Return a bare connection."""
        options: dict[str, Any] = {"connect_timeout": 2, "application_name": "regogate", **conninfo_to_dict(self.url)}
        options |= {"client_encoding": "UTF8"} | ({"password": self.password} if self.password else {})
        return psycopg.connect(autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor, **options)

    @contextmanager
    def writer(self) -> Iterator[Connection]:
        """Yield a connection that writes, with the schema up to date. Raises `SetupError`."""
        # Gateways that start together take turns here, and all but the first find nothing to do.
        with self.changing_schema() as link:
            if not (version := version_of(link)):
                link.execute(OWN_TABLES)
            migrate(link, schema.missing(version, "the database"))
            link.execute("DELETE FROM writers WHERE latest < now() - INTERVAL '30 days'")
        with closing(_Connection(self, PATIENCE_SECONDS)) as connection:
            yield connection

    @contextmanager
    def changing_schema(self) -> Iterator[psycopg.Connection[Row]]:
        """Yield a bare connection in a transaction, while nobody else changes the schema. Raises `SetupError`."""
        with self._bare() as link, link.transaction():
            if link.info.parameter_status("server_encoding") != "UTF8":
                raise SetupError("store.url: the database must have the encoding UTF8")
            link.execute("SELECT pg_advisory_xact_lock($1)", [_MIGRATING])
            yield link

    def reader(self, *, patient: bool) -> Connection:
        """Return a connection that only reads, or raise `SetupError`."""
        with self._bare() as link:
            schema.require_current(version_of(link), "the database")
        return _Connection(self, 60 if patient else PATIENCE_SECONDS)

    def scrub(self) -> None:
        """Old rows linger until the server's own vacuum, and in its write-ahead log."""

    @contextmanager
    def _bare(self) -> Iterator[psycopg.Connection[Row]]:
        try:
            conninfo_to_dict(self.url)
        except (psycopg.Error, UnicodeError):  # Its message could quote the password.
            raise SetupError("store.url: PostgreSQL's client can't read it; check its escapes and options") from None
        try:
            with self.connect() as link:
                yield link
        except psycopg.Error as error:
            raise SetupError(f"store.url: can't use the database: {str(error).splitlines()[0]}") from None


def migrate(link: psycopg.Connection[Row], migrations: list[tuple[int, str]]) -> None:
    """Run migrations, each given by its number and script."""
    for number, script in migrations:
        link.execute("UPDATE regogate SET version = $1", [number])
        link.execute(dialect.migration(script).encode())


def version_of(link: psycopg.Connection[Row]) -> int:
    """Return the version of the database's store, or 0 if it has none."""
    if link.execute("SELECT to_regclass('regogate')").fetchone() == (None,):
        return 0
    return int((link.execute("SELECT version FROM regogate").fetchone() or (0,))[0])
