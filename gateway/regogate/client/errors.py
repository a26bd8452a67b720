"""What the client raises. A refused call is not among them: that is an `Answer`."""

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
