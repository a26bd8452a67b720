"""The tables of what each session has learned."""

import hashlib
import struct
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from regogate.config.tokens import SessionsConfig
from regogate.ledger.store import MAX_ROWS, Row, Transaction
from regogate.sessions.provenance.lessons import Event, Lesson

_HISTORY = b""
"""In place of a mark, for the lines of the history."""
_LEAST_PHRASES = 50
"""What a row counts as, so that many short texts reach the bound too."""


@dataclass
class Known:
    """The part of a session's memory that bears on one call."""

    events: set[Event] = field(default_factory=set)
    sources: dict[bytes, set[tuple[str, str]]] = field(default_factory=lambda: defaultdict(set))
    """Each mark's origins, with their sources."""
    phrases: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """Those of the call's phrases that each source had."""
    request: str = ""


def put(transaction: Transaction, session: str, lesson: Lesson, bounds: SessionsConfig) -> None:
    """Add a lesson. What does not fit is dropped, and the history says so."""
    events = set(lesson.events)
    if lesson.trusted or lesson.untrusted or lesson.phrases:
        query = "SELECT trusted, untrusted, phrases FROM sessions WHERE id = ?"
        used, added = transaction.one(query, session) or (bounds.max_values, bounds.max_values, bounds.max_phrases), []
        for name, rows, room in (
            ("trusted", lesson.trusted, bounds.max_values - used[0]),
            ("untrusted", lesson.untrusted, bounds.max_values - used[1]),
        ):
            added.append(_insert(transaction, session, sorted(rows)[: max(room, 0)]))
            if len(rows) > max(room, 0):
                events.add(("full", name))
        size = max(len(lesson.phrases), _LEAST_PHRASES) if lesson.phrases else 0
        if size and used[2] + size > bounds.max_phrases:
            events.add(("full", "phrases"))
            size = 0
        added.append(size and size * _insert_phrases(transaction, session, lesson))
        if any(added):
            statement = "UPDATE sessions SET trusted = trusted + ?, untrusted = untrusted + ?, phrases = phrases + ?"
            transaction.run(f"{statement} WHERE id = ?", *added, session)
    _insert(transaction, session, [(_HISTORY, *event) for event in events])


def recall(view: Transaction, session: str, marks: Collection[bytes], phrases: set[int]) -> Known:
    """Return the session's history, and what it knows of these marks and phrases."""
    known, wanted = Known(), [_HISTORY, *marks]
    for start in range(0, len(wanted), MAX_ROWS):
        some = wanted[start : start + MAX_ROWS]
        query = f"SELECT mark, origin, source FROM origins WHERE session = ? AND mark IN ({','.join('?' * len(some))})"  # noqa: S608
        for mark, origin, source in view.rows(query, session, *some):
            (known.sources[mark] if mark else known.events).add((origin, source))
    if phrases:
        for source, hashes in view.rows("SELECT source, hashes FROM phrases WHERE session = ?", session):
            known.phrases[source] |= phrases.intersection(struct.unpack(f"<{len(hashes) // 8}Q", hashes))
    return known


def _insert(transaction: Transaction, session: str, rows: list[Row]) -> int:
    statement = "INSERT INTO origins VALUES {rows} ON CONFLICT DO NOTHING"
    return sum(
        transaction.run_rows(statement, [(session, *row) for row in rows[start : start + MAX_ROWS]])
        for start in range(0, len(rows), MAX_ROWS)
    )


def _insert_phrases(transaction: Transaction, session: str, lesson: Lesson) -> int:
    hashes = struct.pack(f"<{len(lesson.phrases)}Q", *sorted(lesson.phrases))
    row = (session, hashlib.sha256(hashes).digest()[:12], lesson.source, hashes)
    return transaction.run("INSERT INTO phrases VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", *row)
