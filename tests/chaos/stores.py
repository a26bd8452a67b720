"""Each store from behind the gateway's back: looking into it, and making it unwritable."""

import resource
import sqlite3
from contextlib import asynccontextmanager, closing, contextmanager, suppress

import psycopg

from support.site import eventually

_ALLOW = "SELECT 1 FROM audit WHERE subject = ? AND status = 'running'"
_OPEN = "SELECT id, status FROM calls WHERE status IN ('running', 'unknown')"


class Sqlite:
    name, replicas = "sqlite", 1

    def __init__(self, folder):
        self._path = folder / "state/regogate.db"
        self.section = {"path": str(self._path)}

    def is_allowed(self, call):
        with suppress(sqlite3.OperationalError):
            return bool(self._rows(_ALLOW, call))
        return None

    def open_calls(self):
        return dict(self._rows(_OPEN))

    @asynccontextmanager
    async def locked(self):
        with closing(sqlite3.connect(self._path, timeout=0, isolation_level=None)) as link:

            def taken():
                with suppress(sqlite3.OperationalError):
                    return link.execute("BEGIN IMMEDIATE")

            await eventually(taken, 60)
            yield

    @asynccontextmanager
    async def unwritable(self, gateway):
        """Fail each write of the gateway to any file, as a full disk would. File modes mean nothing to root."""
        before = resource.prlimit(gateway.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(gateway.pid, resource.RLIMIT_FSIZE, (0, before[1]))
        try:
            yield
        finally:
            resource.prlimit(gateway.pid, resource.RLIMIT_FSIZE, before)

    def close(self):
        pass

    def _rows(self, query, *parameters):
        # A connection that stayed open would spare a killed gateway the recovery of its write-ahead log.
        with closing(sqlite3.connect(f"{self._path.as_uri()}?mode=ro", uri=True, timeout=0.2)) as link:
            return link.execute(query, parameters).fetchall()


class Postgres:
    name, replicas = "postgres", 2

    def __init__(self, server):
        self.server, self._url = server, server.new_database()
        self.section = {"url": self._url}
        self._link, self._is_away = None, False

    def is_allowed(self, call):
        return None if self._is_away else bool(self._rows(_ALLOW.replace("?", "%s"), call))

    def open_calls(self):
        return dict(self._rows(_OPEN))

    @contextmanager
    def away(self):
        """Keep the harness itself from waiting for a server that it has stopped."""
        self.close()
        self._is_away = True
        try:
            yield
        finally:
            self._is_away = False

    @asynccontextmanager
    async def locked(self):
        async with await psycopg.AsyncConnection.connect(self._url) as link:
            await link.execute("LOCK regogate IN EXCLUSIVE MODE")
            yield

    @asynccontextmanager
    async def unwritable(self, gateway):
        async with self._setting("default_transaction_read_only", "on"):
            yield

    @asynccontextmanager
    async def unacknowledged(self):
        """Let a commit land, and cut its connection before the reply: it waits for a standby that does not exist."""
        waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND application_name = 'regogate'"
        async with self._setting("synchronous_standby_names", "nobody"):
            await eventually(lambda: self._rows(f"SELECT 1 {waiting}"), 60)
            yield lambda: self._rows(f"SELECT pg_terminate_backend(pid) {waiting}")

    def close(self):
        if self._link:
            self._link.close()
        self._link = None

    @asynccontextmanager
    async def _setting(self, name, value):
        async with await psycopg.AsyncConnection.connect(self._url, autocommit=True) as link:
            try:
                await link.execute(f"ALTER SYSTEM SET {name} = '{value}'")
                await link.execute("SELECT pg_reload_conf()")
                yield
            finally:
                await link.execute(f"ALTER SYSTEM RESET {name}")
                await link.execute("SELECT pg_reload_conf()")

    def _rows(self, query, *parameters):
        self._link = self._link or psycopg.connect(self._url, autocommit=True, options="-c enable_seqscan=off")
        return self._link.execute(query, parameters or None).fetchall()
