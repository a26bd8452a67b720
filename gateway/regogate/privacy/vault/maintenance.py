"""Erasing a value, and moving everything to a new encryption key.

Both walk the encrypted tables a few rows at a time, so calls go on meanwhile. Both can be run
again after a crash.
"""

import asyncio
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from regogate.ledger import allowlist, payloads, sealed, tokens
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Row, Store, Transaction
from regogate.privacy.vault import values
from regogate.privacy.vault.eraser import Eraser
from regogate.privacy.vault.scanner import Scanner
from regogate.privacy.vault.values import texts_in
from regogate.protocol import wire
from regogate.tools.token_syntax import NAME_LENGTH


@dataclass
class VaultMaintenance:
    """The operations that rewrite encrypted rows. Callers run one at a time."""

    store: Store
    keyring: Keyring
    audit: AuditLog
    scanner: Scanner
    secrets_folder: Path

    def possible_names(self, view: Transaction, text: str) -> list[str]:
        """Return the names that a value could have in the vault."""
        return values.possible_names(view, self.keyring, {text, self.scanner.read(text)}, with_networks=False)

    async def forget(self, text: str, tenants: frozenset[str] | None) -> tuple[list[str], int]:
        """Erase a value, and return the names that left the vault and the number of payloads changed."""
        eraser, names, rewritten = Eraser(self.scanner, text), set[str](), 0

        def holders(rows: list[Row], is_json: bool) -> list[tuple[Row, bytes]]:
            found = []
            for row in rows:
                if tenants is None or row[2] in tenants:
                    data = self.keyring.unseal(row[3], row[1])
                    before = payloads.parse(data) if is_json else texts_in(row[0], data)
                    if (after := eraser.erase(before)) != before:
                        if row[1].endswith("input"):  # A parser may have split the value into words.
                            after = {name: part for name, part in after.items() if name not in ("shell", "sql")}
                        found.append((row, wire.dumps(after)))
            return found

        # Another value that holds this one, such as a URL, goes as a whole.
        async for rows in sealed.VAULT.batches(self.store):
            names |= {row[0][:NAME_LENGTH] for row, _ in await asyncio.to_thread(holders, rows, False)}
        await self.store.write(lambda transaction: tokens.erase(transaction, names))
        async for rows in sealed.PAYLOADS.batches(self.store):
            while rows:
                changed = await asyncio.to_thread(holders, rows, True)
                rows = await sealed.PAYLOADS.rewrite(self.store, self.keyring, changed)
                rewritten += len(changed) - len(rows)
        # After the payloads, since a held call that is still whole could make another.
        async for rows in sealed.ALLOWLIST.batches(self.store):
            if ids := [row[0] for row, _ in await asyncio.to_thread(holders, rows, True)]:
                await self.store.write(partial(self._end_entries, ids))
        await self.store.scrub()
        return [*names], rewritten

    def _end_entries(self, ids: list[str], transaction: Transaction) -> None:
        allowlist.end(
            transaction, self.audit, time.time(), allowlist.with_ids(transaction, ids), "its value was erased"
        )

    async def rotate(self) -> tuple[str, int]:
        """Seal everything under a new key, drop the old ones, and return its id and how many rows that was."""
        # The new key is on disk before anything is sealed with it. Sealing happens only inside
        # transactions, so after the next one nothing more is sealed with an old key.
        self.keyring.add_encryption_key(self.secrets_folder)
        await self.store.write(self.keyring.claim)
        total = 0
        for table in (sealed.VAULT, sealed.PAYLOADS, sealed.ALLOWLIST):
            async for rows in table.batches(self.store):
                stale = [
                    (row, self.keyring.unseal(row[3], row[1])) for row in rows if not self.keyring.is_current(row[3])
                ]
                await table.rewrite(self.store, self.keyring, stale)
                total += len(stale)
        await self.store.scrub()
        self.keyring.drop_old_encryption_keys(self.secrets_folder)
        return self.keyring.current_id, total
