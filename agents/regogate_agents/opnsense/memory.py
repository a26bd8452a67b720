"""What this process has seen of its own writes.

The API can't say whether a saved change has been applied, so that evidence is kept here. A restart
loses it, which leaves a call `unknown` for longer and never settles one wrongly.
"""

from dataclasses import dataclass
from itertools import count
from typing import Any

_MAX_TRAILS = 10_000


@dataclass
class Trail:
    """How far one call got."""

    sent: bool = False
    """A request that changes something may have arrived."""
    accepted: bool = False
    refused: bool = False
    """The call ended, and changed nothing."""
    saved_at: int | None = None
    """When the change was first seen in the configuration."""
    before: Any = None
    """What the call noted before it wrote, to tell its own effect from an earlier one."""
    result: Any = None


class Memory:
    """The trails of recent calls, and when each part of the configuration was last applied."""

    def __init__(self) -> None:
        self._trails: dict[str, Trail] = {}
        self._clock = count(1)
        self.applied_at: dict[str, int] = {}
        """When the latest apply that was confirmed had begun."""

    def now(self) -> int:
        """Return a moment that is later than all before it."""
        return next(self._clock)

    def trail(self, call_id: str) -> Trail:
        """Return a call's trail, which is blank if nothing is known."""
        if len(self._trails) > _MAX_TRAILS:
            del self._trails[next(iter(self._trails))]
        return self._trails.setdefault(call_id, Trail())
