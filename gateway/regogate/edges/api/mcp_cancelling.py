"""`notifications/cancelled`. It stops no call, but tells us that the client will not read the answer."""

import time
from collections import OrderedDict
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import dataclass

from regogate.core.retries.deliveries import Deliveries
from regogate.ledger.store import Unavailable
from regogate.protocol.calls import Answer
from regogate.runtime.workers.group import Group

_MOST_REMEMBERED, _MOST_FOR_AN_ID = 4096, 32
_CROSSING_SECONDS = 5
"""A cancellation can pass its request, or the answer."""


@dataclass
class _Request:
    is_cancelled: bool = False
    is_to_come: bool = False
    """Only its cancellation has arrived."""
    call: str | None = None
    ended: float | None = None

    @property
    def is_current(self) -> bool:
        return self.ended is None or time.monotonic() - self.ended < _CROSSING_SECONDS


class Cancellations:
    """The latest requests, by session and JSON-RPC id. Clients that share a key share ids, so one can name several."""

    def __init__(self, deliveries: Deliveries, group: Group) -> None:
        # A cancellation comes on a connection of its own, so often to another worker than its request.
        self._cancel_everywhere = group.everywhere("cancel", self._cancel)
        self._deliveries = deliveries
        self._requests: OrderedDict[tuple[str, int], list[_Request]] = OrderedDict()

    async def answer(self, session: str, request_id: str | int, answering: Awaitable[Answer | str]) -> Answer | str:
        """Return the answer to a request that may be cancelled."""
        current = self._current(session, request_id)
        overtaking = [each for each in current if each.is_to_come]
        request = _Request(is_cancelled=bool(overtaking))
        current[:] = [*(each for each in current[-_MOST_FOR_AN_ID:] if each not in overtaking), request]
        try:
            answer = await answering
        finally:
            request.ended = time.monotonic()
        if isinstance(answer, Answer):
            request.call = answer.id
            if request.is_cancelled:
                await self.take_back(session, answer.id)
        return answer

    def note_other(self, session: str, request_id: str | int) -> None:
        """Take note of a request that is no call, so that its cancellation is not kept for a later one."""
        if not (current := self._current(session, request_id)):
            current.append(_Request(ended=time.monotonic()))

    async def cancel(self, session: str, request_id: object) -> None:
        """Take note that a client has stopped waiting."""
        if isinstance(request_id, str | int):
            await self._cancel_everywhere(session, request_id)

    async def _cancel(self, session: str, request_id: str | int) -> None:
        if not (current := self._current(session, request_id)):  # It may have overtaken its request.
            current.append(_Request(is_to_come=True, ended=time.monotonic()))
        for request in [each for each in current if each.ended is None] or current[-1:]:
            request.is_cancelled = True
            if request.call:
                await self.take_back(session, request.call)

    def _current(self, session: str, request_id: str | int) -> list[_Request]:
        key = (session, hash(request_id))
        current = self._requests[key] = [each for each in self._requests.pop(key, ()) if each.is_current]
        if len(self._requests) > _MOST_REMEMBERED:
            self._requests.popitem(last=False)
        return current

    async def take_back(self, session: str, call_id: str) -> None:
        """Count a call's answer as unread, so that a retry joins the call."""
        with suppress(Unavailable):  # Then its delivery could not be stored either.
            await self._deliveries.take_back(session, call_id)
