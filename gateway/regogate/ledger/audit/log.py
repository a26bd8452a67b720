"""Appends to this gateway's chain, and signs it."""

import asyncio
import logging
import os
import time
from contextlib import suppress
from pathlib import Path

from regogate.config.audit import AuditConfig
from regogate.ledger.audit import checkpoints, stored
from regogate.ledger.audit.chain import ADOPTED, Head, link
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import BACKUP, Store, Transaction, Unavailable
from regogate.protocol.errors import SetupError
from regogate.protocol.wire import JsonObject

log = logging.getLogger(__name__)


class AuditLog:
    """The writer of one chain. Its head is kept in memory, so records deleted behind its back leave a gap."""

    def __init__(self, chain: str, store: Store, keyring: Keyring, config: AuditConfig) -> None:
        self._chain, self._store, self._keyring, self._config = chain, store, keyring, config
        self._keys = checkpoints.public_keys(keyring)
        self._head: Head | None = None
        self._turn = 0
        self._signed: Head | None = None

    def append(self, transaction: Transaction, now: float, fields: JsonObject) -> None:
        """Add a record. It is kept or lost together with the rest of the transaction."""
        line, self._head = link(self._chain, self._current(transaction), now, fields)
        # Read the head afresh after a failure: a commit that reported one may have landed all the same.
        transaction.on_rollback(self._forget_head)
        transaction.run("INSERT INTO audit (line) VALUES (?)", line)

    async def start(self) -> None:
        """Sign the log for the first time, first putting on record which part of it nobody had signed for."""

        def write(transaction: Transaction) -> None:
            head, signed = self._current(transaction), Head()
            with suppress(ValueError):
                line = (stored.latest_checkpoint(transaction) or "").encode()
                signed = checkpoints.read(line, self._keys).chains.get(self._chain, signed)
            query = "SELECT hash FROM audit WHERE chain = ? AND seq = ?"
            pruned = stored.start(transaction, self._keys).get(self._chain, Head())
            if signed not in (Head(), pruned) and transaction.one(query, self._chain, signed.seq) != (signed.hash,):
                log.error("THE AUDIT LOG DOES NOT MATCH ITS LAST CHECKPOINT; run `regogate audit verify`")
            if head.seq > signed.seq:
                log.warning("audit records %d to %d were not signed yet, as after a crash", signed.seq + 1, head.seq)
                self.append(transaction, time.time(), {"event": ADOPTED, "first": signed.seq + 1, "last": head.seq})

        await self._store.write(write)
        await self.checkpoint()

    async def checkpoint(self) -> str:
        """Sign the log as it stands, and return the checkpoint. Raises if it can't be kept."""
        line, head = await self._store.write(self._sign)
        if head != self._signed and self._config.checkpoint_file:
            await asyncio.to_thread(_append_line, self._config.checkpoint_file, line)
        self._signed = head
        return line

    async def sign_regularly(self) -> None:
        """Make a checkpoint at each interval in which something was recorded."""
        while True:
            await asyncio.sleep(self._config.checkpoint_seconds)
            await self.sign_if_grown()

    async def sign_if_grown(self) -> None:
        """Make a checkpoint if there are unsigned records. A failure is logged, and tried again next time."""
        try:
            # What a gateway that died left unsigned on a shared store is signed by the next, though it be idle.
            if self._head != self._signed or (self._store.is_shared and await self._store.read(stored.has_unsigned)):
                await self.checkpoint()
        except (Unavailable, SetupError) as error:
            log.error("the audit log could not be signed: %s", error)

    def _sign(self, transaction: Transaction) -> tuple[str, Head]:
        heads = stored.heads(transaction, self._keys)
        heads[self._chain] = head = self._current(transaction)
        line = checkpoints.sign(self._keyring, heads, time.time())
        if head != self._signed or stored.has_unsigned(transaction):
            transaction.run("INSERT INTO checkpoints (record, line) SELECT coalesce(max(id), 0), ? FROM audit", line)
        return line, head

    def _current(self, transaction: Transaction) -> Head:
        if not self._head:
            self._head = stored.heads(transaction, self._keys).get(self._chain, Head())
        elif transaction.turn != self._turn:  # Other gateways of the same name add to this chain too.
            latest = stored.head(transaction, self._chain)
            if latest.seq > self._head.seq or (latest != self._head and transaction.meta(BACKUP)):
                self._head = latest
        self._turn = transaction.turn
        return self._head

    def _forget_head(self) -> None:
        self._head = None


def _append_line(path: Path, line: str) -> None:
    try:
        with path.open("a") as file:
            print(line, file=file, flush=True)
            if path.is_file():
                os.fsync(file.fileno())
    except OSError as error:
        raise SetupError(f"audit.checkpoint_file: can't append to {path}: {error.strerror}") from None
