"""The shapes of the replies that the gateway builds as plain JSON. test_schemas.py holds them to real ones."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from regogate.operations import approvals
from regogate.protocol import calls, manifest, paths, permits
from regogate.protocol.calls import Reason, Status

Object = dict[str, Any]


def list_of(name, item):
    return create_model(name.title(), **{name: list[item]})


class Answer(calls.Answer):
    """Where a call stands. `replayed` marks the earlier call of a retry, and `hints` describe some tokens."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)


class Ruling(Answer, approvals.Ruling):
    """Where a call stands after an approval. `from_now_on` says what was kept, if an approver asked for that."""


class Error(BaseModel):
    """The request was turned away, and became no call."""

    error: Reason


class Permit(permits.PermitAnswer):
    """Where a local call stands. Only `permitted` lets the tool run, with `arguments`, and only one answer says so."""

    model_config = Answer.model_config


class PathsNeeded(Error):
    query: paths.PathQuery


class Tokenized(BaseModel):
    text: str
    hints: dict[str, str]


Tools = list_of("tools", Object)


class Health(BaseModel):
    status: Literal["ok"]


class Readiness(BaseModel):
    status: Literal["ready", "not_ready"]
    policy: bool
    store: bool


class ResourceMetadata(BaseModel):
    """See RFC 9728."""

    resource: str
    authorization_servers: list[str]
    bearer_methods_supported: list[str]
    scopes_supported: list[str] = Field(default_factory=list)


class RpcRequest(BaseModel):
    """One JSON-RPC message. MCP defines the methods."""

    jsonrpc: Literal["2.0"]
    method: str
    id: str | int = None
    params: Object | None = None


class RpcReply(BaseModel):
    """Has either `result` or `error`."""

    jsonrpc: Literal["2.0"]
    id: str | int | None
    result: Object = None
    error: Object = None


class Record(BaseModel):
    """An audit record. Which other fields it has depends on its `event`; see docs/audit.md."""

    model_config = ConfigDict(extra="allow")

    v: int
    chain: str
    seq: int
    time: datetime
    event: str
    prev: str
    hash: str


class Records(BaseModel):
    """`next` is the `after` of the next page, if there is one."""

    records: list[Record]
    next: int | None


class Checkpoint(BaseModel):
    """An Ed25519 JWS that names the last record of every chain."""

    checkpoint: str


class Pruned(BaseModel):
    removed: dict[str, int]
    archives: list[str]
    held_back_by: str | None
    problem: str | None


class Origin(BaseModel):
    argument: str
    value: Any
    trusted: bool
    note: str


class Counter(BaseModel):
    key: str
    used: int
    max: int
    window_seconds: int
    on_exceed: Literal["deny", "hold"]


class Claim(Counter):
    """A limit to which the call would add `amount`."""

    amount: int


class Standing(Counter):
    """A global limit has no `tenant`."""

    tenant: str | None
    left: int


class Need(BaseModel):
    role: str
    quorum: int
    approved_by: list[str]


class Aim(BaseModel):
    """A destination, target or object. `within` has the names and values of the arguments that say where it is."""

    role: str
    argument: str | None
    value: Any
    within: list[list[Any]]


class Offer(BaseModel):
    """What approving from now on would keep, or why that is `barred`. `asked_by` has each approver's seconds."""

    values: list[Aim]
    barred: str | None
    asked_by: dict[str, int]


class Entry(Aim):
    """A value that was approved from now on. `paused` says why it does not count at the moment."""

    id: str
    tenant: str
    principal: str
    tool: str
    call: str
    approvers: list[str]
    created: datetime
    expires: datetime
    paused: str | None


class Allowlist(BaseModel):
    entries: list[Entry]


class Revoked(BaseModel):
    id: str
    revoked: Literal[True]


class Would(BaseModel):
    """The verdict that a held call would have got with nothing observed. `needs` has the people of each role."""

    verdict: Literal["allow", "hold", "deny"]
    reasons: list[Reason]
    rules: dict[str, list[str]]
    needs: dict[str, int]
    detail: str | None


class Local(BaseModel):
    """Where a tool runs that is in the agent's process. Once it is `approved`, it waits only for the agent."""

    hook: permits.Hook | None
    cwd: str | None
    approved: bool


class Approval(BaseModel):
    """A held call, with real values. `id` is the call's, and `barred` says why this operator can't approve it."""

    id: str
    digest: str
    tenant: str
    principal: str
    session: str
    opened_by: str | None
    request: str | None
    tool: str
    local: Local | None
    description: str
    effect: manifest.Effect
    arguments: Object
    defaults: list[str]
    facts: Object
    origins: list[Origin]
    reasons: list[Reason]
    would: Would | None
    limits: list[Claim]
    needs: list[Need]
    created: datetime
    expires: datetime
    frozen: bool
    barred: str | None
    from_now_on: Offer | None


class Call(BaseModel):
    id: str
    tenant: str
    principal: str
    tool: str
    status: Status
    reasons: list[Reason]
    created: datetime


class Freeze(BaseModel):
    """A null `tenant`, `principal` or `tool` stands for any."""

    tenant: str | None
    principal: str | None
    tool: str | None
    operator: str
    note: str
    created: datetime


class Session(BaseModel):
    """A standing session has no `opened_by`."""

    id: str
    tenant: str
    principal: str
    opened_by: str | None
    created: datetime
    expires: datetime


class Opened(BaseModel):
    """`key` is for the agent, and is shown only here. The texts are tokenized."""

    id: str
    key: str
    expires: datetime
    request: str
    attachments: list[str]
    hints: dict[str, str]


class Closed(BaseModel):
    id: str
    closed: Literal[True]


class Revealed(BaseModel):
    text: str


class Forgotten(BaseModel):
    """How many values were erased, and from how many payloads."""

    values: int
    payloads: int


class Rotated(BaseModel):
    """The new key's id, and how many rows were sealed again."""

    key: str
    rows: int


Approvals = list_of("approvals", Approval)
Calls = list_of("calls", Call)
Limits = list_of("limits", Standing)
Freezes = list_of("freezes", Freeze)
Sessions = list_of("sessions", Session)
