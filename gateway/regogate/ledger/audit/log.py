"""Appends to this gateway's chain, and signs it."""

import asyncio
import logging
import os
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from regogate.config.audit import AuditConfig
from regogate.ledger.audit import checkpoints, stored
from regogate.ledger.audit.chain import ADOPTED, Head, link
from regogate.ledger.keyring import Keyring
from regogate.ledger.replicas import Replicas
from regogate.ledger.store import BACKUP, Store, Transaction, Unavailable
from regogate.protocol.errors import SetupError
from regogate.protocol.wire import JsonObject

log = logging.getLogger(__name__)


class AuditLog:
    """The writer of one chain. Its head is kept in memory, so records deleted behind its back leave a gap.

    Among `replicas`, each has a chain of its own. Should two append to one all the same, the index on `chain` and
    `seq` refuses the second, whose work is then run again from the stored head.
    """

    def __init__(
        self, instance: str, store: Store, keyring: Keyring, config: AuditConfig, replicas: Replicas | None = None
    ) -> None:
        self._instance, self._store, self._keyring, self._config = instance, store, keyring, config
        self._replicas, self._keys = replicas, checkpoints.public_keys(keyring)
        self._chain, self._head, self._is_in_doubt = instance, Head(), True
        self._signed: Head | None = None

    def append(self, transaction: Transaction, now: float, fields: JsonObject) -> None:
        """Add a record. It is kept or lost together with the rest of the transaction."""
        head = self._current(transaction)
        line, following = link(self._chain, head, now, fields)
        self._move(transaction, self._chain, following)
        transaction.send("INSERT INTO audit (line) VALUES (?)", line)

    async def start(self) -> None:
        """Sign the log for the first time, first putting on record which parts of it nobody had signed for."""

        def write(transaction: Transaction) -> None:
            if self._replicas:
                self._replicas.join(transaction, self._instance)
            signed_heads = {}
            with suppress(ValueError):
                line = (stored.latest_checkpoint(transaction) or "").encode()
                signed_heads = checkpoints.read(line, self._keys).chains
            heads, pruned = stored.heads(transaction, self._keys), stored.start(transaction, self._keys)
            for chain in sorted(heads.keys() | signed_heads.keys()):
                head, signed = heads.get(chain, Head()), signed_heads.get(chain, Head())
                found = transaction.one("SELECT hash FROM audit WHERE chain = ? AND seq = ?", chain, signed.seq)
                if signed not in (Head(), pruned.get(chain)) and found != (signed.hash,):
                    log.error("THE AUDIT LOG DOES NOT MATCH ITS LAST CHECKPOINT; run `regogate audit verify`")
                if head.seq > signed.seq:
                    first, last = signed.seq + 1, head.seq
                    log.warning("audit records %d to %d were not signed yet (a crash, or a replica)", first, last)
                    whose = {} if chain == self._own_chain else {"of_chain": chain}
                    self.append(transaction, time.time(), {"event": ADOPTED, "first": first, "last": last, **whose})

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
        self._is_in_doubt = True
        head = self._current(transaction)
        heads = stored.heads(transaction, self._keys) | {self._chain: head}
        line = checkpoints.sign(self._keyring, heads, time.time())
        if head != self._signed or stored.has_unsigned(transaction):
            transaction.run("INSERT INTO checkpoints (record, line) SELECT coalesce(max(id), 0), ? FROM audit", line)
        return line, head

    @property
    def _own_chain(self) -> str:
        return (self._replicas and self._replicas.chain) or self._instance

    def _current(self, transaction: Transaction) -> Head:
        chain, is_restored = self._own_chain, transaction.is_shared and transaction.meta(BACKUP)
        if self._is_in_doubt or is_restored or chain != self._chain:
            latest = stored.heads(transaction, self._keys).get(chain, Head())
            if is_restored or chain != self._chain or latest.seq > self._head.seq:
                self._move(transaction, chain, latest)
            self._is_in_doubt = False
        return self._head

    def _move(self, transaction: Transaction, chain: str, head: Head) -> None:
        transaction.on_rollback(partial(self._move_back, self._chain, self._head))
        self._chain, self._head = chain, head

    def _move_back(self, chain: str, head: Head) -> None:
        # A commit that reported a failure may have landed all the same.
        self._chain, self._head, self._is_in_doubt = chain, head, True


def _append_line(path: Path, line: str) -> None:
    try:
        with path.open("a") as file:
            print(line, file=file, flush=True)
            if path.is_file():
                os.fsync(file.fileno())
    except OSError as error:
        raise SetupError(f"audit.checkpoint_file: can't append to {path}: {error.strerror}") from None
