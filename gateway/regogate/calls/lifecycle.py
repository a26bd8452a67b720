"""How a call's status can change."""

from typing import Literal

from regogate.protocol.calls import Status
from regogate.protocol.errors import RegogateError

Event = Literal["allow", "deny", "hold", "succeeded", "failed", "unknown", "crash"]

NEXT: dict[tuple[Status | None, Event], Status] = {
    (None, "allow"): "running",
    (None, "deny"): "denied",
    (None, "hold"): "pending",
    ("running", "succeeded"): "succeeded",
    ("running", "failed"): "failed",
    ("running", "unknown"): "unknown",
    ("running", "crash"): "unknown",
}

UNFINISHED: frozenset[Status] = frozenset({"pending", "running"})


class Conflict(RegogateError):
    """The call is not in a state where this can happen."""


def advance(status: Status | None, event: Event) -> Status:
    """Return the status after `event`, or raise `Conflict`."""
    if (status, event) not in NEXT:
        raise Conflict(f"The call's status is already `{status}`.")
    return NEXT[status, event]
