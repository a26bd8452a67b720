"""An administrator's work on the vault, on record."""

import asyncio
import time
from dataclasses import dataclass, field

from regogate.identity.callers import Forbidden, Operator
from regogate.identity.known import OPERATOR
from regogate.ledger import replicas, tokens
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.store import Store, Transaction
from regogate.privacy.vault.maintenance import VaultMaintenance
from regogate.privacy.vault.service import Vault
from regogate.protocol.ids import new_id
from regogate.protocol.wire import JsonObject
from regogate.sessions.state import SessionStates


@dataclass
class VaultAdmin:
    """Erases values and rotates the encryption key. The record comes first, so an interrupted run still shows."""

    maintenance: VaultMaintenance
    vault: Vault
    states: SessionStates
    store: Store
    audit: AuditLog
    _busy: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def forget(self, operator: Operator, text: str) -> JsonObject:
        """Erase a value within the operator's tenants."""
        operator.require("admin")

        def write(transaction: Transaction) -> None:
            names = self.maintenance.possible_names(transaction, text)
            for tenant in operator.tenants or [None]:
                record = {"event": "value_forgotten", "id": new_id("act"), "operator": operator.id, "tenant": tenant}
                tokens.add_mentions(transaction, str(record["id"]), names)
                self.audit.append(transaction, time.time(), record)

        async with self._busy:
            await self.store.write(write)
            try:
                names, payloads = await self.maintenance.forget(text, operator.tenants)
            finally:
                self.states.clear()
                self.vault.forget_texts()
        return {"values": len(names), "payloads": payloads}

    async def rotate(self, operator: Operator) -> JsonObject:
        """Move every tenant's data to a new encryption key."""
        operator.require("admin")
        if operator.tenants is not None:
            section = "identity.operators" if operator.id.startswith(OPERATOR) else f"operators.{operator.id}"
            raise Forbidden(f'The key serves every tenant, so this needs {section}.tenants to be ["*"].')
        record = {"event": "key_rotated", "id": new_id("act"), "operator": operator.id}

        def write(transaction: Transaction) -> None:
            if replicas.are_several(transaction):
                raise Forbidden("Other gateways would not have the new key. Stop all but one, without --workers.")
            self.audit.append(transaction, time.time(), record)

        async with self._busy:
            await self.store.write(write)
            key, rows = await self.maintenance.rotate()
        return {"key": key, "rows": rows}
