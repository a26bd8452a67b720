"""Which answers have reached their agents.

A write's outcome is stored as unread, so that a crash before its answer leaves can't make a retry run it again.
That it was delivered is noted here, and stored a moment later with others. Losing such a note only makes the next
identical request count as a retry.
"""

import time

from regogate.ledger.store import MAX_ROWS, Store, Transaction
from regogate.protocol.calls import Status

STORED_WITHIN_SECONDS = 1.5


class Deliveries:
    """The notes that are not yet stored."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._delivered: dict[tuple[str, str], tuple[Status, float]] = {}

    def note(self, session: str, call_id: str, status: Status) -> None:
        """Take note that a session was told that a call has this status."""
        self._delivered[session, call_id] = status, time.time()

    def noted(self, session: str, call_id: str, status: Status) -> float | None:
        """Return the time of such a note, if there is one."""
        told, moment = self._delivered.get((session, call_id), (None, None))
        return moment if told == status else None

    async def take_back(self, session: str, call_id: str) -> None:
        """Take note that the client had stopped listening for the answer."""
        self._delivered.pop((session, call_id), None)
        statement = "UPDATE attempts SET unread = TRUE WHERE session = ? AND call_id = ?"
        await self._store.write(lambda transaction: transaction.run(statement, session, call_id), brief=True)

    async def store(self) -> None:
        """Store the notes."""
        if not (rows := [(*key, *told) for key, told in self._delivered.items()]):
            return

        def write(transaction: Transaction) -> None:
            statement = """UPDATE attempts SET unread = FALSE, delivered = CAST(told.column4 AS DOUBLE PRECISION)
                FROM (VALUES {rows}) AS told JOIN calls ON id = told.column2 AND status = told.column3
                WHERE call_id = id AND attempts.session = told.column1 AND (unread OR delivered IS NULL)"""
            for start in range(0, len(rows), MAX_ROWS):
                transaction.run_rows(statement, rows[start : start + MAX_ROWS])

        await self._store.write(write)
        for session, call_id, status, moment in rows:
            if self.noted(session, call_id, status) == moment:
                del self._delivered[session, call_id]
