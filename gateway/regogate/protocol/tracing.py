"""W3C trace context, carried from the agent to OPA and to executors."""

import re
from collections.abc import Mapping
from contextvars import ContextVar

_TRACEPARENT = re.compile(r"00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")

current: ContextVar[str | None] = ContextVar("traceparent", default=None)
"""The `traceparent` for requests made on behalf of the call in hand."""


def accepted(traceparent: object) -> str | None:
    """Return a well-formed `traceparent`, or None. `tracestate` is free text from the agent, so it is not carried."""
    return traceparent if isinstance(traceparent, str) and _TRACEPARENT.fullmatch(traceparent) else None


def headers() -> Mapping[str, str]:
    """Return the header to send."""
    return {"traceparent": traceparent} if (traceparent := current.get()) else {}
