"""Turns a caller away at once when it asks for more than its share."""

import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from regogate.config import Limits
from regogate.protocol.errors import RegogateError


class Overloaded(RegogateError):
    """The caller should slow down. Nothing ran."""


class Shares:
    """Divides something scarce, such as places or bytes.

    Nobody who holds as much as is left for all the others gets more, so a newcomer finds room until many flood at once.
    """

    def __init__(self, total: int) -> None:
        self._left = total
        self.held: Counter[Hashable] = Counter()

    def has_room(self, holder: Hashable) -> bool:
        """Whether the holder may take more."""
        return self.held[holder] < self._left

    def take(self, holder: Hashable, amount: int = 1) -> None:
        """Add to what the holder has. A negative amount gives some back."""
        self._left -= amount
        self.held[holder] += amount
        if not self.held[holder]:
            del self.held[holder]


class Admission:
    """A rate for each principal, and bounds on the calls in flight."""

    def __init__(self, limits: Limits, clock: Callable[[], float] = time.monotonic) -> None:
        self.limits, self._clock = limits, clock
        self._buckets: dict[str, tuple[float, float]] = {}
        self._in_flight = Shares(limits.in_flight)
        self._pruned = clock()

    def count_request(self, principal: str) -> None:
        """Spend one of the principal's requests, of which a second's worth can be saved up."""
        rate, now = self.limits.requests_per_second, self._clock()
        left, then = self._buckets.get(principal, (rate, now))
        left = min(rate, left + (now - then) * rate)
        if left < 1:
            raise Overloaded(f"Over the limit of {rate} requests a second. Nothing ran; wait a second and retry.")
        self._buckets[principal] = (left - 1, now)
        if now - self._pruned > 60:  # A bucket that has rested for a second is full, and as good as none.
            self._buckets = {name: bucket for name, bucket in self._buckets.items() if now - bucket[1] < 1}
            self._pruned = now

    @contextmanager
    def place(self, principal: str) -> Iterator[None]:
        """Hold a place while inside the block, or raise `Overloaded`."""
        self.enter(principal)
        try:
            yield
        finally:
            self.leave(principal)

    def enter(self, principal: str) -> None:
        """Take a place for one call, or raise `Overloaded`."""
        if self._in_flight.held[principal] >= (most := self.limits.in_flight_per_principal):
            raise Overloaded(f"You have {most} calls in flight, the limit. Nothing ran; retry when one ends.")
        if not self._in_flight.has_room(principal):
            raise Overloaded("The gateway is at its limit of calls in flight. Nothing ran; retry shortly.")
        self._in_flight.take(principal)

    def leave(self, principal: str) -> None:
        """Give a place back."""
        self._in_flight.take(principal, -1)
