"""A tool call as the agent sends it, and the answer it gets."""

from operator import not_
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from regogate.protocol import blocks
from regogate.protocol.errors import RegogateError
from regogate.protocol.wire import Json, JsonObject, Message, dumps

Status = Literal["denied", "pending", "rejected", "expired", "running", "succeeded", "failed", "unknown"]
RECENT_SECONDS = 300
"""How long after a call has ended an identical request may still be taken for its retry."""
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


class Reason(Message):
    """Why a call stands as it does. `code` is for programs, `message` for the model."""

    code: Code
    message: str


MAY_HAVE_CHANGED = Reason(
    code="may_have_changed",
    message="The tool reported this error itself, and may have done part of its work first. You may try again.",
)
STILL_RUNNING = Reason(code="still_running", message="The call is still running. Do not send it again.")
ACCEPTED = Reason(
    code="accepted",
    message="The back end has accepted this and will finish it later, which can take days. "
    "Do not send it again or wait for it. Tell the user that it is under way, and not yet done.",
)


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
    content: list[JsonObject] | None = Field(default=None, exclude_if=lambda content: content is None)
    """A wrapped tool's own MCP content blocks, with their text as it came."""
    replayed: bool = Field(default=False, exclude_if=not_)
    """The request was taken for a retry, and this is the earlier call."""
    hints: dict[str, str] = Field(default_factory=dict, exclude_if=not_)
    """What little may be known about the addresses behind some tokens, such as `private IPv4 /24`."""
    guidance: str = Field(default="", exclude_if=not_)
    """For a model: that this request ran nothing, or how to go on."""

    @property
    def is_error(self) -> bool:
        """Whether a model should be told that the tool failed. An unfinished call has not."""
        return self.status not in ("succeeded", "pending", "running")

    @property
    def is_accepted(self) -> bool:
        """Whether the back end has taken the call and will finish it later, so that it is not worth waiting for."""
        return self.status == "running" and any(reason.code == ACCEPTED.code for reason in self.reasons)

    def for_model(self) -> list[str]:
        """Return the answer as the text blocks of a tool result."""
        return [blocks.in_words(block) for block in self.as_blocks()] or [_HEADLINES[self.status]]

    def as_blocks(self) -> list[JsonObject]:
        """Return the answer as MCP content. A tool's own blocks get no addition that a model could do without."""
        if self.status in UNFINISHED:
            so_far = "" if self.result is None else f"So far: {dumps(self.result).decode()}"
            return [blocks.text_block("\n".join(filter(None, [self._standing(self.reasons), so_far, self.guidance])))]
        first = [blocks.text_block(self.guidance)] * bool(self.guidance)
        if self.content is None:
            texts = [self._text(), *[hints_for_model(self.hints)] * bool(self.hints)]
            return [*first, *map(blocks.text_block, texts)]
        # The first reason of an error repeats its blocks.
        last = [blocks.text_block(self._standing(self.reasons[1:]))] * bool(self.reasons[1:])
        return [*first, *self.content, *last]

    def _text(self) -> str:
        if self.status == "succeeded" and self.result is not None:
            return self.result if isinstance(self.result, str) else dumps(self.result).decode()
        return self._standing(self.reasons)

    def _standing(self, reasons: list[Reason]) -> str:
        headline = "Failed." if may_have_changed(reasons) else _HEADLINES[self.status]
        return "\n".join([headline, *(f"- {each.code}: {each.message}" for each in reasons), f"Call id: {self.id}"])


def may_have_changed(reasons: list[Reason]) -> bool:
    """Whether a `failed` call with these reasons may have had an effect all the same."""
    return any(reason.code == MAY_HAVE_CHANGED.code for reason in reasons)


def hints_for_model(hints: dict[str, str]) -> str:
    """Return hints as a line of text."""
    return "About these tokens: " + "; ".join(f"{token} is {hint}" for token, hint in hints.items())


class Refusal(RegogateError):
    """Stops a call before it runs. `detail` is for the audit log; the agent never sees it."""

    def __init__(self, code: str, message: str, *, detail: str | None = None) -> None:
        super().__init__(message)
        self.reason = Reason(code=code, message=message)
        self.detail = detail
