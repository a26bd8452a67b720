"""What the client raises. A refused call of a gateway tool is not among them: that is an `Answer`."""

from typing import Any

from regogate.protocol.calls import Answer
from regogate.protocol.errors import RegogateError


class ClientError(RegogateError):
    """The client has no answer to give."""


class RequestRefused(ClientError):
    """The gateway turned the request away, so it started nothing."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(status, code, message)
        self.status, self.code, self.message = status, code, message

    def __str__(self) -> str:
        return f"The gateway refused the request ({self.status} {self.code}): {self.message}"


class NoAnswer(ClientError):
    """The gateway was out of reach, or its reply was lost or unreadable."""

    may_have_run = False
    """Whether the call may have reached the gateway."""
    idempotency_key: str | None = None
    """Sending the call again under this key can't run it twice."""
    call_id: str | None = None
    """The call that was being waited for, if any."""


class ToolError(ClientError):
    """A local tool has no result to give. The message is fit for a model: it has tokens, and no real values."""

    def __init__(
        self, message: str, answer: Answer | None = None, ran: bool = False, original: Exception | None = None
    ) -> None:
        Exception.__init__(self, message)  # Not `super`: a subclass may add a framework's error as a base.
        self.message = message
        self.answer = answer
        """What the gateway said, if it said anything."""
        self.ran = ran
        """Whether the function was called this time."""
        self.original = original
        """What the function or the client raised, with real values. It is kept out of tracebacks."""

    def __reduce__(self) -> tuple[Any, ...]:
        return ToolError, (self.message, self.answer, self.ran)
