"""Verifies the oldest records, and writes them to a file that verifies on its own.

An archive ends at a checkpoint, and its age is that checkpoint's signed time. So nothing is archived
that the gateway had not signed for, and nobody can have a record pruned early by editing the store.
"""

from contextlib import closing
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from regogate.ledger.audit import checkpoints, stored
from regogate.ledger.audit.chain import CLEARED, PRUNED, Head, timestamp
from regogate.ledger.audit.checkpoints import Heads, Opening
from regogate.ledger.audit.marks import Marks
from regogate.ledger.audit.verify import Verifier
from regogate.ledger.calls import IS_TO_BE_SETTLED
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Transaction
from regogate.protocol.errors import RegogateError
from regogate.protocol.files import replacing, sync

FILE_RECORDS = 50_000
"""A file ends at the first checkpoint after this many."""
STEP_RECORDS = 200

UNFINISHED_CALLS = f"""SELECT call_id AS id FROM holds
    UNION ALL SELECT id FROM calls WHERE status = 'running'
    UNION ALL SELECT id FROM calls WHERE {IS_TO_BE_SETTLED}"""


class NotArchived(RegogateError):
    """The oldest records stay in the store."""


@dataclass(frozen=True)
class Batch:
    """Verified records at the start of the log."""

    opening: Opening
    records: int
    last: stored.Entry
    steps: list[tuple[int, Heads]]
    """Rows up to which one short transaction can prune, each with the heads there."""

    @property
    def through(self) -> Heads:
        """The last record of each chain."""
        return self.steps[-1][1]


def oldest_unfinished(view: Transaction) -> tuple[int, str] | None:
    """Return the first row about a call that people may still have to decide or settle, and that call."""
    query = f"SELECT id, subject FROM audit WHERE subject IN ({UNFINISHED_CALLS}) ORDER BY id + 0 LIMIT 1"
    row = view.one(query)
    return (row[0], row[1]) if row else None


def due(view: Transaction, keyring: Keyring, before: float) -> Batch | None:
    """Return the next file's worth of records older than `before`. Raises `NotArchived` if they don't verify."""
    keys, cutoff, needed = checkpoints.public_keys(keyring), timestamp(before), oldest_unfinished(view)
    start = stored.start(view, keys)
    steps: list[tuple[int, Heads]] = []
    found, has_news = None, False
    with closing(Marks()) as marks:
        verifier = Verifier(keys, marks)
        verifier.open(Opening("store", start), "the store")
        report = verifier.report
        for entry in takewhile(lambda entry: not needed or entry.record < needed[0], stored.entries(view)):
            if not entry.is_checkpoint:
                if (event := verifier.record(entry.line)) is None:
                    verifier.unreadable(f"row {entry.id}")
                # Otherwise each record of a pruning would cause another, on a gateway that does nothing else.
                has_news = has_news or event not in (PRUNED, CLEARED)
                if report.records % STEP_RECORDS == 0:
                    steps.append((entry.id, verifier.heads))
            elif checkpoint := verifier.checkpoint(entry.line, f"checkpoint {entry.id}"):
                if checkpoint.time >= cutoff:
                    break
                signed = {name: head for name, head in checkpoint.chains.items() if head.seq}
                if report.problems or signed != verifier.heads:
                    problem = (report.problems or verifier.finish().problems or ["a chain was never signed for"])[0]
                    raise NotArchived(f"{problem}. Nothing more is pruned; run `regogate audit verify`")
                if has_news:
                    found = Opening("archive", start, signed, report.checkpoints), report.records, entry, signed
                    if report.records >= FILE_RECORDS:
                        break
    if not found:
        return None
    opening, records, last, through = found
    return Batch(opening, records, last, [*(step for step in steps if step[0] < last.record), (last.record, through)])


def write(view: Transaction, keyring: Keyring, batch: Batch, folder: Path, instance: str, now: float) -> Path:
    """Put the batch on disk, from the view in which it was verified. Raises `NotArchived`."""
    # The hash keeps apart the archives of different logs, so a file is only ever replaced by the same records.
    last = sum(head.seq for head in batch.through.values())
    mark = max(batch.through.values(), key=lambda head: head.seq, default=Head()).hash[:12]
    path = folder / f"{instance}-{last - batch.records + 1:012}-{last:012}-{mark}.jsonl"
    partial = folder / f".{instance}-{keyring.signing[-1].id.hex()}.partial"
    try:
        made = [each for each in (folder, *folder.parents) if not each.exists()]
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with replacing(path, draft=partial) as file:
            file.write(checkpoints.sign_opening(keyring, batch.opening, now).encode() + b"\n")
            for entry in takewhile(lambda entry: entry <= batch.last, stored.entries(view)):
                file.write(entry.line + b"\n")
        for each in made:
            sync(each.parent)
    except OSError as error:
        raise NotArchived(
            f"retention.archive_folder: can't write to {folder}: {error.strerror}. Nothing more is pruned"
        ) from None
    return path
