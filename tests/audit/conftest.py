import json
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from regogate.config import Config
from regogate.ledger.audit import checkpoints, sources, stored
from regogate.ledger.audit.log import AuditLog
from regogate.ledger.audit.marks import Marks
from regogate.ledger.audit.verify import Verifier
from regogate.ledger.keyring import Keyring
from regogate.ledger.retention.keeper import Keeper
from regogate.ledger.store import Store, snapshot
from regogate.runtime.metrics import Metrics
from support import stores


class Log:
    """A real store, log and keeper, with no gateway around them."""

    def __init__(self, folder, config, store):
        self.folder, self.config, self.store = folder, config, store
        self.keyring, self.metrics = Keyring.generate(), Metrics()
        self.keyring.save(config.secrets_folder)
        self.audit = AuditLog("main", store, self.keyring, config.audit)
        self.archives = config.retention.archive_folder

    async def add(self, count, audit=None, text=""):
        """Append records and a checkpoint, which is returned."""
        audit, record = audit or self.audit, {"event": "test", "status": "denied", "text": text}
        await self.store.write(lambda transaction: [audit.append(transaction, 0, record) for _ in range(count)])
        return await audit.checkpoint()

    async def prune(self, days_later=31):
        no_vault = SimpleNamespace()  # A stand-in: only `data_days` would use it.
        parts = (self.config, self.store, self.keyring, self.audit, no_vault, self.metrics)
        return await Keeper(*parts, lambda: time.time() + days_later * 86400).run()

    async def sql(self, statement, *values):
        if not statement.startswith("SELECT"):
            return await self.store.write(lambda transaction: transaction.run(statement, *values))
        return await self.store.read(lambda view: list(view.rows(statement, *values)))

    def export(self):
        with snapshot(self.config.store.location) as view:
            return list(stored.export(view, self.keyring, 0))

    def save(self, lines, name="saved.jsonl"):
        (self.folder / name).write_bytes(b"".join(line + b"\n" for line in lines))
        return self.folder / name

    def verify(self, *files, kept=None, **options):
        with closing(Marks()) as marks:
            verifier = Verifier(checkpoints.public_keys(self.keyring), marks)
            if kept:
                sources.keep(verifier, self.save([line.encode() for line in kept], "kept"))
            if files:
                sources.from_files(verifier, files, **options)
            else:
                with snapshot(self.config.store.location) as view:
                    sources.from_store(verifier, view)
            report = verifier.finish()
        report.problems = [each.replace(f"{self.folder}/", "") for each in report.problems]
        return report


@pytest.fixture
async def log(tmp_path):
    (tmp_path / "regogate.yaml").write_text(
        json.dumps({"principals": {"a": {}}, "retention": {"audit_days": 30}, "store": stores.section()})
    )
    config = Config.load(tmp_path / "regogate.yaml")
    async with Store(config.store.location) as store:
        made = Log(tmp_path, config, store)
        await made.audit.start()
        yield made
