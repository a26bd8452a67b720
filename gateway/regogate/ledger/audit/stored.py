"""The log as it lies in the store: where it begins and ends, and its lines in the order they were written."""

import heapq
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from regogate.ledger.audit import checkpoints
from regogate.ledger.audit.chain import Head
from regogate.ledger.audit.checkpoints import Heads, Opening, PublicKeys
from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Transaction

BEFORE_ALL = -(2**63)


class Entry(NamedTuple):
    """A record or a checkpoint. Entries sort in the order in which they were written."""

    record: int
    """The row of this record, or of the last one before this checkpoint."""
    is_checkpoint: bool
    id: int
    line: bytes


def entries(view: Transaction, record: int = BEFORE_ALL, checkpoint: int = BEFORE_ALL) -> Iterator[Entry]:
    """Return the records and checkpoints that come after these rows of their tables."""
    line = view.bytes_of("line")
    records = view.stream(f"SELECT id, FALSE, id, {line} FROM audit WHERE id > ? ORDER BY id", record)
    query = f"SELECT record, TRUE, id, {line} FROM checkpoints WHERE id > ? ORDER BY id"
    return map(Entry._make, heapq.merge(records, view.stream(query, checkpoint)))


def latest_checkpoint(view: Transaction) -> str | None:
    """Return the newest stored checkpoint."""
    row = view.one("SELECT line FROM checkpoints ORDER BY id DESC LIMIT 1")
    return row[0] if row else None


def start(view: Transaction, keys: PublicKeys) -> Heads:
    """Return the last pruned record of each chain. Without the gateway's signature, nothing counts as pruned."""
    if row := view.one(f"SELECT {view.bytes_of('value')} FROM meta WHERE name = 'audit_start'"):
        # The opening of a file begins elsewhere, and must not excuse a deletion here.
        with suppress(ValueError):
            if (opening := checkpoints.read_opening(row[0], keys)).kind == "store":
                return opening.after
    return {}


def prune(transaction: Transaction, keyring: Keyring, record: int, last: Heads, now: float) -> int:
    """Sign that the log now begins after `last`, delete the records up to its row, and return how many they were."""
    if not transaction.one("SELECT 1 FROM audit WHERE id <= ? LIMIT 1", record):
        return 0  # Another gateway got there first, and the start must never move back.
    transaction.run("DELETE FROM checkpoints WHERE record < ?", record)
    transaction.set_meta("audit_start", checkpoints.sign_opening(keyring, Opening("store", last), now))
    return transaction.run("DELETE FROM audit WHERE id <= ?", record)


def last_about(view: Transaction, subject: str) -> tuple[str, str] | None:
    """Return the event and the session of a call's latest record."""
    return view.one("SELECT event, session FROM audit WHERE subject = ? ORDER BY id DESC LIMIT 1", subject)


def has_unsigned(view: Transaction) -> bool:
    """Whether a record is newer than every checkpoint."""
    return bool(view.one("SELECT 1 FROM audit WHERE id > (SELECT coalesce(max(record), 0) FROM checkpoints) LIMIT 1"))


def head(view: Transaction, chain: str) -> Head:
    """Return the last stored record of one chain."""
    return Head(*(view.one("SELECT seq, hash FROM audit WHERE chain = ? ORDER BY seq DESC LIMIT 1", chain) or ()))


def heads(view: Transaction, keys: PublicKeys) -> Heads:
    """Return the last record of each chain, even of one that was pruned whole."""
    # One index look-up for each chain, where DISTINCT could read the whole index.
    found, name = start(view, keys), ""
    while row := view.one("SELECT chain FROM audit WHERE chain > ? ORDER BY chain LIMIT 1", name):
        name = row[0]
        found[name] = head(view, name)
    return found


def export(view: Transaction, keyring: Keyring, now: float) -> Iterator[bytes]:
    """Return the lines of an export. Its opening fixes what the store held, and does not say that this was sound."""
    keys = checkpoints.public_keys(keyring)
    ((count,),) = view.rows("SELECT count(*) FROM checkpoints")
    opening = Opening("export", start(view, keys), heads(view, keys), count)
    yield checkpoints.sign_opening(keyring, opening, now).encode()
    yield from (entry.line for entry in entries(view))
