"""The bodies and query strings that only a route reads. The published OpenAPI documents are made from them."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from regogate.protocol.wire import Message

MAX_WAIT_SECONDS = 60
Note = Annotated[str | None, Field(max_length=2000)]


class _Query(BaseModel):
    model_config = ConfigDict(extra="forbid")


class CallQuery(_Query):
    """How many seconds to wait for a call to finish."""

    wait: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0


class ToolsQuery(_Query):
    """Whose form of tool definition to answer in."""

    format: Literal["anthropic", "openai", "gemini", "mcp"] = "mcp"


class CallsQuery(_Query):
    """Which calls to list."""

    status: Literal["unknown", "running"] = "unknown"


class Text(Message):
    """A text to reveal, or a revealed one."""

    text: str


def _distinctive(value: str) -> str:
    if sum(map(str.isalnum, value)) < 3:
        raise ValueError("must have three or more letters or digits")
    return value.strip()


class Erasure(Message):
    """A real value to erase."""

    value: Annotated[str, Field(max_length=65_536), AfterValidator(_distinctive)]


class Vote(Message):
    """A decision on the held call that was shown with this digest."""

    digest: str
    note: Note = None


class Settlement(Message):
    """What a person found out about an `unknown` call."""

    status: Literal["succeeded", "failed"]
    note: Note = None


class Scope(Message):
    """The writes that a freeze stops. With neither field, all those of the operator's tenants."""

    principal: Annotated[str, Field(min_length=1)] | None = None
    tool: Annotated[str, Field(min_length=1)] | None = None


class Freezing(Scope):
    """The writes to stop, and why."""

    note: Note = None
