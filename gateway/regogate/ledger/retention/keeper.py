"""Runs retention.

Rows are found on a reader and deleted in short transactions, so calls take their turn in between. An
archive is on disk before its first record goes, and each deletion moves the log's signed start with
it. So a crash at any point leaves a log that verifies, and at worst records that are archived twice.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from regogate.config import Config
from regogate.core.lifecycle import Conflict
from regogate.identity.directory import Forbidden, Operator
from regogate.ledger.audit import stored
from regogate.ledger.audit.chain import CLEARED, PRUNED, timestamp
from regogate.ledger.audit.checkpoints import Heads
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.keyring import Keyring
from regogate.ledger.replicas import Replicas
from regogate.ledger.retention import archive, rules
from regogate.ledger.retention.archive import Batch, NotArchived
from regogate.ledger.retention.rules import DAY, Rule
from regogate.ledger.store import Row, Store, Transaction, Unavailable, snapshot
from regogate.privacy.vault.service import Vault
from regogate.protocol.ids import new_id
from regogate.protocol.wire import JsonObject
from regogate.runtime.metrics import Metrics

log = logging.getLogger(__name__)

FIRST_RUN_SECONDS = 60
"""Or else a gateway that is restarted often might never get to it."""
_LOOK_ROWS = 2000
_DELETE_ROWS = 200
_DELETE_BYTES = 2**20


@dataclass
class _Run:
    now: float
    operator: str | None
    removed: Counter[str] = field(default_factory=Counter)
    archives: list[str] = field(default_factory=list)
    held_back_by: str | None = None
    problem: str | None = None
    unrecorded: JsonObject | None = None
    """Goes into the log together with the next deletion."""

    def announce(self, event: str, **fields: object) -> None:
        who = {"operator": self.operator} if self.operator else {}
        self.unrecorded = {"event": event, "id": new_id("act"), **who, **fields}


@dataclass
class Keeper:
    """Applies the config's `retention`."""

    config: Config
    store: Store
    keyring: Keyring
    audit: AuditLog
    vault: Vault
    metrics: Metrics
    clock: Callable[[], float] = time.time
    _busy: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def _is_on(self) -> bool:
        return bool(self.config.retention.audit_days or self.config.retention.data_days)

    async def run_regularly(self, replicas: Replicas) -> None:
        """Run at each interval. A failure is logged, and tried again next time."""
        pause = min(self.config.retention.every_seconds, FIRST_RUN_SECONDS)
        while self._is_on:
            await asyncio.sleep(pause)
            await replicas.until_leading()
            pause = self.config.retention.every_seconds
            try:
                await self.run()
            except Unavailable as error:
                log.error("retention stopped, and will be tried again: %s", error)
            except Exception:
                log.exception("retention failed, and will be tried again")

    async def run_for(self, operator: Operator) -> JsonObject:
        """Run now. The config alone says what is old, so an operator can't make it remove more."""
        operator.require("admin")
        if operator.tenants is not None:
            raise Forbidden('Retention serves every tenant, so this needs an admin whose tenants are ["*"].')
        if not self._is_on:
            raise Conflict("Retention is off. Set retention.audit_days or retention.data_days, and restart.")
        return await self.run(operator.id)

    async def run(self, operator: str | None = None) -> JsonObject:
        """Remove all that is due, and return what was done."""
        settings, failed = self.config.retention, True
        async with self._busy:
            run = _Run(self.clock(), operator)
            try:
                if settings.data_days:
                    await self._clear(run, run.now - settings.data_days * DAY)
                if settings.audit_days:
                    await self._prune(run, run.now - settings.audit_days * DAY)
                failed = bool(run.problem)
            finally:
                self.metrics.retention_failing.set(failed)
            if run.removed:
                await self.audit.sign_if_grown()
        return {name: getattr(run, name) for name in ("removed", "archives", "held_back_by", "problem")}

    async def _clear(self, run: _Run, before: float) -> None:
        run.announce(CLEARED, before=timestamp(before))
        try:
            for rule in rules.DATA:
                await self._apply(run, rule, (run.now, before, min(before, run.now - rules.STANDING_SECONDS)))
        finally:
            run.unrecorded = None
            if run.removed[rules.ISSUED.table]:
                self.vault.drop_caches()

    async def _prune(self, run: _Run, before: float) -> None:
        try:
            while found := await asyncio.to_thread(self._archive, before):
                batch, path = found
                run.archives.append(path.name)
                run.announce(PRUNED, records=batch.records, through=batch.through, archive=path.name)
                for record, heads in batch.steps:
                    await self._delete(run, "audit", partial(self._prune_to, record, heads))
        except NotArchived as error:
            log.error("old audit records could not be archived: %s", error)
            run.problem = str(error)

        def holder(view: Transaction) -> str | None:
            needed = archive.oldest_unfinished(view)
            is_old = needed and view.one("SELECT 1 FROM audit WHERE id = ? AND time < ?", needed[0], timestamp(before))
            return needed[1] if needed and is_old else None

        run.held_back_by = await self.store.browse(holder)
        self.metrics.retention_held_back.set(bool(run.held_back_by))
        if run.held_back_by:
            log.warning("old audit records stay until %s is decided or settled", run.held_back_by)
        as_in_an_id = f"{int(min(before, run.now - rules.DEPOSIT_SECONDS) * 1000):011x}"
        await self._apply(run, rules.MENTIONS, (run.now, as_in_an_id, None))

    def _archive(self, before: float) -> tuple[Batch, Path] | None:
        with snapshot(self.config.store.location) as view:
            if not (batch := archive.due(view, self.keyring, before)):
                return None
            folder = self.config.retention.archive_folder
            return batch, archive.write(view, self.keyring, batch, folder, self.config.instance, time.time())

    def _prune_to(self, record: int, heads: Heads, transaction: Transaction) -> int:
        return stored.prune(transaction, self.keyring, record, heads, time.time())

    async def _apply(self, run: _Run, rule: Rule, moments: Row) -> None:
        after: Row | None = tuple(rule.key.values())
        while after:
            due, after = await self.store.browse(partial(rule.look, moments=moments, after=after, rows=_LOOK_ROWS))
            for first, last in _portions(due):
                await self._delete(run, rule.table, partial(rule.delete, moments=moments, first=first, last=last))

    async def _delete(self, run: _Run, table: str, delete: Callable[[Transaction], int]) -> None:
        def write(transaction: Transaction) -> int:
            if (count := delete(transaction)) and run.unrecorded:
                self.audit.append(transaction, time.time(), run.unrecorded)
            return count

        began = time.monotonic()
        if count := await self.store.write(write):
            run.unrecorded = None
            run.removed[table] += count
            self.metrics.retention_removed.labels(table).inc(count)
        await asyncio.sleep(time.monotonic() - began)  # The writer is left to calls for half of the time.


def _portions(due: list[Row]) -> Iterator[tuple[Row, Row]]:
    """Return the first and last key of each run of rows that is small enough for one transaction."""
    first, weight = 0, 0
    for index, row in enumerate(due):
        weight += row[-1]
        if weight >= _DELETE_BYTES or index - first + 1 == _DELETE_ROWS or index == len(due) - 1:
            yield due[first][:-1], row[:-1]
            first, weight = index + 1, 0
