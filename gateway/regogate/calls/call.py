"""A call on its way through the gate."""

import secrets
import time
from dataclasses import dataclass, field

from regogate.catalog.arguments import Action
from regogate.identity.directory import Principal
from regogate.protocol.calls import CallRequest
from regogate.protocol.grant import Grant
from regogate.protocol.wire import JsonObject


def new_id(prefix: str) -> str:
    """Return an id that can't be guessed. It starts with the time, so that indexes grow at one end."""
    return f"{prefix}_{int(time.time() * 1000):011x}{secrets.token_hex(8)}"


@dataclass(slots=True)
class Call:
    """What is known so far. A call that is refused early has no action or policy input."""

    principal: Principal
    request: CallRequest
    id: str = field(default_factory=lambda: new_id("call"))
    action: Action | None = None
    policy_input: JsonObject | None = None

    @property
    def grant(self) -> Grant:
        """On whose behalf an executor is asked."""
        return Grant(self.id, self.principal.tenant, self.principal.id)


@dataclass(frozen=True, slots=True)
class Permit:
    """Proof that an allow is on disk. Only the ledger makes one, and a tool runs only with one."""

    grant: Grant
    action: Action
