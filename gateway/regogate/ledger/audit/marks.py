"""What the hashes of certain records must be, according to statements that are not beside them.

A file of kept checkpoints can be of any length and in any order, so they wait in a temporary database.
"""

import math
import sqlite3
from collections.abc import Mapping
from enum import IntEnum

from regogate.ledger.audit.chain import Head


class Source(IntEnum):
    """Who says so."""

    CHECKPOINT = 0
    OPENING = 1
    COPY = 2
    """Another file, or an earlier stretch of a stream, that holds the same record."""


class Marks:
    """A set of expected hashes."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute(
            "CREATE TABLE marks (chain, seq, source, hash, PRIMARY KEY (chain, seq, source, hash)) WITHOUT ROWID"
        )

    def close(self) -> None:
        """Remove the database."""
        self._database.close()

    def add(self, heads: Mapping[str, Head], source: Source) -> None:
        """Expect these records."""
        rows = [(chain, head.seq, source.value, head.hash) for chain, head in heads.items() if head.seq]
        self._database.executemany("INSERT OR IGNORE INTO marks VALUES (?, ?, ?, ?)", rows)

    def at(self, chain: str, seq: int) -> list[tuple[Source, str]]:
        """Return what is said of one record."""
        rows = self._database.execute("SELECT source, hash FROM marks WHERE chain = ? AND seq = ?", (chain, seq))
        return [(Source(source), expected) for source, expected in rows]

    def following(self, chain: str, seq: int) -> float:
        """Return the next record of which something is said."""
        query = "SELECT min(seq) FROM marks WHERE chain = ? AND seq > ?"
        return self._database.execute(query, (chain, seq)).fetchone()[0] or math.inf

    def last_signed(self) -> dict[str, int]:
        """Return the last record of each chain that a checkpoint names."""
        query = "SELECT chain, max(seq) FROM marks WHERE source = ? GROUP BY chain"
        return dict(self._database.execute(query, (Source.CHECKPOINT.value,)))
