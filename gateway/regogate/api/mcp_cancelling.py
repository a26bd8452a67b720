"""`notifications/cancelled`. It stops no call, but tells us that the client will not read the answer."""

import time
from collections import OrderedDict
from collections.abc import Awaitable
from dataclasses import dataclass

from regogate.api.receipts import Receipt
from regogate.protocol.calls import Answer

_MOST_REMEMBERED, _MOST_FOR_AN_ID = 4096, 32
_CROSSING_SECONDS = 5
"""A cancellation can pass its request, or the answer."""


@dataclass(eq=False)
class _Request:
    receipt: Receipt
    is_to_come: bool = False
    """Only its cancellation has arrived."""

    @property
    def is_current(self) -> bool:
        return self.receipt.ended is None or time.monotonic() - self.receipt.ended < _CROSSING_SECONDS


class Cancellations:
    """The latest requests, by session and JSON-RPC id. Clients that share a key share ids, so one can name several.

    Each method takes the receipt of the message in hand.
    """

    def __init__(self) -> None:
        self._requests: OrderedDict[tuple[str, int], list[_Request]] = OrderedDict()

    async def answer(self, receipt: Receipt, request_id: str | int, answering: Awaitable[Answer | str]) -> Answer | str:
        """Return the answer to a request that may be cancelled."""
        current = self._current(receipt.session, request_id)
        overtaking = [each for each in current if each.is_to_come]
        current[:] = [*(each for each in current[-_MOST_FOR_AN_ID:] if each not in overtaking), _Request(receipt)]
        if overtaking:
            await receipt.cancel()
        try:
            answer = await answering
        finally:
            receipt.ended = time.monotonic()
        if isinstance(answer, Answer):
            await receipt.answered(answer)
        return answer

    def note_other(self, receipt: Receipt, request_id: str | int) -> None:
        """Take note of a request that is no call, so that its cancellation is not kept for a later one."""
        receipt.ended = time.monotonic()
        if not (current := self._current(receipt.session, request_id)):
            current.append(_Request(receipt))

    async def cancel(self, receipt: Receipt, request_id: object) -> None:
        """Take note that a client has stopped waiting."""
        if not isinstance(request_id, str | int):
            return
        receipt.ended = time.monotonic()
        if not (current := self._current(receipt.session, request_id)):  # It may have overtaken its request.
            current.append(_Request(receipt, is_to_come=True))
        for request in [each for each in current if each.receipt.ended is None] or current[-1:]:
            await request.receipt.cancel()

    def _current(self, session: str, request_id: str | int) -> list[_Request]:
        key = (session, hash(request_id))
        current = self._requests[key] = [each for each in self._requests.pop(key, ()) if each.is_current]
        if len(self._requests) > _MOST_REMEMBERED:
            self._requests.popitem(last=False)
        return current
