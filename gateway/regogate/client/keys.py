"""Remembers the idempotency keys of calls whose end the caller has not learnt.

To the gateway a new key means "do it again on purpose". A model that repeats an `unknown` write does so under a
new tool-call id and means no such thing, so its repeat has to go out under the earlier key.
"""

import threading
from dataclasses import dataclass

from regogate.protocol.calls import UNFINISHED, Answer

_MOST_GUESSES = 16


@dataclass(frozen=True)
class _Open:
    tool: str
    digest: str
    answer: Answer | None


class OpenKeys:
    """The keys of calls that are unfinished, `unknown`, or were sent and never answered."""

    def __init__(self) -> None:
        self._calls: dict[str, _Open] = {}
        self._lock = threading.Lock()

    def to_try(self, tool: str, digest: str) -> list[str]:
        """Return the keys of the calls that this one may repeat, likeliest first."""
        with self._lock:
            calls = [(key, call) for key, call in reversed(self._calls.items()) if call.tool == tool]
        same = [key for key, call in calls if call.digest == digest]
        # Only the gateway knows that "40" and 40, or a token and its value, are one action. Under the key of another
        # action it answers 409 and runs nothing, so a guess is safe.
        others = [key for key, call in calls if call.digest != digest]
        return same + others[:_MOST_GUESSES]

    def sent(self, key: str, tool: str, digest: str, answer: Answer | None) -> None:
        """Note how a request under `key` was answered, or with None that it may have arrived and was not."""
        with self._lock:
            if answer is None:
                self._calls.setdefault(key, _Open(tool, digest, None))
            else:
                self._keep_if_open(key, tool, digest, answer)

    def looked_up(self, answer: Answer) -> None:
        """Note a later answer about a call."""
        with self._lock:
            for key, call in list(self._calls.items()):
                if call.answer and call.answer.id == answer.id:
                    self._keep_if_open(key, call.tool, call.digest, answer)

    def _keep_if_open(self, key: str, tool: str, digest: str, answer: Answer) -> None:
        if answer.status in (*UNFINISHED, "unknown"):
            self._calls[key] = _Open(tool, digest, answer)
        else:
            self._calls.pop(key, None)
