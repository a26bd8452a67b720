"""The tables of encrypted values, of which session was given which token, and of where each value turned up."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from regogate.ledger.store import MAX_ROWS, Later, Transaction, ready
from regogate.protocol import wire

FRESH_SECONDS = 60
"""That a token is still in use is written down only this often."""


class Sealed(NamedTuple):
    """A row of `vault`, without its tenant."""

    name: str
    kind: str
    fingerprint: bytes
    sealed: bytes


class Issue(NamedTuple):
    """What a session has to do with a value. The migrations describe each field."""

    used: float
    learned: bool
    shown: bool | None
    sources: str


class Changes(NamedTuple):
    """A session's version, the last at which it lost a token, and what it has learned since an earlier one."""

    version: int
    erased: int
    learned: list[Sealed]


def issue(transaction: Transaction, tenant: str, session: str, tokens: Sequence[tuple[Sealed, Issue]]) -> Later[bool]:
    """Store values and issue their tokens, and ask whether one's name is another value's already."""
    values = [(each.name, tenant, *each[1:]) for each, _ in tokens]
    transaction.send_rows("INSERT INTO vault VALUES {rows} ON CONFLICT DO NOTHING", values)
    add_kinds(transaction, tenant, {each.kind for each, _ in tokens})
    transaction.send("UPDATE sessions SET version = version + 1 WHERE id = ?", session)
    transaction.send_rows(
        f"""INSERT INTO issued (session, name, used, learned, shown, sources, version)
           SELECT column1, column2, column3, column4, column5, column6, coalesce(version, 0)
           FROM (VALUES {{rows}}) AS new LEFT JOIN sessions ON id = column1 WHERE TRUE
           ON CONFLICT (name, session) DO UPDATE SET used = excluded.used,
               version = CASE WHEN issued.learned THEN issued.version ELSE excluded.version END,
               learned = issued.learned OR excluded.learned, shown = issued.shown OR excluded.shown,
               sources = replace(issued.sources, excluded.sources, '') || excluded.sources
           WHERE excluded.used > issued.used + {FRESH_SECONDS} OR excluded.learned > issued.learned
               OR excluded.shown > coalesce(issued.shown, FALSE)
               OR excluded.sources != '' AND replace(issued.sources, excluded.sources, '') = issued.sources""",
        [(session, each.name, *about) for each, about in tokens],
    )
    query = "SELECT 1 FROM (VALUES {rows}) AS new JOIN vault ON name = new.column1 AND fingerprint != new.column2"
    clashes = transaction.ask_rows(query, [(each.name, each.fingerprint) for each, _ in tokens])
    return lambda: bool(clashes())


def issued(transaction: Transaction, session: str, names: Collection[str]) -> Later[list[tuple[Sealed, Issue]]]:
    """Ask for those of `names` that were issued to the session."""
    query = f"""SELECT name, kind, fingerprint, sealed, used, learned, shown, sources
                FROM issued JOIN vault USING (name) WHERE session = ? AND {transaction.among("name")}"""
    rows = transaction.ask(query, session, wire.dumps([*names]).decode()) if names else ready([])
    return lambda: [(Sealed(*row[:4]), Issue(*row[4:])) for row in rows()]


def changes(transaction: Transaction, session: str, since: int = -1, most: int = 2**62) -> Later[Changes]:
    """Ask what a session has learned after the version `since`."""
    query = """SELECT sessions.version, erased, issued.name, kind, fingerprint, sealed FROM sessions
               LEFT JOIN issued ON session = id AND learned AND issued.version > ?2
               LEFT JOIN vault ON vault.name = issued.name WHERE id = ?1 LIMIT ?3"""
    rows = transaction.ask(query, session, since, most)

    def found() -> Changes:
        version, erased, *_ = rows()[0] if rows() else (0, 0)
        return Changes(version, erased, [Sealed(*row[2:]) for row in rows() if row[5]])

    return found


def erase(transaction: Transaction, names: Iterable[str]) -> None:
    """Delete values with all their spellings. The transaction must run alone."""
    for name in names:
        statement = """UPDATE sessions SET version = version + 1, erased = version + 1
                       WHERE id IN (SELECT session FROM issued WHERE name BETWEEN ? AND ?)"""
        transaction.send(statement, name, f"{name}~")
        for table in ("vault", "issued", "surroundings"):
            transaction.send(f"DELETE FROM {table} WHERE name BETWEEN ? AND ?", name, f"{name}~")


def add_surroundings(transaction: Transaction, session: str, marks: Sequence[tuple[str, bytes]]) -> None:
    """Store the keyed hashes of the lines and links in which a session read values."""
    rows = [(name, session, mark) for name, mark in marks]
    transaction.send_rows("INSERT INTO surroundings VALUES {rows} ON CONFLICT DO NOTHING", rows)


def surroundings(transaction: Transaction, session: str, wanted: Sequence[tuple[str, bytes]]) -> set[tuple[str, bytes]]:
    """Return those of the names and marks that the session has."""
    query = """SELECT name, mark FROM (VALUES {rows}) AS wanted
               JOIN surroundings ON name = wanted.column1 AND session = wanted.column2 AND mark = wanted.column3"""
    rows = [(name, session, mark) for name, mark in wanted]
    asked = [transaction.ask_rows(query, rows[start : start + MAX_ROWS]) for start in range(0, len(rows), MAX_ROWS)]
    return {row for found in asked for row in found()}


def add_mentions(transaction: Transaction, subject: str, names: Iterable[str]) -> None:
    """Note that these values turned up in a call or an operator's action."""
    rows = [(name, subject) for name in names]
    transaction.send_rows("INSERT INTO mentions VALUES {rows} ON CONFLICT DO NOTHING", rows)


def add_kinds(transaction: Transaction, tenant: str, kinds: Iterable[str]) -> None:
    """Note that a tenant has values of these kinds, so that a search tries them."""
    transaction.send_rows(
        "INSERT INTO kinds VALUES {rows} ON CONFLICT DO NOTHING", [(tenant, k) for k in sorted(kinds)]
    )


def kinds(transaction: Transaction) -> list[tuple[str, str]]:
    """Return each tenant with each kind of value that it has."""
    return list(transaction.rows("SELECT tenant, kind FROM kinds"))
