"""The values that the stages of a call hand to each other. None is changed once it is made."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from regogate.core import arrivals
from regogate.core.following import Follower
from regogate.core.hashes import Hashes
from regogate.identity.callers import Session
from regogate.ledger.calls import StoredCall
from regogate.ledger.holds import Hold
from regogate.protocol.calls import CallRequest, Reason
from regogate.protocol.grant import Grant
from regogate.protocol.ids import new_id
from regogate.protocol.paths import FoundPath
from regogate.protocol.permits import Context
from regogate.protocol.wire import JsonObject
from regogate.sessions.provenance.lessons import Event
from regogate.sessions.state import SessionState
from regogate.tools.arguments import Action
from regogate.tools.tool import Tool
from regogate.tools.values import JsonPath, Spelling, ValueEntry


class Asked(NamedTuple):
    """The parts of an `Action` that its policy input keeps."""

    arguments: JsonObject
    values: list[ValueEntry]
    defaults: list[JsonPath]
    as_sent: list[Spelling]


@dataclass(frozen=True, slots=True)
class Approved:
    """What a held call brings to its second pass."""

    definition: str
    identity: str | None
    asked: Asked
    objection: str | None
    """Why it must not run whatever policy says, such as that its principal is gone."""


class Local(NamedTuple):
    """What the caller of a local tool has said, in place of an executor."""

    context: Context
    paths: list[FoundPath] | None
    """None if it does not look at its disk."""
    tokens: Sequence[str] = ()
    """Those that its report passes on."""


@dataclass(frozen=True, slots=True)
class Call:
    """A request as it arrived."""

    session: Session
    request: CallRequest
    idempotency_key: str | None = None
    approved: Approved | None = None
    id: str = field(default_factory=lambda: new_id("call"))
    arrival: arrivals.Arrival = field(default_factory=arrivals.current)
    late_at: float = math.inf
    """By the monotonic clock: from when on its client may have given up waiting."""
    follower: Follower | None = None
    local: Local | None = None
    """If it asks for a permit, to run the tool itself."""

    @property
    def grant(self) -> Grant:
        """On whose behalf an executor is asked."""
        return Grant(self.id, self.session.tenant, self.session.principal.id, self.session.user_token)

    @property
    def is_late(self) -> bool:
        """Whether its client has waited for so long that it may have given up."""
        return time.monotonic() > self.late_at


class Prepared(NamedTuple):
    """A call with what was found out about it, in that order. One that is refused early lacks the later parts."""

    call: Call
    tool: Tool | None = None
    state: SessionState | None = None
    action: Action | None = None
    hashes: Hashes | None = None
    facts: JsonObject | None = None
    history: frozenset[Event] = frozenset()
    """The session's, as policy saw it."""
    policy_input: JsonObject | None = None


class Release(NamedTuple):
    """The hold that an approved call had, why it had it, and when it ended."""

    hold: Hold
    held_for: list[Reason]
    moment: float


@dataclass(frozen=True, slots=True)
class Permit:
    """Proof that an allow or a completed approval is on disk. A tool runs only with one, which the recorder makes."""

    prepared: Prepared
    action: Action
    stored: StoredCall
    counters: list[str]
    """Those on which it has reserved."""
    issued: float
    """Its grant dates from here, so a gateway that stalls can't act on it after others have given the call up."""
    released: Release | None = None
    """If an approval was spent on it."""

    @property
    def grant(self) -> Grant:
        """On whose behalf it runs."""
        return self.prepared.call.grant
