"""What the gateway asks of an executor, and the executor's report."""

from typing import Literal, Self

from pydantic import Field, model_validator

from regogate.protocol.calls import Reason
from regogate.protocol.wire import Json, JsonObject, Message

NO_EFFECT = "no_effect"
"""The only reason with which reconciling turns `unknown` into `failed`."""


class Order(Message):
    """The body of `POST /v1/run`, `/v1/facts` and `/v1/reconcile`."""

    service: str
    operation: str
    definition: str
    """Digest of the pinned definition that the call was judged by."""
    arguments: JsonObject
    max_result_bytes: int
    age_seconds: float = 0
    """For reconciling: how long ago the call was dispatched."""


class Outcome(Message):
    """`failed` promises that nothing changed. Where that isn't certain, the status is `unknown`."""

    status: Literal["succeeded", "failed", "unknown"]
    reasons: list[Reason] = Field(default_factory=list)
    result: Json = None

    @model_validator(mode="after")
    def _trouble_has_a_reason(self) -> Self:
        if self.status != "succeeded" and not self.reasons:
            raise ValueError("an outcome other than success needs a reason")
        return self

    @classmethod
    def because(cls, status: Literal["succeeded", "failed", "unknown"], code: str, message: str) -> "Outcome":
        """Return an outcome with one reason and no result."""
        return cls(status=status, reasons=[Reason(code=code, message=message)])
