"""Sums and counts over sliding windows.

A counter keeps its running total, and each reservation knows when it lapses. So checking a limit
reads one row, and the few reservations that have lapsed since the last sweep, however many calls are in the window.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from regogate.ledger.store import Later, Row, Transaction
from regogate.ledger.tenants import listed, of_tenants
from regogate.protocol.wire import JsonObject

_IN_USE = "used - (SELECT coalesce(sum(amount), 0) FROM reservations WHERE counter = id AND lapses <= ?2)"


@dataclass(frozen=True, slots=True)
class Claim:
    """What one call asks of one counter."""

    counter: str
    tenant: str | None
    key: str
    """With tokens for its real values."""
    amount: int
    max: int
    window_seconds: int
    on_exceed: str


def usage(transaction: Transaction, counters: Iterable[str], now: float) -> Later[dict[str, int]]:
    """Ask how much of each counter is in use."""
    query = f"SELECT {_IN_USE} FROM counters WHERE id = ?1"
    asked = {counter: transaction.ask(query, counter, now) for counter in set(counters)}
    return lambda: {counter: rows()[0][0] if rows() else 0 for counter, rows in asked.items()}


def reserve(transaction: Transaction, call: str, claims: Sequence[Claim], now: float) -> None:
    """Count the call against each counter, once, though several limits may watch it."""
    tightest_last = sorted(claims, key=lambda claim: -claim.max)
    for claim in {claim.counter: claim for claim in tightest_last if claim.amount}.values():
        transaction.send(
            """INSERT INTO counters VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
               SET used = counters.used + excluded.used, max = excluded.max, on_exceed = excluded.on_exceed""",
            *(claim.counter, claim.tenant, claim.key, claim.window_seconds, claim.max, claim.on_exceed, claim.amount),
        )
        row = (call, claim.counter, claim.amount, now + claim.window_seconds)
        transaction.send("INSERT INTO reservations VALUES (?, ?, ?, ?)", *row)


def reserved_by(transaction: Transaction, call: str) -> list[str]:
    """Return the counters on which a call has reserved."""
    return [counter for (counter,) in transaction.rows("SELECT counter FROM reservations WHERE call_id = ?", call)]


def release(transaction: Transaction, call: str) -> None:
    """Give back what a call reserved, since it is known to have had no effect."""
    _take_off(
        transaction, transaction.rows("DELETE FROM reservations WHERE call_id = ? RETURNING counter, amount", call)
    )


def lapsed(transaction: Transaction, now: float, most: int) -> list[tuple[str, str]]:
    """Return the call and the counter of some reservations that have lapsed."""
    return list(transaction.rows("SELECT call_id, counter FROM reservations WHERE lapses <= ? LIMIT ?", now, most))


def remove_lapsed(transaction: Transaction, reservations: Sequence[tuple[str, str]], now: float) -> None:
    """Take these reservations off their counters, unless one has been made anew since."""
    query = """DELETE FROM reservations
               WHERE (call_id, counter) IN (SELECT column1, column2 FROM (VALUES {rows}) AS due)
               AND lapses <= ? RETURNING counter, amount"""
    _take_off(transaction, transaction.ask_rows(query, reservations, now)())


def standings(transaction: Transaction, tenants: frozenset[str] | None, now: float) -> list[JsonObject]:
    """Return the counters of `tenants`, and global ones if that means all: first those that deny, fullest first."""
    query = f"""SELECT * FROM (
                    SELECT tenant, label, {_IN_USE} AS in_use, max, window_seconds, on_exceed FROM counters
                    WHERE {of_tenants(transaction)}
                ) AS own WHERE in_use > 0 ORDER BY on_exceed, in_use * 1.0 / (max + 1e-9) DESC, label LIMIT 1000"""
    names = ("tenant", "key", "used", "max", "window_seconds", "on_exceed")
    rows = transaction.rows(query, listed(tenants), now)
    return [dict(zip(names, row, strict=True)) | {"left": max(row[3] - row[2], 0)} for row in rows]


def _take_off(transaction: Transaction, removed: Iterable[Row]) -> None:
    amounts = Counter[str]()
    for counter, amount in removed:
        amounts[counter] += amount
    for counter, amount in sorted(amounts.items()):
        transaction.send("UPDATE counters SET used = used - ? WHERE id = ?", amount, counter)
        transaction.send("DELETE FROM counters WHERE id = ? AND used = 0", counter)
