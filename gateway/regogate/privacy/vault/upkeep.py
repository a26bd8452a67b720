"""Erasing a value, and moving everything to a new encryption key.

Both walk the encrypted tables a few rows at a time, so calls go on meanwhile. Both can be run
again after a crash.
"""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from regogate.ledger import payloads
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Row, Store, Transaction
from regogate.privacy.vault.eraser import Eraser
from regogate.privacy.vault.scanner import Scanner
from regogate.privacy.vault.values import texts_in
from regogate.protocol import wire
from regogate.tools.tokens import NAME_LENGTH

_BATCH = 100


@dataclass(frozen=True)
class _Table:
    """Selects `key, place, tenant, sealed`, and writes `sealed` back."""

    name: str
    key: str
    place: str
    before_first: object

    @property
    def _select(self) -> str:
        return f"SELECT {self.key}, {self.place}, tenant, sealed FROM {self.name}"  # noqa: S608

    async def batches(self, store: Store) -> AsyncIterator[list[Row]]:
        query = f"{self._select} WHERE {self.key} > ? ORDER BY 1 LIMIT ?"

        async def following(key: object) -> list[Row]:
            return await store.browse(lambda view: list(view.rows(query, key, _BATCH)))

        rows = await following(self.before_first)
        while rows:
            yield rows
            rows = await following(rows[-1][0])

    async def rewrite(self, store: Store, keyring: Keyring, changed: list[tuple[Row, bytes]]) -> list[Row]:
        """Store the changes. Rows that another gateway changed meanwhile are returned instead, as they are now."""
        statement = f"UPDATE {self.name} SET sealed = ? WHERE {self.key} = ? AND sealed = ?"  # noqa: S608

        def write(transaction: Transaction) -> list[Row]:
            keyring.check_before_sealing(transaction)
            overtaken: list[Row] = []
            for (key, place, _, old), data in changed:
                if not transaction.run(statement, keyring.seal(data, place), key, old):
                    overtaken += transaction.rows(f"{self._select} WHERE {self.key} = ?", key)
            return overtaken

        return await store.write(write) if changed else []


_VAULT = _Table("vault", "name", "name", "")
_PAYLOADS = _Table("payloads", "id", "subject || '/' || part", 0)


@dataclass
class Upkeep:
    """The operations that rewrite encrypted rows. Callers run one at a time."""

    store: Store
    keyring: Keyring
    scanner: Scanner
    secrets_folder: Path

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
                        found.append((row, wire.dumps(after)))
            return found

        # Another value that holds this one, such as a URL, goes as a whole.
        async for rows in _VAULT.batches(self.store):
            names |= {row[0][:NAME_LENGTH] for row, _ in await asyncio.to_thread(holders, rows, False)}
        await self.store.write(lambda transaction: _delete(transaction, [*names]))
        async for rows in _PAYLOADS.batches(self.store):
            while rows:
                changed = await asyncio.to_thread(holders, rows, True)
                rows = await _PAYLOADS.rewrite(self.store, self.keyring, changed)
                rewritten += len(changed) - len(rows)
        await self.store.scrub()
        return [*names], rewritten

    async def rotate(self) -> int:
        """Seal everything under a new key, drop the old ones, and return how many rows that was."""
        # The new key is on disk before anything is sealed with it. Sealing happens only inside
        # transactions, so after the next one nothing more is sealed with an old key.
        self.keyring.add_encryption_key(self.secrets_folder)
        await self.store.write(self.keyring.claim)
        total = 0
        for table in (_VAULT, _PAYLOADS):
            async for rows in table.batches(self.store):
                stale = [
                    (row, self.keyring.unseal(row[3], row[1])) for row in rows if not self.keyring.is_current(row[3])
                ]
                await table.rewrite(self.store, self.keyring, stale)
                total += len(stale)
        await self.store.scrub()
        self.keyring.drop_old_encryption_keys(self.secrets_folder)
        return total


def _delete(transaction: Transaction, names: list[str]) -> None:
    for table, name in product(("vault", "issued", "surroundings"), names):
        transaction.run(f"DELETE FROM {table} WHERE name BETWEEN ? AND ?", name, f"{name}~")  # noqa: S608 - with its spellings
