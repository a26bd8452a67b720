"""The question that OPA is asked, and the only shape of answer that counts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field, field_validator

from regogate.identity.directory import Session
from regogate.privacy import restoring
from regogate.protocol.calls import Reason, Refusal
from regogate.protocol.wire import JsonObject, Message
from regogate.tools.arguments import Action
from regogate.tools.catalog import Tool

Effect = Literal["allow", "deny", "hold"]

NO_RULE = Reason(code="no_rule", message="No policy rule allows this call. Do not retry it; tell the user.")
NOT_FOUND = Reason(code="not_found", message="No such object was found. Check the identifier.")
IRREVERSIBLE = Reason(code="irreversible", message="This action can't be undone, so a person must approve it.")
HELD = Reason(code="held", message="Policy asks for a person's approval.")
NO_SUCH_OBJECT = "the back end has no such object"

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


class Requirement(Message):
    """Who must approve a held call, and how soon."""

    role: Annotated[str, Field(min_length=1)] = "approver"
    quorum: Annotated[int, Field(ge=1)] = 1
    ttl_seconds: _Seconds = 3600


class Decision(Message):
    """`data.regogate.decision`. A field that we don't know might be a condition, so it is an error."""

    effect: Effect
    reasons: list[Reason] = Field(default_factory=list)
    limits: list[Limit] = Field(default_factory=list, max_length=100)
    approvals: list[Requirement] = Field(default_factory=list)
    release: list[str] = Field(default_factory=list)
    """The tokens from other executors that this call's executor may receive."""

    @field_validator("limits")
    @classmethod
    def _one_amount_for_each_counter(cls, limits: list[Limit]) -> list[Limit]:
        amounts: dict[tuple[object, ...], int] = {}
        for each in limits:
            if amounts.setdefault((repr(each.key), each.window_seconds, each.is_global), each.amount) != each.amount:
                raise ValueError("two limits share a key and a window, but count different amounts")
        return limits


@dataclass(frozen=True, slots=True)
class Verdict:
    """What the gateway will do with a call."""

    effect: Effect
    reasons: list[Reason]
    revision: str | None = None
    detail: str | None = None
    limits: list[Limit] = field(default_factory=list)
    approvals: list[Requirement] = field(default_factory=list)

    @classmethod
    def refused(cls, refusal: Refusal) -> "Verdict":
        """Return the denial of a call that got no decision."""
        return cls("deny", [refusal.reason], detail=refusal.detail)


def also_held(
    effect: Effect, reasons: list[Reason], asked: list[Requirement], because: Reason
) -> tuple[list[Reason], list[Requirement]]:
    """Add one of the gateway's own holds to policy's, so that tripping one more rule gets no weaker approver."""
    if effect == "allow":
        return [because], asked or [Requirement()]
    if not asked or any(each.role == Requirement().role for each in asked):
        return reasons, asked
    return [*reasons, because], [*asked, Requirement(ttl_seconds=max(each.ttl_seconds for each in asked))]


def _token_holds(values: Sequence[JsonObject], released: list[str]) -> list[Reason]:
    """Return the gateway's own objections to restoring tokens. Policy can lift only the one about other executors."""
    lifted = {(restoring.FROM_ELSEWHERE.code, token) for token in released}
    codes = {each["hold"] for each in values if "hold" in each and (each["hold"], each["token"]) not in lifted}
    return [reason for reason in restoring.HOLDS if reason.code in codes]


def policy_input(session: Session, action: Action, facts: JsonObject, history: JsonObject, now: float) -> JsonObject:
    """Return `input`. A fact whose object does not exist is left out."""
    principal, tool = session.principal, action.tool
    found = {name: fact for name, fact in facts.items() if fact is not None}
    return {
        "principal": {"id": principal.id, "tenant": principal.tenant, "permissions": sorted(principal.permissions)},
        "tool": described(tool),
        "call": {tool.service: {tool.operation: {"arguments": action.arguments, "facts": found}}},
        "values": action.values,
        "session": {"id": session.id, "opened_by": session.opened_by, "standing": not session.opened_by, **history},
        "now": int(now * 1000) * 1_000_000,
    } | {name: part for name, part in {"defaults": action.defaults, "as_sent": action.as_sent}.items() if part}


def described(tool: Tool) -> JsonObject:
    """Return `input.tool`."""
    names = {"name": tool.name, "executor": tool.executor, "service": tool.service, "operation": tool.operation}
    return names | {"effect": tool.definition.effect, "permission": tool.definition.permission}


def verdict(
    decision: Decision, revision: str | None, tool_effect: str, values: Sequence[JsonObject], *, missing: bool
) -> Verdict:
    """Apply the rules that hold whatever the bundle says. `missing` says that a fact's object does not exist."""
    # A missing object is judged like any other and only then refused, so that nothing,
    # not even an outage of OPA, tells it apart from another tenant's.
    if missing or any(reason.code == NOT_FOUND.code for reason in decision.reasons):
        detail = NO_SUCH_OBJECT if missing else "the object exists; policy hides it"
        return Verdict("deny", [NOT_FOUND], revision, detail)
    effect, reasons, approvals = decision.effect, decision.reasons, decision.approvals
    if effect != "deny" and tool_effect == "irreversible":
        effect, (reasons, approvals) = "hold", also_held(effect, reasons, approvals, IRREVERSIBLE)
    for because in _token_holds(values, decision.release) if effect != "deny" else ():
        effect, (reasons, approvals) = "hold", also_held(effect, reasons, approvals, because)
        reasons = list(dict.fromkeys([*reasons, because]))  # Whoever approves must know what leaves with the call.
    fallback = {"allow": [], "deny": [NO_RULE], "hold": [HELD]}[effect]
    return Verdict(effect, reasons or fallback, revision, None, decision.limits, approvals)
