"""A call on its way through the gate."""

import time
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import NamedTuple

from regogate.core import arrivals
from regogate.core.holds import Hold
from regogate.identity.directory import Principal, Session
from regogate.ledger.keyring import Keyring
from regogate.protocol import wire
from regogate.protocol.calls import CallRequest, Reason
from regogate.protocol.grant import Grant
from regogate.protocol.ids import new_id
from regogate.protocol.wire import JsonObject
from regogate.sessions.provenance.lessons import Event
from regogate.tools.arguments import Action
from regogate.tools.catalog import Tool


class Asked(NamedTuple):
    """The parts of an `Action` that its policy input keeps."""

    arguments: JsonObject
    values: list[JsonObject]
    defaults: list[list[str | int]]
    as_sent: list[JsonObject]


class Identities(NamedTuple):
    """Keyed hashes of who asks for what. Most calls have one value for all three."""

    judged: str
    """Of the arguments as policy sees them. An approval binds to it."""
    loose: str
    """Without the optional nulls, and so the same for all that could be a model's retry."""
    strict: str
    """What tells calls apart where running one too many costs little: those that their back end can tell apart."""


@dataclass(frozen=True, slots=True)
class Approved:
    """What a held call brings to its second pass."""

    definition: str
    asked: Asked
    objection: str | None
    """Why it must not run whatever policy says, such as that its principal is gone."""


@dataclass(slots=True)
class Call:
    """What is known so far. A call that is refused early lacks the later parts."""

    session: Session
    request: CallRequest
    idempotency_key: str | None = None
    approved: Approved | None = None
    id: str = field(default_factory=lambda: new_id("call"))
    arrived: float = field(default_factory=time.monotonic)
    arrival: arrivals.Arrival = field(default_factory=arrivals.current)
    """By the clock that gateways share."""
    tool: Tool | None = None
    action: Action | None = None
    alias: str | None = None
    """A keyed hash of the ids that were sent, if the action has the back end's own in their place."""
    facts: JsonObject = field(default_factory=dict)
    history: set[Event] = field(default_factory=set)
    """The session's, as policy saw it."""
    policy_input: JsonObject | None = None
    released: tuple[Hold, list[Reason]] | None = None
    """Once its approval is spent: the hold that it had, and why."""
    _identities: Identities | None = field(default=None, init=False)

    @property
    def principal(self) -> Principal:
        """The agent that made the call."""
        return self.session.principal

    @property
    def grant(self) -> Grant:
        """On whose behalf an executor is asked."""
        return Grant(self.id, self.principal.tenant, self.principal.id)

    def identities(self, keyring: Keyring) -> Identities | None:
        """Return what a retry of this call has in common with it."""
        if (action := self.action) and not self._identities:
            of = partial(identity_of, keyring, self.principal, action.tool.name)
            judged = loose = strict = of(action.arguments)
            if action.optional_nulls:
                loose = of(wire.edited(action.arguments, removed=action.optional_nulls))
            if action.defaults and action.tool.wraps:
                strict = of(wire.edited(action.arguments, removed=action.defaults))
            self._identities = Identities(judged, loose, loose if action.tool.is_costly else strict)
        return self._identities

    def relabelled(self, keyring: Keyring) -> list[str]:
        """Return the identities of the calls that differ from this one only in incidental arguments."""
        if not (action := self.action) or not (choices := action.tool.incidental):
            return []
        rest = wire.edited(action.arguments, removed=action.optional_nulls)
        rest = {name: value for name, value in rest.items() if name not in choices}
        labels = (
            {name: value for name, value in zip(choices, chosen, strict=True) if value is not None}
            for chosen in product(*choices.values())
        )
        return [identity_of(keyring, self.principal, action.tool.name, rest | each) for each in labels]

    def resource(self, keyring: Keyring) -> str | None:
        """Return a keyed hash of what the call changes, if its tool names that."""
        return resource_of(keyring, self.action.tool, self.action.arguments) if self.action else None

    def digest(self, keyring: Keyring) -> str | None:
        """Return what an approval binds to: the action, the tool's definition, and its material facts."""
        if not (action := self.action) or not (ids := self.identities(keyring)):
            return None
        bound = [ids.judged, action.tool.definition.digest, action.tool.material(self.facts)]
        return keyring.digest("approval", wire.canonical(bound)).hex()


def identity_of(keyring: Keyring, principal: Principal, tool: str, arguments: JsonObject) -> str:
    """Return a keyed hash of who asks for what. It leaves the definition out, so a new pin hides no retry."""
    return keyring.digest("action", wire.canonical([principal.tenant, principal.id, tool, arguments]))[:16].hex()


def resource_of(keyring: Keyring, tool: Tool, arguments: JsonObject) -> str | None:
    """Return a keyed hash of what a call with these arguments changes, if its tool names that."""
    if not tool.resource:
        return None
    named = [tool.executor, [arguments.get(name) for name in tool.resource]]
    return keyring.digest("resource", wire.canonical(named))[:16].hex()


@dataclass(frozen=True, slots=True)
class Permit:
    """Proof that an allow or a completed approval is on disk. A tool runs only with one, which the ledger makes."""

    session: Session
    grant: Grant
    action: Action
    facts: JsonObject
    history: set[Event] = field(default_factory=set)
    issued: float | None = None
    """Its grant dates from here, so a gateway that stalls can't act on it after others have given the call up."""
