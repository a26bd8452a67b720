"""A tool call as the agent sends it, and the answer it gets."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from regogate.protocol.errors import RegogateError
from regogate.protocol.wire import Json, Message, dumps

Status = Literal["denied", "pending", "rejected", "expired", "running", "succeeded", "failed", "unknown"]
UNFINISHED: frozenset[Status] = frozenset({"pending", "running"})
Code = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_.-]{0,63}$")]

_HEADLINES: dict[Status, str] = {
    "denied": "Denied. Nothing ran.",
    "pending": "Not done yet: a person must approve this call first. Do not send it again or split it up.",
    "rejected": "A person rejected this call. Nothing ran.",
    "expired": "Nobody approved this call in time. Nothing ran.",
    "running": "Not done yet.",
    "succeeded": "Done.",
    "failed": "Failed. Nothing changed.",
    "unknown": "It is not known whether this took effect.",
}
_REPLAYED = "This request repeats an earlier call, so it was not run again. The above is how that call stands."


class Reason(Message):
    """Why a call stands as it does. `code` is for programs, `message` for the model."""

    code: Code
    message: str


class CallRequest(Message):
    """The body of `POST /v1/calls`."""

    tool: str
    arguments: Json = Field(default_factory=dict)


class Answer(Message):
    """Where a call stands."""

    id: str
    status: Status
    reasons: list[Reason] = Field(default_factory=list)
    result: Json = None
    replayed: bool = Field(default=False, exclude_if=lambda replayed: not replayed)
    """The request was taken for a retry, and this is the earlier call."""
    hints: dict[str, str] = Field(default_factory=dict, exclude_if=lambda hints: not hints)
    """What little may be known about the addresses behind some tokens, such as `private IPv4 /24`."""

    @property
    def is_error(self) -> bool:
        """Whether a model should be told that the tool failed. An unfinished call has not."""
        return self.status not in ("succeeded", "pending", "running")

    def for_model(self) -> list[str]:
        """Return the answer as the text blocks of a tool result."""
        notes = [_REPLAYED] * self.replayed + [hints_for_model(self.hints)] * bool(self.hints)
        return [self._text(), *notes]

    def _text(self) -> str:
        if self.status == "succeeded" and self.result is not None:
            return self.result if isinstance(self.result, str) else dumps(self.result).decode()
        reasons = [f"- {reason.code}: {reason.message}" for reason in self.reasons]
        return "\n".join([_HEADLINES[self.status], *reasons, f"Call id: {self.id}"])


def hints_for_model(hints: dict[str, str]) -> str:
    """Return hints as a line of text."""
    return "About these tokens: " + "; ".join(f"{token} is {hint}" for token, hint in hints.items())


class Refusal(RegogateError):
    """Stops a call before it runs. `detail` is for the audit log; the agent never sees it."""

    def __init__(self, code: str, message: str, *, detail: str | None = None) -> None:
        super().__init__(message)
        self.reason = Reason(code=code, message=message)
        self.detail = detail
