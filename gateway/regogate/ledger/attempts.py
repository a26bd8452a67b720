"""The tables of which sessions asked for each call, with which keys, and what they were told."""

from collections.abc import Sequence
from typing import NamedTuple

from regogate.ledger.calls import IS_ACCEPTED
from regogate.ledger.store import MAX_ROWS, Later, Transaction
from regogate.protocol.calls import MAY_HAVE_CHANGED, Status

_LATEST = 20
_DID_NOTHING = f"""(status = 'denied' OR status = 'failed' AND reasons NOT LIKE '%"code":"{MAY_HAVE_CHANGED.code}"%')"""
# A write that was asked for before the call, and only waited for its turn, is no sign that the agent went on.
_NEXT_WRITE = f"""(SELECT min(dispatched) FROM calls AS later
    WHERE session = ?1 AND writes AND dispatched > calls.finished AND NOT {_DID_NOTHING}
    AND (id > calls.id OR dispatched > created))"""
_ATTEMPT = f"SELECT id, status, unread, delivered, late, finished, {_DID_NOTHING}, alias, {_NEXT_WRITE}"
_OF_THE_SESSION = "FROM attempts JOIN calls ON id = attempts.call_id"


class Attempt(NamedTuple):
    """One of a session's calls."""

    call: str
    status: Status
    unread: bool
    delivered: float | None
    late: bool | None
    finished: float | None
    did_nothing: bool
    alias: str | None
    next_write: float | None
    """When the session first wrote something after the call had ended."""
    identity: str


class Unsettled(NamedTuple):
    """A write of any session that is `unknown` or accepted, or was so and has succeeded with nobody told."""

    call: str
    status: Status
    next_write: float | None


def latest(transaction: Transaction, session: str, identity: str) -> Later[list[Attempt]]:
    """Ask for a session's latest calls that a request with this identity could join, newest first."""
    query = f"""{_ATTEMPT}, attempts.identity {_OF_THE_SESSION} WHERE attempts.session = ?1 AND attempts.identity = ?2
                ORDER BY call_id DESC LIMIT {_LATEST}"""
    rows = transaction.ask(query, session, identity)
    return lambda: [Attempt(*row) for row in rows()]


def by_key(transaction: Transaction, session: str, key: str) -> Later[Attempt | None]:
    """Ask for the call that a key stands for, with the identity of the request that the key came with."""
    query = f"""{_ATTEMPT}, attempts.identity, 1 AS rank {_OF_THE_SESSION} WHERE attempts.session = ?1 AND key = ?2
                UNION ALL {_ATTEMPT}, joined.identity, 2 {_OF_THE_SESSION}
                JOIN joined_keys AS joined ON joined.call_id = attempts.call_id AND joined.session = attempts.session
                WHERE joined.session = ?1 AND joined.key = ?2 ORDER BY rank"""
    rows = transaction.ask(query, session, key)
    return lambda: Attempt(*rows()[0][:-1]) if rows() else None


def unsettled(transaction: Transaction, session: str, identity: str, since: float) -> Later[list[Unsettled]]:
    """Ask for the writes with this identity. A success counts if it is after `since` and not the session's own."""
    query = f"""SELECT id, status, {_NEXT_WRITE} FROM calls WHERE next_check IS NOT NULL AND identity = ?2 AND (
        status IN ('unknown', 'running')
        OR status = 'succeeded' AND finished > ?3 AND EXISTS (SELECT 1 FROM attempts WHERE call_id = id AND unread)
        AND NOT EXISTS (SELECT 1 FROM attempts WHERE call_id = id AND attempts.session = ?1 AND attempts.identity > '')
    )"""
    rows = transaction.ask(query, session, identity, since)
    return lambda: [Unsettled(*row) for row in rows()]


def last_call_of_format_1(transaction: Transaction) -> Later[str]:
    """Ask for the last call whose attempts do not tell nulls and defaults from their absence."""
    rows = transaction.ask("SELECT value FROM meta WHERE name = 'last_call_of_format_1'")
    return lambda: rows()[0][0] if rows() else ""


def last_with_alias(transaction: Transaction, alias: str) -> str | None:
    """Return the last write that was allowed or held with the same aliases."""
    query = """SELECT call_id FROM attempts JOIN calls ON id = call_id
               WHERE alias = ? AND writes AND (status != 'denied' OR finished IS NOT NULL)
               ORDER BY call_id DESC LIMIT 1"""
    return next((call_id for (call_id,) in transaction.rows(query, alias)), None)


def add(
    transaction: Transaction,
    session: str,
    call_id: str,
    identity: str | None,
    alias: str | None,
    key: str | None = None,
) -> None:
    """Make a call one of the session's. A retry can join it only by its `identity`. `key` now stands for it."""
    if key:
        _free(transaction, session, key)
    statement = """INSERT INTO attempts (session, call_id, identity, key, alias, unread) VALUES (?, ?, ?, ?, ?, FALSE)
                   ON CONFLICT (call_id, session) DO UPDATE SET alias = coalesce(excluded.alias, attempts.alias)"""
    transaction.send(statement, session, call_id, identity, key, alias)


def add_joined_key(transaction: Transaction, session: str, key: str, call_id: str, identity: str) -> None:
    """Let a key stand for an earlier call. Its own request may differ from that, as in an incidental argument."""
    _free(transaction, session, key)
    statement = """INSERT INTO joined_keys VALUES (?, ?, ?, ?)
                   ON CONFLICT (session, key) DO UPDATE SET call_id = excluded.call_id, identity = excluded.identity"""
    transaction.send(statement, session, key, call_id, identity)


def has_news(transaction: Transaction, session: str, call_id: str) -> bool | None:
    """Whether the session may have missed a call's last answer, or None if the call is not one of its own."""
    row = transaction.one("SELECT unread OR late FROM attempts WHERE session = ? AND call_id = ?", session, call_id)
    return bool(row[0]) if row else None


def set_news(transaction: Transaction, call_id: str, *, unread: bool, late: bool) -> None:
    """Store, for all of a call's sessions, whether its new status is still to be read."""
    transaction.send("UPDATE attempts SET unread = ?, late = ? WHERE call_id = ?", unread, late, call_id)


def set_unread(transaction: Transaction, session: str, call_id: str) -> None:
    """Store that an answer did not reach a session after all."""
    transaction.send("UPDATE attempts SET unread = TRUE WHERE session = ? AND call_id = ?", session, call_id)


def set_collected(transaction: Transaction, session: str, call_id: str, now: float) -> None:
    """Store that a session has asked for a call's end, and so has not given up on it."""
    statement = "UPDATE attempts SET unread = FALSE, late = FALSE, delivered = ? WHERE session = ? AND call_id = ?"
    transaction.send(statement, now, session, call_id)


def set_told_of_acceptance(transaction: Transaction, session: str, call_id: str) -> bool:
    """Store that a session is told that the back end will finish a call later. Returns whether that is news."""
    statement = f"""UPDATE attempts SET unread = FALSE WHERE session = ? AND call_id = ? AND unread
                    AND EXISTS (SELECT 1 FROM calls WHERE id = call_id AND {IS_ACCEPTED})"""
    return bool(transaction.run(statement, session, call_id))


def set_delivered(transaction: Transaction, told: Sequence[tuple[str, str, Status, float]]) -> None:
    """Store when each session was told each call's status, unless that has changed since."""
    statement = """UPDATE attempts SET unread = FALSE, delivered = CAST(told.column4 AS DOUBLE PRECISION)
        FROM (VALUES {rows}) AS told JOIN calls ON id = told.column2 AND status = told.column3
        WHERE call_id = id AND attempts.session = told.column1 AND (unread OR delivered IS NULL)"""
    for start in range(0, len(told), MAX_ROWS):
        transaction.send_rows(statement, told[start : start + MAX_ROWS])


def _free(transaction: Transaction, session: str, key: str) -> None:
    transaction.send("UPDATE attempts SET key = NULL WHERE session = ? AND key = ?", session, key)
