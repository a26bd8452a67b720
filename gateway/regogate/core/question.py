"""The question that OPA is asked, and the only shape of answer that counts."""

from typing import Annotated, Literal, Protocol, Self

from pydantic import Field, field_validator, model_validator

from regogate.identity.callers import Session
from regogate.ledger.counters import Claim
from regogate.ledger.keyring import Keyring
from regogate.protocol import wire
from regogate.protocol.calls import Reason
from regogate.protocol.wire import JsonObject, Message
from regogate.tools.arguments import Action
from regogate.tools.tool import Tool

Effect = Literal["allow", "deny", "hold"]
FAILURES = frozenset({"policy_unreachable", "policy_undefined", "policy_not_accepted", "policy_error"})
"""The reason codes that mean that OPA gave no decision."""

_Amount = Annotated[int, Field(ge=0, le=10**15)]
_Seconds = Annotated[int, Field(gt=0, le=10 * 366 * 86400)]


class Limit(Message):
    """A sum over a sliding window, to which this call would add `amount`."""

    key: Annotated[str, Field(min_length=1)] | Annotated[list[str | int], Field(min_length=1)]
    amount: _Amount
    max: _Amount
    window_seconds: _Seconds
    on_exceed: Literal["deny", "hold"] = "deny"
    is_global: bool = Field(default=False, alias="global")

    @property
    def name(self) -> str:
        """The key as one text. It can hold real values."""
        return self.key if isinstance(self.key, str) else " ".join(map(str, self.key))

    def counter(self, keyring: Keyring, tenant: str) -> str:
        """Return the id of the counter that it watches for a tenant's call."""
        named = [None if self.is_global else tenant, self.key, self.window_seconds]
        return keyring.digest("limit", wire.canonical(named))[:16].hex()

    def claim(self, counter: str, tenant: str | None, label: str) -> Claim:
        """Return what it asks of that counter. `label` is its key with tokens."""
        owner = None if self.is_global else tenant
        return Claim(counter, owner, label, self.amount, self.max, self.window_seconds, self.on_exceed)


class Requirement(Message):
    """Who must approve a held call, and how soon."""

    role: Annotated[str, Field(min_length=1)] = "approver"
    quorum: Annotated[int, Field(ge=1)] = 1
    ttl_seconds: _Seconds = 3600


class Observed(Message):
    """The agents and the packages of which policy's denials, holds and limits are recorded, and not enforced."""

    principals: list[str] = Field(default_factory=list)
    packages: list[str] = Field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.principals or self.packages)


class Decision(Message):
    """`data.regogate.decision`. A field that we don't know might be a condition, so it is an error."""

    effect: Effect
    reasons: list[Reason] = Field(default_factory=list)
    limits: list[Limit] = Field(default_factory=list, max_length=100)
    approvals: list[Requirement] = Field(default_factory=list)
    release: list[str] = Field(default_factory=list)
    """The tokens from other executors that this call's executor may receive."""
    rules: dict[Effect, list[str]] = Field(default_factory=dict)
    """Those behind the effect, each as `package/name`, by their set."""
    observed: Observed | None = None
    """What was left out of this decision."""
    would: "Decision | None" = None
    """The decision with nothing left out."""

    @model_validator(mode="after")
    def _says_what_would_have_happened(self) -> Self:
        if bool(self.observed) != bool(self.would) or (self.would and self.would.would):
            raise ValueError("`observed` and `would` go together, and only at the top")
        return self

    @field_validator("limits")
    @classmethod
    def _one_amount_for_each_counter(cls, limits: list[Limit]) -> list[Limit]:
        amounts: dict[tuple[object, ...], int] = {}
        for each in limits:
            if amounts.setdefault((repr(each.key), each.window_seconds, each.is_global), each.amount) != each.amount:
                raise ValueError("two limits share a key and a window, but count different amounts")
        return limits


class PolicyServer(Protocol):
    """OPA, as the gate sees it."""

    async def decide(self, question: JsonObject) -> tuple[Decision, str | None]:
        """Return the decision and the revision of the policy that made it, or raise `Refusal`."""


def policy_input(session: Session, action: Action, facts: JsonObject, history: JsonObject, now: float) -> JsonObject:
    """Return `input`. A fact whose object does not exist is left out."""
    principal, tool = session.principal, action.tool
    found = {name: fact for name, fact in facts.items() if fact is not None}
    paths = [each.model_dump() for each in action.paths.found] if action.paths else []
    if_any: JsonObject = {"defaults": action.defaults, "as_sent": action.as_sent, "paths": paths}
    if_any |= {"shell": [*action.syntax.shell], "sql": [*action.syntax.sql]}
    if_any["local"] = action.context and action.context.model_dump()
    return {
        "principal": {"id": principal.id, "tenant": principal.tenant, "permissions": sorted(principal.permissions)},
        "tool": described(tool),
        "call": {tool.service: {tool.operation: {"arguments": action.arguments, "facts": found}}},
        # Apart, since rules that were written for the roles that people give would misjudge these.
        "values": [each for each in action.values if not each.get("implied")],
        "implied": [each for each in action.values if each.get("implied")],
        "session": {"id": session.id, "opened_by": session.opened_by, "standing": not session.opened_by}
        | {"budgets": dict(session.budgets), **history},
        "now": int(now * 1000) * 1_000_000,
    } | {name: part for name, part in if_any.items() if part}


def described(tool: Tool) -> JsonObject:
    """Return `input.tool`."""
    names = {"name": tool.name, "executor": tool.executor, "service": tool.service, "operation": tool.operation}
    where: JsonObject = {"local": True} if tool.is_local else {}
    return names | {"effect": tool.definition.effect, "permission": tool.definition.permission} | where
