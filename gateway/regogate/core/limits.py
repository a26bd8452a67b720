"""Sums and counts over sliding windows.

A counter keeps its running total, and each reservation knows when it lapses. So checking a limit
reads one row, and the few reservations that have lapsed since the last sweep, however many calls are in the window.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from regogate.ledger.keyring import Keyring
from regogate.ledger.store import Transaction
from regogate.policy.decision import Limit
from regogate.protocol import wire
from regogate.protocol.wire import JsonObject

BATCH = 500


@dataclass(frozen=True, slots=True)
class Claim:
    """What one call asks of one counter."""

    counter: str
    tenant: str | None
    label: str
    """The key, tokenized."""
    limit: Limit


def counter_of(keyring: Keyring, tenant: str, limit: Limit) -> tuple[str, str | None]:
    """Return the id of a limit's counter, and the tenant that it belongs to."""
    owner = None if limit.is_global else tenant
    return keyring.digest("limit", wire.canonical([owner, limit.key, limit.window_seconds]))[:16].hex(), owner


def usage(transaction: Transaction, claims: Sequence[Claim], now: float) -> dict[str, int]:
    """Return how much of each claim's counter is in use."""
    return {counter: used(transaction, counter, now) for counter in {claim.counter for claim in claims}}


def exceeded(claims: Sequence[Claim], in_use: Mapping[str, int]) -> list[Claim]:
    """Return the claims that don't fit."""
    return [claim for claim in claims if in_use.get(claim.counter, 0) + claim.limit.amount > claim.limit.max]


def reserve(transaction: Transaction, call: str, claims: Sequence[Claim], now: float) -> None:
    """Count the call against each counter, once, though several limits may watch it."""
    tightest_last = sorted(claims, key=lambda claim: -claim.limit.max)
    for claim in {claim.counter: claim for claim in tightest_last if claim.limit.amount}.values():
        limit = claim.limit
        transaction.run(
            """INSERT INTO counters VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
               SET used = counters.used + excluded.used, max = excluded.max, on_exceed = excluded.on_exceed""",
            *(claim.counter, claim.tenant, claim.label, limit.window_seconds, limit.max, limit.on_exceed, limit.amount),
        )
        row = (call, claim.counter, limit.amount, now + limit.window_seconds)
        transaction.run("INSERT INTO reservations VALUES (?, ?, ?, ?)", *row)


def release(transaction: Transaction, call: str) -> None:
    """Give back what a call reserved, since it is known to have had no effect."""
    while _take_off(transaction, "call_id = ?", call):
        pass


def sweep(transaction: Transaction, now: float) -> bool:
    """Take off some of what has lapsed, and say whether there may be more."""
    return _take_off(transaction, "lapses <= ?", now) == BATCH


def used(transaction: Transaction, counter: str, now: float) -> int:
    """Return how much of a counter is in use."""
    row = transaction.one(f"SELECT {_IN_USE} FROM counters WHERE id = ?2", now, counter)  # noqa: S608
    return row[0] if row else 0


def standings(transaction: Transaction, tenants: frozenset[str] | None, now: float) -> list[JsonObject]:
    """Return the counters of `tenants`, and global ones if that means all: first those that deny, fullest first."""
    query = f"""SELECT * FROM (
                    SELECT tenant, label, {_IN_USE} AS in_use, max, window_seconds, on_exceed FROM counters
                    WHERE CAST(?2 AS TEXT) IS NULL OR tenant IN (SELECT value FROM json_each(?2))
                ) AS own WHERE in_use > 0 ORDER BY on_exceed, in_use * 1.0 / (max + 1e-9) DESC, label LIMIT 1000"""  # noqa: S608
    rows = transaction.rows(query, now, None if tenants is None else wire.dumps([*tenants]).decode())
    names = ("tenant", "key", "used", "max", "window_seconds", "on_exceed")
    return [dict(zip(names, row, strict=True)) | {"left": max(row[3] - row[2], 0)} for row in rows]


_IN_USE = "used - (SELECT coalesce(sum(amount), 0) FROM reservations WHERE counter = id AND lapses <= ?1)"


def _take_off(transaction: Transaction, which: str, *parameters: object) -> int:
    query = f"SELECT call_id, counter, amount FROM reservations WHERE {which} LIMIT {BATCH}"  # noqa: S608
    rows = list(transaction.rows(query, *parameters))
    amounts: dict[str, int] = {}
    for _, counter, amount in rows:
        amounts[counter] = amounts.get(counter, 0) + amount
    for counter, amount in amounts.items():
        transaction.run("UPDATE counters SET used = used - ? WHERE id = ?", amount, counter)
        transaction.run("DELETE FROM counters WHERE id = ? AND used = 0", counter)
    gone = "DELETE FROM reservations WHERE (call_id, counter) IN (SELECT column1, column2 FROM (VALUES {rows}) AS gone)"
    transaction.run_rows(gone, [row[:2] for row in rows])
    return len(rows)
