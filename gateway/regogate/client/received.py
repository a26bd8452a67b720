"""The tokens that a local tool gets from the gateway while it runs, as by calling another tool.

In its result, the gateway would take them for an outsider's imitations, and they would lose their meaning.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_TOKEN = re.compile(r"[A-Z][A-Z0-9_]{0,63}_[0-9a-z]{12}(?:_x[0-9a-z]{5})?")
_RECEIVED: ContextVar[set[str] | None] = ContextVar("received", default=None)


def tokens_in(text: str) -> set[str]:
    """Return what looks like a token."""
    return set(_TOKEN.findall(text))


def note(body: bytes) -> None:
    """Take note of an answer, if a local tool is running."""
    if (tokens := _RECEIVED.get()) is not None:
        tokens.update(tokens_in(body.decode(errors="replace")))


@contextmanager
def into(tokens: set[str]) -> Iterator[None]:
    """Add the tokens of each answer to a set."""
    before = _RECEIVED.get()
    _RECEIVED.set(tokens)
    try:
        yield
    finally:
        _RECEIVED.set(before)  # `reset` would raise where a coroutine is closed from another context.
