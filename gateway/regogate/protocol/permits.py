"""Asking leave for a tool that runs in the agent's own process, and reporting how it ended."""

from operator import not_
from typing import Annotated, Literal, get_args

from pydantic import Field, StringConstraints

from regogate.protocol.calls import Answer, Reason, Status
from regogate.protocol.errors import Conflict
from regogate.protocol.manifest import Effect
from regogate.protocol.paths import FoundPath, PathQuery, PathReport
from regogate.protocol.wire import Json, JsonObject, Message

LOCAL = "local"
"""Stands in the place of a local tool's executor and service."""
CALL, REVEAL, SPEAK_FOR_THE_USER = "local.call", "local.reveal", "sessions.user"
"""The permissions."""
Hook = Literal["claude-code", "codex", "gemini"]
HOOKS: tuple[Hook, ...] = get_args(Hook)
NAME = r"[A-Za-z0-9_][A-Za-z0-9_.:-]{0,127}"

_Absolute = Annotated[str, StringConstraints(pattern=r"^/[^\x00]*$", max_length=4096)]
_STARTS = tuple(f"{each}." for each in (LOCAL, *HOOKS))


def is_local(tool: str) -> bool:
    """Whether a full name is like `local.send_mail` or `codex.Bash`. No executor's tool has a dot in its name."""
    return tool.startswith(_STARTS)


def is_from_a_hook(tool: str) -> bool:
    """Whether a full name is that of a coding agent's tool."""
    return tool.partition(".")[0] in HOOKS and is_local(tool)


class Context(Message):
    """What the caller says about where the tool would run. Policy reads it as `input.local`."""

    hook: Hook | None = None
    """The coding agent, if a hook asks. Its arguments run as they are, so no token in them is restored."""
    cwd: _Absolute | None = None
    home: _Absolute | None = None
    project: _Absolute | None = None
    """The folder in which the agent was started."""
    own_files: Annotated[list[_Absolute], Field(max_length=100)] = Field(default_factory=list)
    """The files and folders that keep the agent governed, such as its key and its hooks' settings."""


class Definition(Message):
    """What a caller says its tool is. That counts for nothing until someone has pinned it."""

    description: Annotated[str, Field(max_length=10_000)] = ""
    effect: Effect = "write"
    arguments: JsonObject
    moves_money: bool = False


class PermitRequest(Message):
    """The body of `POST /v1/permits`."""

    tool: Annotated[str, StringConstraints(pattern=f"^{NAME}$")]
    arguments: Json = Field(default_factory=dict)
    context: Context = Context()
    paths: list[FoundPath] | None = None
    """Where the call's paths lead. A caller that can look starts with an empty list, and is told where to look."""
    definition: Definition | None = None

    @property
    def full_name(self) -> str:
        """The tool's name in records, freezes and settings."""
        return f"{self.context.hook or LOCAL}.{self.tool}"


class PathsNeeded(Conflict):
    """Nothing was judged, since the caller has yet to say where these paths lead."""

    def __init__(self, query: PathQuery) -> None:
        super().__init__("Resolve the paths in `query`, and send the request again with them as `paths`.")
        self.query = query


class PermitAnswer(Answer):
    """Where a local call stands. Only `permitted` lets the tool run, and only one answer ever says so."""

    status: Status | Literal["permitted"]  # type: ignore[assignment]
    arguments: JsonObject | None = None
    """What to run the tool with, with tokens restored."""
    paths: PathReport | None = Field(default=None, exclude_if=not_)
    """After a wait: where its paths led when people looked at it. It must not run if they now lead elsewhere."""


class Report(Message):
    """The body of `POST /v1/permits/{id}/outcome`."""

    status: Literal["succeeded", "failed", "unknown"]
    result: Json = None
    """What the tool returned, or its error."""
    ran: bool = True
    """With `failed`, false promises that nothing changed, which gives the call's share of its limits back."""
    paused: bool = False
    """With `failed`: it stopped to ask a person, and will run again. A write keeps its share, and is not `unknown`."""
    tokens: list[str] = Field(default_factory=list)
    """Those in `result` that the tool got from the gateway. They keep their meaning, and gain no origin."""


class SessionMessage(Message):
    """The body of `POST /v1/session/messages`: a text that the model is about to read, other than a result."""

    text: str
    origin: Literal["user", "untrusted"]
    """`user` says that the user typed it, which needs the permission `sessions.user`."""


PAUSED = Reason(code="tool_error", message="The tool stopped to ask a person, and will be called again.")
APPROVED = Reason(
    code="approved",
    message="It is approved. The tool runs in the agent's own process, once the agent has collected its permit.",
)
