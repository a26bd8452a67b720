"""How a call's status can change."""

from typing import Literal

from regogate.protocol.calls import Status
from regogate.protocol.errors import RegogateError

State = Status | Literal["accepted"]
"""An `accepted` call is with its back end, which will finish it later. It is stored and shown as `running`."""

Event = (
    Literal["allow", "deny", "hold"]  # Policy's verdict.
    | Literal["release", "go_stale", "reject", "expire"]  # The end of a hold.
    | Literal["succeeded", "failed", "unknown", "running"]  # The executor's report, or the lack of one.
    | Literal["put_back"]  # An approved call could not be handed over, so it waits again.
    | Literal["lose"]  # A backup was restored, so what became of a hold is not known.
    | Literal["confirm", "refute"]  # What was found out later.
)

NEXT: dict[tuple[State | None, Event], State] = {
    (None, "allow"): "running",
    (None, "deny"): "denied",
    (None, "hold"): "pending",
    ("pending", "release"): "running",
    ("pending", "go_stale"): "denied",
    ("pending", "reject"): "rejected",
    ("pending", "expire"): "expired",
    ("pending", "lose"): "unknown",
    ("running", "put_back"): "pending",
    ("running", "succeeded"): "succeeded",
    ("running", "failed"): "failed",
    ("running", "unknown"): "unknown",
    ("unknown", "confirm"): "succeeded",
    ("unknown", "refute"): "failed",
    ("running", "running"): "accepted",
    ("unknown", "running"): "accepted",
    ("accepted", "running"): "accepted",
    ("accepted", "confirm"): "succeeded",
    ("accepted", "refute"): "failed",
}
"""Only a call that is known not to have run can be `running` again, so none runs twice."""

_STANDINGS: dict[State | None, str] = {
    "denied": "was denied",
    "pending": "is still waiting for approval",
    "rejected": "was already rejected",
    "expired": "has expired",
    "running": "is already running",
    "accepted": "already ran, and its back end will finish it later",
    "succeeded": "already ran, and succeeded",
    "failed": "already ran, and failed",
    "unknown": "already ran, and its outcome is unknown",
    None: "does not exist",
}


class Conflict(RegogateError):
    """This can't happen as things stand. Nothing was changed."""


def advance(state: State | None, event: Event) -> Status:
    """Return the status after `event`, or raise `Conflict`."""
    if (state, event) not in NEXT:
        raise Conflict(f"The call {_STANDINGS[state]}.")
    following = NEXT[state, event]
    return "running" if following == "accepted" else following
