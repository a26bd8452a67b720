"""A call on its way through the gate."""

from dataclasses import dataclass, field

from regogate.catalog.arguments import Action
from regogate.catalog.tools import Tool
from regogate.identity.directory import Principal, Session
from regogate.protocol.calls import CallRequest
from regogate.protocol.grant import Grant
from regogate.protocol.ids import new_id
from regogate.protocol.wire import JsonObject


@dataclass(slots=True)
class Call:
    """What is known so far. A call that is refused early lacks the later parts."""

    session: Session
    request: CallRequest
    id: str = field(default_factory=lambda: new_id("call"))
    tool: Tool | None = None
    action: Action | None = None
    facts: JsonObject = field(default_factory=dict)
    policy_input: JsonObject | None = None

    @property
    def principal(self) -> Principal:
        """The agent that made the call."""
        return self.session.principal

    @property
    def grant(self) -> Grant:
        """On whose behalf an executor is asked."""
        return Grant(self.id, self.principal.tenant, self.principal.id)


@dataclass(frozen=True, slots=True)
class Permit:
    """Proof that an allow is on disk. Only the ledger makes one, and a tool runs only with one."""

    session: Session
    grant: Grant
    action: Action
    facts: JsonObject
