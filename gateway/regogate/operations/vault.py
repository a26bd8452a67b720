"""An administrator's work on the vault, on record."""

import asyncio
import time
from dataclasses import dataclass, field

from regogate.identity.directory import Forbidden, Operator
from regogate.identity.seen import OPERATOR
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.store import Store, Transaction
from regogate.privacy.vault import values
from regogate.privacy.vault.service import Vault
from regogate.privacy.vault.upkeep import Upkeep
from regogate.protocol.ids import new_id
from regogate.protocol.wire import JsonObject


@dataclass
class Custody:
    """Erases values and rotates the encryption key. The record comes first, so an interrupted run still shows."""

    upkeep: Upkeep
    vault: Vault
    store: Store
    audit: AuditLog
    _busy: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def forget(self, operator: Operator, text: str) -> JsonObject:
        """Erase a value within the operator's tenants."""
        operator.require("admin")
        spellings = {text, self.vault.scanner.read(text)}

        def write(transaction: Transaction) -> None:
            for tenant in operator.tenants or [None]:
                record = {"event": "value_forgotten", "id": new_id("act"), "operator": operator.id, "tenant": tenant}
                names = values.possible_names(transaction, self.upkeep.keyring, spellings, with_networks=False)
                values.mention(transaction, str(record["id"]), names)
                self.audit.append(transaction, time.time(), record)

        async with self._busy:
            await self.store.write(write)
            try:
                names, payloads = await self.upkeep.forget(text, operator.tenants)
            finally:
                self.vault.drop_caches()
        return {"values": len(names), "payloads": payloads}

    async def rotate(self, operator: Operator) -> JsonObject:
        """Move every tenant's data to a new encryption key."""
        operator.require("admin")
        if operator.tenants is not None:
            section = "identity.operators" if operator.id.startswith(OPERATOR) else f"operators.{operator.id}"
            raise Forbidden(f'The key serves every tenant, so this needs {section}.tenants to be ["*"].')
        record = {"event": "key_rotated", "id": new_id("act"), "operator": operator.id}

        def write(transaction: Transaction) -> None:
            if transaction.one("SELECT 1 FROM replicas LIMIT 1 OFFSET 1"):
                raise Forbidden("Other gateways would not have the new key. Stop all but one, without --workers.")
            self.audit.append(transaction, time.time(), record)

        async with self._busy:
            await self.store.write(write)
            rows = await self.upkeep.rotate()
        return {"key": self.upkeep.keyring.encryption[-1].id.hex(), "rows": rows}
