"""Which answers have reached their agents.

A write's outcome is stored as unread, so that a crash before its answer leaves can't make a retry run it again.
That it was delivered is noted here, and stored a moment later with others. Losing such a note only makes the next
identical request count as a retry.
"""

import time
from functools import partial

from regogate.ledger import attempts, locks
from regogate.ledger.store import Store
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
        unread = partial(attempts.set_unread, session=session, call_id=call_id)
        await self._store.write(unread, locks=[locks.call(call_id)], brief=True)

    async def store(self) -> None:
        """Store the notes."""
        if not (told := [(*key, *note) for key, note in self._delivered.items()]):
            return
        # No other status that was delivered can change meanwhile.
        named = {locks.call(call_id) for _, call_id, status, _ in told if status == "unknown"}
        await self._store.write(partial(attempts.set_delivered, told=told), locks=named)
        for session, call_id, status, moment in told:
            if self.noted(session, call_id, status) == moment:
                del self._delivered[session, call_id]
