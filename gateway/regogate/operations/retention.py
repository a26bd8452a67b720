"""Running retention at an administrator's request."""

from dataclasses import dataclass

from regogate.identity.callers import Forbidden, Operator
from regogate.ledger.retention.runner import Retention
from regogate.protocol.errors import Conflict
from regogate.protocol.wire import JsonObject


@dataclass(frozen=True)
class RetentionAdmin:
    """The config alone says what is old, so an operator can't make retention remove more."""

    retention: Retention

    async def run_for(self, operator: Operator) -> JsonObject:
        """Remove all that is due now, and return what was done."""
        operator.require("admin")
        if operator.tenants is not None:
            raise Forbidden('Retention serves every tenant, so this needs an admin whose tenants are ["*"].')
        if not self.retention.is_on:
            raise Conflict("Retention is off. Set retention.audit_days or retention.data_days, and restart.")
        return await self.retention.run(operator.id)
