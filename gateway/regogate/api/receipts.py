"""Keeps an answer that has not left from counting as heard, so that a retry joins its call.

The gate counts an answer as heard when it hands it over, which is true only of one that leaves at once.
"""

import time
from contextlib import suppress
from dataclasses import dataclass

from regogate.calls.deliveries import Deliveries
from regogate.protocol.calls import UNFINISHED, Answer, Status
from regogate.store import Unavailable


@dataclass
class Receipt:
    """Whether one request of an agent has had its answer."""

    deliveries: Deliveries
    session: str
    ended: float | None = None
    """When the answer left or was given up. None while it is being made or sent."""
    is_by_id: bool = False
    """Whether the request asks for a call by its id, which marks the answer as heard in the store itself."""
    _call: tuple[str, Status] | None = None
    _was_heard: bool = False
    _is_cancelled: bool = False

    async def answered(self, answer: Answer) -> None:
        """Take note of the answer that the gate has given."""
        self._call = answer.id, answer.status
        is_noted = self.deliveries.noted(self.session, answer.id, answer.status) is not None
        self._was_heard = is_noted or (self.is_by_id and answer.status not in UNFINISHED)
        if self._is_cancelled:
            await self.take_back(answer.id)

    async def cancel(self) -> None:
        """Take note that the client has stopped waiting, even if its connection goes on reading."""
        self._is_cancelled = True
        if self._call:
            await self.take_back(self._call[0])

    async def postpone(self) -> None:
        """Take note that the answer can't leave at once, and may never."""
        self.ended = None
        if self._call and self._was_heard:
            await self.take_back(self._call[0])

    def settle(self, *, delivered: bool) -> None:
        """Take note of how a postponed answer ended."""
        self.ended = time.monotonic()
        if delivered and self._call and self._was_heard and not self._is_cancelled:
            self.deliveries.note(self.session, *self._call)

    async def take_back(self, call_id: str) -> None:
        """Count a call's answer as unheard."""
        with suppress(Unavailable):  # Then its delivery could not be stored either.
            await self.deliveries.take_back(self.session, call_id)
