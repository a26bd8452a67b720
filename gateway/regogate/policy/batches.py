"""Questions that come up at the same moment go to our own OPA in one request, which costs more than an evaluation.

No question waits for company. If anything goes wrong with a batch, each of its questions is asked alone,
so that one call's error is never another's. A batch that ran out of time has wasted its work, so for a while
there are none.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

from regogate.protocol import tracing, wire
from regogate.protocol.wire import Json, JsonObject

_MOST = 32
_PAUSE_SECONDS = 60
_SMALL_BYTES = 8192
"""A larger question could be slow, and would hold up the others."""


class Batches:
    """`query` sends a list of inputs, and returns OPA's answer, whose result has a list of decisions for each."""

    def __init__(self, query: Callable[[Json], Awaitable[Json]]) -> None:
        self._query = query
        self._gathering: list[tuple[JsonObject, asyncio.Future[Json]]] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._not_before = 0.0

    async def answer(self, question: JsonObject) -> JsonObject | None:
        """Return what OPA would have answered to this question alone, or None if it must be asked so."""
        if tracing.current.get() or time.monotonic() < self._not_before or len(wire.dumps(question)) > _SMALL_BYTES:
            return None
        if not 0 < len(self._gathering) < _MOST:
            self._gathering = []
            self._tasks.add(task := asyncio.create_task(self._send(self._gathering)))
            task.add_done_callback(self._tasks.discard)
        self._gathering.append((question, future := asyncio.get_running_loop().create_future()))
        answer: JsonObject | None = await future
        return answer

    async def _send(self, batch: list[tuple[JsonObject, asyncio.Future[Json]]]) -> None:
        if batch is self._gathering:
            self._gathering = []
        answers: list[JsonObject | None] = [None] * len(batch)
        try:
            if len(batch) > 1:
                whole = await self._query([question for question, _ in batch])
                paired = zip(batch, whole.pop("result"), strict=True)
                answers = [whole | {"result": found[0]} if found else None for _, found in paired]
        except Exception as error:
            if isinstance(error, TimeoutError):
                self._not_before = time.monotonic() + _PAUSE_SECONDS
        for (_, future), answer in zip(batch, answers, strict=True):
            if not future.done():
                future.set_result(answer)
